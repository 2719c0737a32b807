// Starts the parts of a cut loop on their nodes, and gathers what they reduce.

#include <algorithm>
#include <map>
#include <optional>

#include "runtime/distributed/part.h"
#include "runtime/distributed/plan.h"
#include "runtime/distributed/shipping.h"
#include "runtime/distributed/swaps.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/remote_tasks.h"
#include "runtime/nodes/traffic.h"
#include "runtime/nodes/visits.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

using Bytes = std::vector<std::byte>;
/// By part.
using Totals = std::map<int64_t, Bytes>;

/// All that a node needs to do its share of a round.
struct Order {
  struct Heading {
    int32_t caller;
    uint64_t subject;
    Round round;
    size_t totalBytes;
  };

  Heading heading;
  abi::LoopPart* body;
  std::span<const std::byte> description;
  std::span<const std::byte> context;
  /// The totals that all parts start with, or those of each. Empty if the loop reduces nothing.
  std::span<const std::byte> identities;

  Bytes firstTotalsOf(int64_t part) const {
    const auto own = identities.subspan(
        identities.size() > heading.totalBytes ? part * heading.totalBytes : 0, heading.totalBytes);
    return {own.begin(), own.end()};
  }

  void putInto(Message& message) const {
    message.put(heading);
    message.putFunction(body);
    for (const std::span<const std::byte> bytes : {description, context, identities}) message.putBytes(bytes);
  }

  static Order takeFrom(Message& message) {
    return {message.take<Heading>(), message.takeFunction<abi::LoopPart>(), message.takeBytes(),
            message.takeBytes(), message.takeBytes()};
  }
};

/// The parts use the pieces themselves, of which the windows' pages are copies.
void refreshWindows(const CutLoop& loop) {
  for (const LoopUse& use : loop.uses()) {
    if (use.array() != nullptr) refreshCopies(use.array()->elements());
  }
}

/// `served` is a node whose parts have had their shipments.
Totals runShare(const Order& order, const CutLoop& loop, const Plan& plan, std::optional<int32_t> served) {
  struct Task {
    const LoopRun* run;
    int64_t part;
    std::span<const int32_t> suppliers;
    void* totals;
  };
  const LoopRun run{loop, order.body, order.context.data(), order.heading.subject};
  for (const int64_t part : plan.customers) {
    if (loop.nodeOf(part) != served) send(loop.nodeOf(part), packShipments(loop, run.subject, part));
  }
  const auto runTask = [](void* task) {
    const auto [run, part, suppliers, totals] = *static_cast<Task*>(task);
    runPart(*run, part, suppliers, totals);
  };
  Totals totals;
  const SeparateVisitor separate;
  abi::TaskGroup* group = plan.parts.size() > 1 ? abi::toy_begin_group(false) : nullptr;
  for (const auto& [part, suppliers] : plan.parts) {
    Bytes& own = totals[part] = order.firstTotalsOf(part);
    Task task{&run, part, suppliers, own.data()};
    part == plan.parts.rbegin()->first ? runTask(&task) : abi::toy_spawn(group, runTask, &task, sizeof task);
  }
  if (group != nullptr) abi::toy_end_group(group);
  refreshWindows(loop);
  return order.identities.empty() ? Totals() : totals;
}

void serveOrder(Message& request, Message& reply);

/// Does this node's share, and has the helpers do theirs. Each node passes the order on to two at most.
Totals carryOut(const Order& order, const CutLoop& loop, const Plan& plan, std::span<const int32_t> helpers) {
  refreshWindows(loop);
  if (helpers.empty()) return runShare(order, loop, plan, std::nullopt);
  Visits visits;
  const size_t half = helpers.size() > 2 ? (helpers.size() + 1) / 2 : helpers.size();
  // Packing delays an order. It is worth that where orders and the reply would outnumber the shipments, as in
  // a row.
  const size_t messages = (half < helpers.size() ? 2 : 1) + (nodeOfLocale(loop.caller()) != thisNode ? 1 : 0);
  const std::optional<int32_t> served =
      messages > plan.customers.size() ? std::optional(helpers[0]) : std::nullopt;
  for (const std::span<const int32_t> branch : {helpers.subspan(half), helpers.first(half)}) {
    if (branch.empty()) continue;
    Message request = visits.requestFor(serveOrder);
    std::vector<Message> shipments;
    for (const int64_t part : plan.customers) {
      if (branch[0] == served && loop.nodeOf(part) == served)
        shipments.push_back(packShipments(loop, order.heading.subject, part));
    }
    enclose(request, shipments);
    order.putInto(request);
    request.putArray(branch.subspan(1));
    putTaskState(request);
    noteOperation(Traffic::ConcurrentTask, branch[0], order.context.size());
    visits.begin(branch[0], std::move(request));
  }
  Totals totals = runShare(order, loop, plan, served);
  for (Message& reply : visits.finish()) {
    for (size_t count = reply.take<size_t>(); count > 0; --count) {
      Bytes& theirs = totals[reply.take<int64_t>()];
      const std::span<const std::byte> bytes = reply.takeBytes();
      theirs.assign(bytes.begin(), bytes.end());
    }
    adoptTasksLeftBehind(reply);
  }
  return totals;
}

