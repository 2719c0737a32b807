#include "gpu_lower/emit/gpu/mapping.h"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "gpu_lower/emit/gpu/task.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::KernelHeader;
using toy::abi::PartialKernel;

static_assert(PartialKernel::kThreads == kDefaultThreads);

class Mapper {
 public:
  Mapper(Draft& draft, const Schedule& schedule, Version& version)
      : draft_(draft),
        schedule_(schedule),
        offload_(draft.offload),
        launch_(draft.launch()),
        parallel_(draft.parallel),
        version_(version),
        build_(draft.program(), parallel_.span, &version.code),
        isNarrow_(schedule.mapping != Mapping::Plain),
        index_(build_.types.integer(isNarrow_ ? 32 : 64)) {}

  /// Thread k runs the iterations from `k * iterationsPerThread` on. Threads with none end at once, so that
  /// the barriers of the others do not wait for them.
  void keepOrder() {
    const Value size = build_(offload_.blockSize);
    const Value each = build_(offload_.iterationsPerThread);
    const Value total = countIterations(launch_, parallel_);
    const Value threads = launch_.pin(total.divideUp(each));
    version_.threads = size;
    version_.blocks = {threads.divideUp(size), build_.int64(1)};
    version_.maxThreads = size->isConstant()
                              ? static_cast<unsigned>(std::clamp<int64_t>(size->integer, 1, kMostThreads))
                          : isNarrow_ ? kDefaultThreads
                                      : kMostThreads;
    if (isNarrow_)
      draft_.require((total <= kNarrowCount) & (each <= kNarrowCount) & (size <= version_.maxThreads));
    if (!parallel_.loop->reductions.empty() &&
        !offload_.effects.of(parallel_.blocks[kBody]).has(kBarriers | kSharedArrays))
      version_.waves = 1;

    const Value blockStart = build_.let(build_.blockIndex().to(index_) * size.to(index_));
    const Value first = build_.let(blockStart + build_.thread());
    build_.branch(first >= threads.to(index_), [&] { build_.exitThread(); });
    const Value active = (threads.to(index_) - blockStart).min(size.to(index_)).narrow();
    emitTask(build_, offload_, parallel_, version_, active, [&] {
      cover(first, threads, build_.gridSize().to(index_) * size.to(index_), [&](Value thread) {
        const auto run = [&](Value number) {
          emitIteration(build_, parallel_, splitNumber(build_, launch_, parallel_.operands, number),
                        parallel_.blocks[kBody]);
        };
        if (each->isConstant(1)) return run(thread);
        const Value start = build_.let(thread * each.to(index_));
        build_.times(each.to(index_).min(total.to(index_) - start), [&](Value step) { run(start + step); });
      });
    });
  }

