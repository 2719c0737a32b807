#include "gpu_lower/emit/gpu/task.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstddef>

#include "gpu_lower/emit/gpu/mailboxes.h"
#include "gpu_lower/plan/cost.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::KernelHeader;

/// A kernel has 48 kB of static shared memory, and may need several arrays.
constexpr int64_t kLargestSharedArray = int64_t{47} << 10;
constexpr int64_t kLargestSharedElement = 128;
/// How many blocks' results one block combines. There are fewer groups, of all levels, than blocks.
constexpr int kGroupOfBlocks = 512;
/// Each block takes scratch memory for totals that are not light.
constexpr int kMostWavesOfHeavyTotals = 8;

Value gridBlocks(Emitter& build) { return build.gridSize(0) * build.gridSize(1); }
Value blockNumber(Emitter& build) { return (build.blockIndex(1) * build.gridSize(0)) + build.blockIndex(0); }

/// Scratch memory for `count` elements to each block of the grid.
Value scratchArray(Emitter& build, Version& version, const Type* element, int64_t count) {
  const Value offset = gridBlocks(build).wide() * version.scratchBytesPerBlock;
  version.scratchBytesPerBlock += static_cast<int64_t>(llvm::alignTo(layoutOf(element).size * count, 16));
  return build.region(Op::Scratch, element, offset);
}

/// Each block combines its threads' variables and posts the result. Of each group of blocks, the one that
/// starts last then goes round again, with the group's results in place of its threads' own. No block waits
/// for its stores to reach memory, as it would at a fence.
class GridReduction {
 public:
  GridReduction(Emitter& build, const Offload& offload, const ParallelLoop& loop, Value active)
      : build_(build), offload_(offload), reductions_(loop.reductions), active_(active) {}

  void emit(Version& version, Value isBackwards) {
    const Type* type = partialResults(build_, reductions_)->type;
    const Value ofWarps =
        blockArray(build_, version, type,
                   llvm::divideCeil(version.maxThreads != 0 ? version.maxThreads : unsigned{kMostThreads},
                                    unsigned{kWarpSize}));
    // Other results lie in the scratch memory, and what is posted is only that they are there.
    const Expr* stored = nullptr;
    if (!hasLightTotals(reductions_)) {
      stored = scratchArray(build_, version, type, 2);
      version.waves = std::min(version.waves, kMostWavesOfHeavyTotals);
    }
    version.counterBytes =
        (build_(version.counterBytes != nullptr ? version.counterBytes : build_.int64(0)) + 7) & -8;
    Mailboxes mailboxes(build_, stored != nullptr ? build_.types.boolean() : type, version.counterBytes);
    version.counterBytesPerBlock = 2 * mailboxes.bytesEach();

    const Value count = build_.var(gridBlocks(build_));
    const Value number = build_.var(isBackwards.select(count - 1 - blockNumber(build_), blockNumber(build_)));
    const Value firstSlot = build_.var(build_.int64(0));
    build_.labelled(StmtKind::Loop, [&](uint32_t label) {
      combineBlock(ofWarps);
      build_.branch(count.equals(1), [&] { build_.leave(label); });
      build_.branch(build_.thread().equals(0), [&] { post(mailboxes, stored, firstSlot + number); });
      const Value start = build_.let(number & -kGroupOfBlocks);
      const Value end = build_.let(start + (count - start).min(kGroupOfBlocks));
      build_.branch(!number.equals(isBackwards.select(start, end - 1)), [&] { build_.exitThread(); });
      build_.barrier();
      reset();
      build_.stride(build_.thread(), end - start, active_, [&](Value member) {
        receive(mailboxes, stored, build_.let(firstSlot + start + member));
      });
      build_.assign(firstSlot, firstSlot + count);
      build_.assign(count, count.divideUp(kGroupOfBlocks));
      build_.assign(number, number / kGroupOfBlocks);
    });
    build_.branch(build_.thread().equals(0), [&] { deliver(version); });
  }