void serveOrder(Message& request, Message& reply) {
  serveEnclosures(request);
  const Order order = Order::takeFrom(request);
  const std::span<const int32_t> helpers = request.takeArray<int32_t>();
  runAsVisitingTask(request, reply, [&] {
    const CutLoop loop(reinterpret_cast<const int64_t*>(order.description.data()), order.heading.caller);
    const Totals totals = carryOut(order, loop, *planOf(loop, order.heading.round), helpers);
    reply.put(totals.size());
    for (const auto& [part, own] : totals) {
      reply.put(part);
      reply.putBytes(own);
    }
  });
}

/// Whole arrays that lie alike trade their pieces, and no element moves.
bool trySwapping(const CutLoop& loop) {
  const LoopUse& left = loop.uses()[0];
  const LoopUse& right = loop.uses()[1];
  if (!left.coversArray(loop.iterations()) || !right.coversArray(loop.iterations()) ||
      !left.array()->hasLayoutOf(*right.array()))
    return false;
  swapPieces(*left.array(), *right.array());
  return true;
}

Totals runRound(Order order, const CutLoop& loop, Round round) {
  order.heading.subject = newSubject();
  order.heading.round = round;
  const std::shared_ptr<const Plan> plan = planOf(loop, round);
  return carryOut(order, loop, *plan, plan->helpers);
}

/// Each part must be one stretch of the scan, and store nothing that another iteration reads.
bool canScanInParts(const CutLoop& loop) {
  int64_t covered = 0;
  for (int64_t part = 0; part < loop.partCount(); ++part) {
    const Box box = loop.boxOf(part);
    if (box.size() > 1 && box.lines[0].step != 1) return false;
    covered += box.size();
  }
  for (const LoopUse& stored : loop.uses()) {
    const auto meets = [&](const LoopUse& other) {
      return &other != &stored && other.sharesMemoryWith(stored);
    };
    if (stored.writes() && (stored.isPinned() || std::ranges::any_of(loop.uses(), meets))) return false;
  }
  return covered == loop.iterations().size();
}

void runScan(Order order, const CutLoop& loop, abi::CombineTotals* combine) {
  const Round all{0, loop.partCount()};
  Totals sums = loop.partCount() > 1 ? runRound(order, loop, all) : Totals{{0, order.firstTotalsOf(0)}};
  std::map<int64_t, int64_t> partsInOrder;
  for (const auto& [part, sum] : sums) partsInOrder[loop.boxOf(part).lines[0].first] = part;
  Bytes carry = order.firstTotalsOf(0);
  combine(carry.data(), order.identities.data());
  Bytes carries(carry.size() * loop.partCount());
  for (const auto& [first, part] : partsInOrder) {
    std::ranges::copy(carry, &carries[part * carry.size()]);
    combine(carry.data(), sums[part].data());
  }
  order.identities = carries;
  runRound(order, loop, all);
}

bool isWorthCutting(const CutLoop& loop) {
  const std::vector<LoopUse>& uses = loop.uses();
  if (loop.has(abi::kCopies) && uses.size() == 2 && uses[0].sharesMemoryWith(uses[1]) &&
      !uses[0].isApartFrom(uses[1], loop.iterations()))
    return false;
  if (loop.has(abi::kScans) && !canScanInParts(loop)) return false;
  return !loop.iterations().isEmpty() && (loop.isDistributed() || std::ranges::any_of(uses, &LoopUse::isFar));
}

}  // namespace

bool abi::toy_run_cut_loop(const int64_t* description, LoopPart* part, const void* context,
                           int64_t contextBytes, CombineTotals* combine, void* totals, int64_t totalBytes) {
  if (currentTask.isInParallelLoop) return false;
  const CutLoop loop(description, localeOn(thisNode, currentTask.locale));
  if (!isWorthCutting(loop)) return false;
  toy_wait();
  if (loop.has(kSwaps) && trySwapping(loop)) return true;
  const auto* start = static_cast<const std::byte*>(totals);
  const Bytes identities(start, start + (combine != nullptr ? totalBytes : 0));
  const Order order{{.caller = loop.caller(), .subject = 0, .round = {}, .totalBytes = identities.size()},
                    part,
                    std::as_bytes(loop.description()),
                    {static_cast<const std::byte*>(context), static_cast<size_t>(contextBytes)},
                    identities};
  if (loop.has(kScans)) {
    runScan(order, loop, combine);
    return true;
  }
  const int64_t width = loop.has(kEndsEarly) ? 1 : loop.partCount();
  for (int64_t first = 0; first < loop.partCount(); first += width) {
    for (const auto& [number, more] : runRound(order, loop, {first, first + width}))
      combine(totals, more.data());
  }
  return true;
}

}  // namespace toy
