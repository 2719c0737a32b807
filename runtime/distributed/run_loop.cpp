// Starts the parts of a cut loop on their nodes, and gathers what they reduce.

#include <algorithm>
#include <map>
#include <set>

#include "runtime/distributed/part.h"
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

/// The parts that run at one time.
struct Wave {
  int64_t first;
  int64_t end;

  template <typename Visit>
  void forEachPart(const CutLoop& loop, Visit visit) const {
    for (int64_t part = first; part < end; ++part) {
      if (!loop.boxOf(part).isEmpty()) visit(part);
    }
  }
};

/// The parts use the pieces themselves, of which the windows' pages are copies.
void refreshWindows(const CutLoop& loop) {
  for (const Use& use : loop.uses()) {
    if (use.array() != nullptr) refreshCopies(use.array()->elements());
  }
}

/// Does this node's share of a wave.
Totals runShare(const LoopRun& run, Wave wave, std::span<const std::byte> identities) {
  struct Task {
    const LoopRun* run;
    int64_t part;
    void* totals;
  };
  refreshWindows(run.loop);
  Totals totals;
  wave.forEachPart(run.loop, [&](int64_t part) {
    if (run.loop.nodeOf(part) == thisNode) {
      totals[part].assign(identities.begin(), identities.end());
    } else {
      sendShipments(run, part);
    }
  });
  const auto runTask = [](void* task) {
    const auto [run, part, totals] = *static_cast<Task*>(task);
    runPart(*run, part, totals);
  };
  const SeparateVisitor separate;
  abi::TaskGroup* group = totals.size() > 1 ? abi::toy_begin_group(false) : nullptr;
  for (auto& [part, own] : totals) {
    Task task{&run, part, own.data()};
    part == totals.rbegin()->first ? runTask(&task) : abi::toy_spawn(group, runTask, &task, sizeof task);
  }
  if (group != nullptr) abi::toy_end_group(group);
  refreshWindows(run.loop);
  return totals;
}

struct Order {
  int32_t caller;
  uint64_t subject;
  Wave wave;
};

void serveShare(Message& request, Message& reply) {
  const Order order = request.take<Order>();
  auto* body = request.takeFunction<abi::LoopPart>();
  const CutLoop loop(reinterpret_cast<const int64_t*>(request.takeBytes().data()), order.caller);
  const LoopRun run{loop, body, request.takeBytes().data(), order.subject};
  const std::span<const std::byte> identities = request.takeBytes();
  runAsVisitingTask(request, reply, [&] {
    const Totals totals = runShare(run, order.wave, identities);
    reply.put(totals.size());
    for (const auto& [part, own] : totals) {
      reply.put(part);
      reply.putBytes(own);
    }
  });
}

/// The other nodes that run a part of the wave, or supply one.
std::set<int32_t> nodesOf(const CutLoop& loop, Wave wave) {
  std::set<int32_t> nodes = {thisNode};
  wave.forEachPart(loop, [&](int64_t part) { nodes.insert(loop.nodeOf(part)); });
  wave.forEachPart(loop, [&](int64_t part) {
    if (std::ssize(nodes) == nodeCount) return;
    for (const int32_t supplier : loop.suppliersOf(part)) nodes.insert(supplier);
  });
  nodes.erase(thisNode);
  return nodes;
}

Totals runWave(const LoopRun& run, Wave wave, size_t contextBytes, std::span<const std::byte> identities) {
  const std::set<int32_t> nodes = nodesOf(run.loop, wave);
  if (nodes.empty()) return runShare(run, wave, identities);
  Visits visits;
  for (const int32_t node : nodes) {
    Message request = visits.requestFor(serveShare);
    request.put(Order{localeOn(thisNode, currentTask.locale), run.subject, wave});
    request.putFunction(run.body);
    request.putBytes(std::as_bytes(run.loop.description()));
    request.putBytes({static_cast<const std::byte*>(run.context), contextBytes});
    request.putBytes(identities);
    putTaskState(request);
    noteOperation(Traffic::ConcurrentTask, node, contextBytes);
    visits.begin(node, std::move(request));
  }
  Totals totals = runShare(run, wave, identities);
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

/// Whole arrays that lie alike trade their pieces, and no element moves.
bool trySwapping(const CutLoop& loop) {
  const Use& left = loop.uses()[0];
  const Use& right = loop.uses()[1];
  if (!left.coversArray(loop.iterations()) || !right.coversArray(loop.iterations()) ||
      !left.array()->hasLayoutOf(*right.array()))
    return false;
  runOnEveryNode([first = left.array()->elements(), second = right.array()->elements()] {
    refreshCopies(first);
    refreshCopies(second);
    arrayAround(first.begin)->exchangePieces(*arrayAround(second.begin));
  });
  return true;
}

bool isWorthCutting(const CutLoop& loop) {
  const std::vector<Use>& uses = loop.uses();
  if (loop.has(abi::kCopies) && uses.size() == 2 && uses[0].sharesMemoryWith(uses[1])) return false;
  return !loop.iterations().isEmpty() && (loop.isDistributed() || std::ranges::any_of(uses, &Use::isFar));
}

}  // namespace

bool abi::toy_run_cut_loop(const int64_t* description, LoopPart* part, const void* context,
                           int64_t contextBytes, CombineTotals* combine, void* totals, int64_t totalBytes) {
  if (currentTask.isInParallelLoop) return false;
  const CutLoop loop(description, localeOn(thisNode, currentTask.locale));
  if (!isWorthCutting(loop)) return false;
  toy_wait();
  if (loop.has(kSwaps) && trySwapping(loop)) return true;
  const Bytes identities(static_cast<std::byte*>(totals), static_cast<std::byte*>(totals) + totalBytes);
  const int64_t width = loop.has(kEndsEarly) ? 1 : loop.partCount();
  for (int64_t first = 0; first < loop.partCount(); first += width) {
    const LoopRun run{loop, part, context, newSubject()};
    for (const auto& [number, more] : runWave(run, {first, first + width}, contextBytes, identities)) {
      if (combine != nullptr) combine(totals, more.data());
    }
  }
  return true;
}

}  // namespace toy