 private:
  void post(Mailboxes& mailboxes, const Expr* stored, Value slot) {
    const Value result = build_(partialResults(build_, reductions_));
    if (stored == nullptr) return mailboxes.post(slot, result);
    build_.assign(build_(stored)[slot], result);
    build_.atomic(Intrinsic::Fence, MemoryOrder::AcquireRelease);
    mailboxes.post(slot, build_(build_.boolean(true)));
  }

  void receive(Mailboxes& mailboxes, const Expr* stored, Value slot) {
    const Value received = build_(
        build_.local(stored != nullptr ? build_.types.boolean() : partialResults(build_, reductions_)->type));
    // Another task's failure may have cancelled some of the blocks.
    mailboxes.await(slot, received, true);
    mailboxes.clear(slot);
    if (stored != nullptr) build_.atomic(Intrinsic::Fence, MemoryOrder::AcquireRelease);
    combineInto(build_, reductions_, build_.let(stored != nullptr ? build_(stored)[slot] : received));
  }

  /// Leaves the block's result in thread 0.
  void combineBlock(Value ofWarps) {
    combineWarp(active_ - (build_.warp() * kWarpSize));
    build_.branch(build_.lane().equals(0),
                  [&] { build_.assign(ofWarps[build_.warp()], partialResults(build_, reductions_)); });
    build_.barrier();
    build_.branch(build_.warp().equals(0), [&] {
      const Value warps = build_.let(active_.divideUp(kWarpSize));
      reset();
      build_.branch(build_.lane() < warps,
                    [&] { combineInto(build_, reductions_, build_.let(ofWarps[build_.lane()])); });
      combineWarp(warps);
    });
  }

  /// Leaves the combination of the first `lanes` in lane 0.
  void combineWarp(Value lanes) {
    const Value limit = build_.let(lanes.min(kWarpSize));
    build_.times(build_.int32(5), [&](Value step) {
      const Value source = build_.let(build_.lane() + (build_.int32(kWarpSize / 2) >> step));
      const Value other = build_.shuffle(partialResults(build_, reductions_), source & (kWarpSize - 1));
      build_.branch(source < limit, [&] { combineInto(build_, reductions_, other); });
    });
  }

  void reset() {
    for (const Reduction& reduction : reductions_)
      build_.assign(build_(reduction.variable), reduction.identity);
  }

  void deliver(const Version& version) {
    const Value before = offload_.headerWord(offsetof(KernelHeader, rowsBefore)) |
                         offload_.headerWord(offsetof(KernelHeader, columnsBefore));
    for (size_t index = 0; index < reductions_.size(); ++index) {
      const auto [place, accumulates] = offload_.destinations[index];
      const Expr* total = build_(reductions_[index].variable);
      const Expr* adds = accumulates || version.partialCounts.empty() ? build_(build_.boolean(accumulates))
                                                                      : !before.equals(0);
      build_.branch(
          adds, [&] { build_.assign(place, build_.call(reductions_[index].combine, {place, total})); },
          [&] { build_.assign(place, total); });
    }
  }

  Emitter& build_;
  const Offload& offload_;
  const std::vector<Reduction>& reductions_;
  Value active_;
};

}  // namespace

Value blockArray(Emitter& build, Version& version, const Type* element, int64_t count) {
  const int64_t size = layoutOf(element).size;
  if (size <= kLargestSharedElement && size * count <= kLargestSharedArray)
    return build.sharedArray(element, count);
  const Value all = scratchArray(build, version, element, count);
  return build.let(build.addressOf(all[blockNumber(build).wide() * count]));
}

void emitTask(Emitter& build, const Offload& offload, const Stmt& parallel, Version& version,
              Value activeThreads, Emit iterations, const Expr* isBackwards) {
  const ParallelLoop& loop = *parallel.loop;
  for (const Reduction& reduction : loop.reductions) build.declare(reduction.variable, reduction.identity);
  build.append(parallel.blocks[kSetup]);
  iterations();
  build.append(parallel.blocks[kTeardown]);
  if (loop.reductions.empty()) return;
  GridReduction(build, offload, loop, build.let(activeThreads))
      .emit(version, build(isBackwards != nullptr ? isBackwards : build.boolean(false)));
}

}  // namespace toyc::lower
