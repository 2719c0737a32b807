#include "runtime/distributed/plan.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "runtime/process/program.h"

namespace toy {
namespace {

using Key = std::vector<int64_t>;

struct Plans {
  std::mutex mutex;
  std::map<Key, std::shared_ptr<const Plan>> known;
};

Key keyOf(const CutLoop& loop, Round round) {
  Key key = {loop.caller(), round.first, round.end};
  key.insert(key.end(), loop.description().begin(), loop.description().end());
  // A window may have been given to another array since.
  for (const LoopUse& use : loop.uses())
    key.push_back(use.array() != nullptr ? static_cast<int64_t>(use.array()->name().serial) : 0);
  return key;
}

template <typename Visit>
void forEachPart(const CutLoop& loop, Round round, Visit visit) {
  for (int64_t part = round.first; part < round.end; ++part) {
    if (!loop.boxOf(part).isEmpty()) visit(part);
  }
}

/// The last ones pass the order on to one node at most. Those with the fewest neighbours go there, so that no
/// node of a grid sends more orders and replies than halos.
std::vector<int32_t> helpersOf(const CutLoop& loop, Round round) {
  std::map<int32_t, int64_t> neighbours = {{thisNode, 0}};
  forEachPart(loop, round, [&](int64_t part) { neighbours[loop.nodeOf(part)] += loop.neighboursOf(part); });
  forEachPart(loop, round, [&](int64_t part) {
    if (std::ssize(neighbours) == nodeCount) return;
    for (const int32_t supplier : loop.suppliersOf(part)) neighbours.try_emplace(supplier);
  });
  neighbours.erase(thisNode);
  const auto nodes = std::views::keys(neighbours);
  std::vector<int32_t> helpers(nodes.begin(), nodes.end());
  std::ranges::sort(helpers, {}, [&](int32_t node) { return std::pair(-neighbours[node], node); });
  return helpers;
}

Plan makePlan(const CutLoop& loop, Round round) {
  Plan plan;
  forEachPart(loop, round, [&](int64_t part) {
    if (loop.nodeOf(part) == thisNode) {
      plan.parts[part] = loop.suppliersOf(part);
    } else if (!loop.shipments(part, thisNode).empty()) {
      plan.customers.push_back(part);
    }
  });
  if (nodeOfLocale(loop.caller()) == thisNode) plan.helpers = helpersOf(loop, round);
  return plan;
}

}  // namespace

std::shared_ptr<const Plan> planOf(const CutLoop& loop, Round round) {
  constexpr size_t kMostPlans = 256;
  Key key = keyOf(loop, round);
  auto& plans = immortal<Plans>();
  std::unique_lock lock(plans.mutex);
  if (const auto found = plans.known.find(key); found != plans.known.end()) return found->second;
  lock.unlock();
  auto plan = std::make_shared<const Plan>(makePlan(loop, round));
  lock.lock();
  if (plans.known.size() == kMostPlans) plans.known.clear();
  return plans.known[std::move(key)] = plan;
}

}  // namespace toy