  /// The last dimension runs along x, and all the others along y. A block is as wide as the rows need, and no
  /// narrower than a warp if they allow.
  void spread() {
    const size_t last = parallel_.operands.size() - 1;
    const Value length = build_(parallel_.operands[last]);
    const Value lines = countIterations(launch_, parallel_, 0, last);
    // Long iterations can afford a division, and not the lanes that idle at the end of each row.
    const bool mayJoin = last != 0 && schedule_.threadBits != nullptr &&
                         schedule_.feeding != Feeding::Tables && schedule_.feeding != Feeding::Ragged;
    const Value joins =
        mayJoin ? wastesLanes(length) & (length * lines <= kNarrowCount) : build_(build_.boolean(false));
    const Value width = launch_.pin(joins.select(length * lines, length));
    const Value rows = launch_.pin(joins.select(build_.int64(1), lines));
    const auto bitsFor = [&](Value count) { return count.min(kDefaultThreads).ceilLog2(); };
    const Value threadBits = schedule_.threadBits != nullptr
                                 ? build_(schedule_.threadBits)
                                 : build_.int64(std::countr_zero(unsigned{kDefaultThreads}));
    const Value threads = launch_.pin(build_.int64(1) << threadBits);
    const Value widthBits =
        last == 0 ? threadBits
                  : launch_.pin(bitsFor(width)
                                    .min((threadBits - bitsFor(rows)).max(schedule_.isSquare ? 3 : 6))
                                    .min(threadBits));
    const Value blockWidth = launch_.pin(build_.int64(1) << widthBits);
    const Value blockRows = launch_.pin(threads >> widthBits);
    version_.threads = threads;
    version_.maxThreads = static_cast<unsigned>(schedule_.mostThreads);
    if (schedule_.minBlocks != 0) version_.minBlocks = schedule_.minBlocks;
    version_.blocks = {width.divideUp(blockWidth), rows.divideUp(blockRows)};
    if (prefersFewThreads(parallel_)) version_.waves = schedule_.waves;
    if (isNarrow_) draft_.require((width <= kNarrowCount) & (rows <= kNarrowCount));

    // A grid has few rows. A loop over more would have its set-up paid by threads that run one iteration.
    Exprs block = {build_.blockIndex(1), build_.blockIndex(0)};
    if (isNarrow_ && version_.waves == 0 && last != 0) {
      const Exprs shape = {launch_.pin(version_.blocks[1]), launch_.pin(version_.blocks[0])};
      version_.blocks = {launch_.pin(build_(shape[0]) * shape[1]), build_.int64(1)};
      draft_.require(build_(version_.blocks[0]) <= kNarrowCount);
      block = splitNumber(build_, launch_, shape, build_.blockIndex());
    }
    const bool isPartial =
        !isNarrow_ && !offload_.footprint.sweeps.empty() && last < PartialKernel::kMostDimensions;
    if (isPartial) version_.partialCounts = parallel_.operands;
    const auto along = [&](int axis, Value extent, Value inBlock, Value count, auto body) {
      if (isPartial) {
        inBlock = inBlock.wide() + offload_.headerWord(axis == 0 ? offsetof(KernelHeader, columnsBefore)
                                                                 : offsetof(KernelHeader, rowsBefore));
        count = count - offload_.headerWord(axis == 0 ? offsetof(KernelHeader, columnsAfter)
                                                      : offsetof(KernelHeader, rowsAfter));
      }
      cover((build_(block[1 - axis]).to(index_) * extent.to(index_)) + inBlock, count,
            build_.gridSize(axis).to(index_) * extent.to(index_), body);
    };
    const Exprs counts(parallel_.operands.begin(), parallel_.operands.end() - 1);
    const auto runRow = [&](Value row, Value inBlock) {
      const Exprs outer = mayJoin ? Exprs() : splitNumber(build_, launch_, counts, row);
      along(0, blockWidth, inBlock, width, [&](Value column) {
        Exprs indices = outer;
        if (mayJoin) {
          const Exprs parts = splitNumber(build_, launch_, {lines, length}, column);
          indices = splitNumber(build_, launch_, counts, row + parts[0]);
          column = build_(parts[1]);
        }
        indices.push_back(column);
        emitIteration(build_, parallel_, indices, parallel_.blocks[kBody]);
      });
    };
    emitTask(build_, offload_, parallel_, version_, threads.narrow(), [&] {
      if (last == 0) return runRow(build_.int32(0), build_.thread());
      along(1, blockRows, build_.thread() >> widthBits.narrow(), rows,
            [&](Value row) { runRow(row, build_.thread() & (blockWidth - 1).narrow()); });
    });
  }

 private:
  /// Whether more than a sixteenth of a row's threads would have no iteration.
  Value wastesLanes(Value length) const {
    const Value unit =
        (launch_.host.int64(1) << length.min(kWarpSize).ceilLog2()).min(schedule_.isSquare ? 8 : kWarpSize);
    return length.divideUp(unit) * unit * 15 > length * 16;
  }

  /// Runs `body` for this thread's share of `count`. One step does, if the grid is sure to be large enough.
  void cover(Value first, Value count, Value step, llvm::function_ref<void(Value)> body) {
    if (!isNarrow_ || version_.waves != 0) return build_.stride(first, count.to(index_), step, body);
    const Value only = build_.let(first);
    build_.branch(only < count.to(index_), [&] { body(only); });
  }

  Draft& draft_;
  const Schedule& schedule_;
  const Offload& offload_;
  LaunchValues& launch_;
  const Stmt& parallel_;
  Version& version_;
  Emitter build_;
  bool isNarrow_;
  const Type* index_;
};

}  // namespace

Exprs splitNumber(Emitter& build, LaunchValues& launch, const Exprs& counts, Value number) {
  Exprs indices(counts.size());
  Value rest = build.let(number);
  for (size_t dimension = counts.size(); dimension-- > 1;) {
    const Value count = build(counts[dimension]);
    const Value quotient =
        build.let(rest->type->bits == 32 ? launch.divideSmall(rest, count) : launch.divide(rest, count));
    indices[dimension] = build.let(rest - (quotient * count.to(rest->type)));
    rest = quotient;
  }
  if (!indices.empty()) indices[0] = rest;
  return indices;
}

void emitIteration(Emitter& build, const Stmt& parallel, const Exprs& indices, const Block& block) {
  Substitution substitution;
  Value number = build.int64(0);
  for (size_t dimension = 0; dimension < indices.size(); ++dimension) {
    const Value index = build.let(build(indices[dimension]).wide());
    substitution[parallel.loop->indices[dimension]] = index;
    number = (number * parallel.operands[dimension]) + index;
  }
  build.setIteration(number);
  build.labelled(StmtKind::Scope, [&](uint32_t) { build.append(clone(build.program, block, substitution)); });
}

void mapToThreads(Draft& draft, const Schedule& schedule, Version& version) {
  Mapper mapper(draft, schedule, version);
  draft.offload.keepsMapping() ? mapper.keepOrder() : mapper.spread();
}

}  // namespace toyc::lower
