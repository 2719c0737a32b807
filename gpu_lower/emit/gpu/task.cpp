#include "gpu_lower/emit/gpu/task.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstddef>

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::KernelHeader;

/// A kernel has 48 kB of static shared memory, and may need several arrays.
constexpr int64_t kLargestSharedArray = int64_t{47} << 10;
constexpr int64_t kLargestSharedElement = 128;

Value gridBlocks(Emitter& build) { return build.gridSize(0) * build.gridSize(1); }
Value blockNumber(Emitter& build) { return (build.blockIndex(1) * build.gridSize(0)) + build.blockIndex(0); }

/// Scratch memory for `count` elements to each block of the grid.
Value scratchArray(Emitter& build, Version& version, const Type* element, int64_t count) {
  const Value offset = gridBlocks(build).wide() * version.scratchBytesPerBlock;
  version.scratchBytesPerBlock += static_cast<int64_t>(llvm::alignTo(layoutOf(element).size * count, 16));
  return build.region(Op::Scratch, element, offset);
}

/// Each block combines its threads' variables and publishes the result. The block that finishes last then
/// goes round again, with those results in place of its threads' own.
class GridReduction {
 public:
  GridReduction(Emitter& build, const Offload& offload, const ParallelLoop& loop, Value active)
      : build_(build), offload_(offload), reductions_(loop.reductions), active_(active) {}

  void emit(Version& version) {
    const Type* type = partialResults(build_, reductions_)->type;
    const Value ofWarps = blockArray(build_, version, type, kMostThreads / kWarpSize);
    const Value ofBlocks = scratchArray(build_, version, type, 1);
    const Value isLast = build_.sharedArray(build_.types.boolean(), 1)[0];
    const Value finished = build_.region(Op::Counters, build_.types.integer(32))[0];
    if (version.counterBytes == nullptr) version.counterBytes = build_.int64(kReductionCounterBytes);

    const Value hasAll = build_.var(gridBlocks(build_).equals(1));
    build_.labelled(StmtKind::Loop, [&](uint32_t label) {
      combineBlock(ofWarps);
      build_.branch(hasAll, [&] { build_.leave(label); });
      build_.branch(build_.thread().equals(0), [&] {
        build_.assign(ofBlocks[blockNumber(build_)], partialResults(build_, reductions_));
        build_.atomic(Intrinsic::Fence, MemoryOrder::AcquireRelease);
        const Value before = build_(build_.atomic(Intrinsic::AtomicAdd, MemoryOrder::Relaxed,
                                                  {finished, build_.int32(1)}, finished->type));
        build_.assign(isLast, before.equals(gridBlocks(build_) - 1));
      });
      build_.barrier();
      build_.branch(!isLast, [&] { build_.exitThread(); });
      build_.atomic(Intrinsic::Fence, MemoryOrder::AcquireRelease);
      build_.assign(finished, build_.int32(0));
      reset();
      build_.stride(build_.thread(), gridBlocks(build_), active_,
                    [&](Value block) { combineInto(build_, reductions_, build_.let(ofBlocks[block])); });
      build_.assign(hasAll, build_.boolean(true));
    });
    build_.branch(build_.thread().equals(0), [&] { deliver(version); });
  }

 private:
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
              Value activeThreads, Emit iterations) {
  const ParallelLoop& loop = *parallel.loop;
  for (const Reduction& reduction : loop.reductions) build.declare(reduction.variable, reduction.identity);
  build.append(parallel.blocks[kSetup]);
  iterations();
  build.append(parallel.blocks[kTeardown]);
  if (!loop.reductions.empty()) GridReduction(build, offload, loop, build.let(activeThreads)).emit(version);
}

}  // namespace toyc::lower
