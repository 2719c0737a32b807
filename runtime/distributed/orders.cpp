#include "runtime/distributed/orders.h"

#include <optional>

#include "runtime/distributed/part.h"
#include "runtime/distributed/shipping.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/remote_tasks.h"
#include "runtime/nodes/traffic.h"
#include "runtime/nodes/visits.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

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

}  // namespace

Totals runRound(Order order, const CutLoop& loop, Round round) {
  order.heading.subject = newSubject();
  order.heading.round = round;
  const std::shared_ptr<const Plan> plan = planOf(loop, round);
  return carryOut(order, loop, *plan, plan->helpers);
}

}  // namespace toy
