// Decides how a loop that may be cut runs: as it is, by a swap, or in rounds of parts.

#include <algorithm>
#include <map>

#include "runtime/distributed/orders.h"
#include "runtime/distributed/swaps.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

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
