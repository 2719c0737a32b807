// A counting sort and the loop, in one kernel. Each block draws a ticket, which tells its job: to count the
// iterations of each bin, to add those counts up, to place iterations, or to run them. A block waits only for
// lower tickets, whose blocks have begun, so it does not matter how many the GPU runs at once.

#include "gpu_lower/emit/gpu/sorted.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <limits>

#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/task.h"
#include "gpu_lower/plan/sort_keys.h"
#include "gpu_lower/transform/abandon.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int kThreads = kDefaultThreads;
constexpr int kBins = kThreads * kThreads;
/// How many iterations a thread counts or places, and how many it samples for the keys' ranges.
constexpr int kItems = 16;
constexpr int kSamples = 4;

/// Positions among the counters.
constexpr int kTickets = 0;
constexpr int kFinished = 1;
constexpr int kFirstBin = 2;

class SortedKernel {
 public:
  SortedKernel(Draft& draft, SortKeys keys, Version& version)
      : draft_(draft),
        keys_(std::move(keys)),
        version_(version),
        build_(draft.program(), draft.parallel.span, &version.code),
        real_(build_.types.real(32)),
        total_(countIterations(draft.launch(), draft.parallel)),
        counters_(build_.region(Op::Counters, build_.types.integer(32))),
        bins_(build_.region(Op::Scratch, build_.types.integer(32))),
        order_(build_.let(build_.addressOf(bins_[total_]))) {}

  void emit() {
    const Value chunks = draft_.launch().pin(total_.divideUp(kThreads * kItems)).narrow();
    const Value sorters = (chunks * 2) + 1;
    version_.setThreads(build_, kThreads);
    version_.blocks = {total_.divideUp(kThreads) + sorters, build_.int64(1)};
    version_.scratchBytesPerBlock = int64_t{2} * sizeof(int32_t) * kThreads;
    version_.counterBytes = build_.int64((kFirstBin + kBins) * sizeof(int32_t));
    version_.dirtiesCounters = true;
    emitTask(build_, draft_.offload, draft_.parallel, version_, build_.int32(kThreads), [&] {
      const Value ticket = drawTicket(chunks, sorters);
      build_.branch(
          ticket >= sorters, [&] { run(ticket - sorters); },
          [&] {
            build_.branch(ticket < chunks, [&] { count(ticket); });
            build_.branch(ticket.equals(chunks), [&] { addUp(); });
            build_.branch(ticket > chunks, [&] { place(ticket - chunks - 1); });
            build_.barrier();
            build_.branch(build_.thread().equals(0),
                          [&] { increment(counters_[kFinished], MemoryOrder::Release); });
          });
    });
  }

 private:
  Value increment(Value counter, MemoryOrder order = MemoryOrder::Relaxed) {
    return build_(build_.atomic(Intrinsic::AtomicAdd, order, {counter, build_.int32(1)}, counter->type));
  }

  /// Also waits until the jobs before the ticket's are finished.
  Value drawTicket(Value chunks, Value sorters) {
    const Value shared = build_.sharedArray(build_.types.integer(32), 1)[0];
    build_.branch(build_.thread().equals(0), [&] {
      const Value ticket = increment(counters_[kTickets]);
      build_.assign(shared, ticket);
      const Value earlier = build_.let(
          (ticket < chunks)
              .select(build_.int32(0), (ticket < sorters).select(ticket.min(chunks + 1), sorters)));
      build_.labelled(StmtKind::Loop, [&](uint32_t label) {
        const Value finished = build_(
            build_.atomic(Intrinsic::AtomicLoad, MemoryOrder::Relaxed, {counters_[kFinished]}, ticket->type));
        build_.branch(finished >= earlier, [&] { build_.leave(label); });
      });
      build_.atomic(Intrinsic::Fence, MemoryOrder::AcquireRelease);
    });
    build_.barrier();
    return build_.let(shared);
  }

  /// As real(32)s. An iteration that fails before it has them gets zeros.
  std::vector<Value> keysOf(Value number) {
    std::vector<Value> values;
    while (values.size() < keys_.keys.size()) values.push_back(build_.var(build_.zero(real_)));
    Substitution renamed;
    for (const auto& [index, value] :
         llvm::zip(draft_.parallel.loop->indices,
                   splitNumber(build_, draft_.launch(), draft_.parallel.operands, number)))
      renamed[index] = build_.let(build_(value).wide());
    build_.labelled(StmtKind::Scope, [&](uint32_t abandoned) {
      Block prefix = clone(build_.program, keys_.prefix, renamed);
      abandonAtFailures(build_, prefix, abandoned);
      build_.append(prefix);
      for (const auto& [value, key] : llvm::zip(values, keys_.keys))
        build_.assign(value, build_(substitute(build_.program, key, renamed)).to(real_));
    });
    return values;
  }

  /// A key's bin is `(key - least) * scale`, from 0 to `bins - 1`.
  struct Scale {
    Value least;
    Value scale;
    Value bins;
  };

  /// Every warp samples the same iterations. The last key gets the bins that the others leave.
  std::vector<Scale> findScales() {
    constexpr uint32_t kScatter = 2654435761;
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    std::vector<std::pair<Value, Value>> ranges;
    while (ranges.size() < keys_.keys.size())
      ranges.emplace_back(build_.var(build_.real(kInfinity, real_)),
                          build_.var(build_.real(-kInfinity, real_)));
    const auto widen = [&](const std::pair<Value, Value>& range, Value low, Value high) {
      build_.assign(range.first, (low < range.first).select(low, range.first));
      build_.assign(range.second, (high > range.second).select(high, range.second));
    };
    build_.times(build_.int32(kSamples), [&](Value sample) {
      const Type* natural = build_.types.integer(32, false);
      const Value hash = ((sample * kWarpSize) + build_.lane()).to(natural) * kScatter;
      for (const auto& [range, key] : llvm::zip(ranges, keysOf(((hash.wide() * total_) >> 32).narrow())))
        widen(range, key, key);
    });
    std::vector<Scale> scales;
    Value left = build_.int32(kBins);
    for (const auto& [range, key] : llvm::zip(ranges, keys_.keys)) {
      for (int distance = 1; distance < kWarpSize; distance *= 2)
        widen(range, build_.shuffle(range.first, build_.lane() ^ distance),
              build_.shuffle(range.second, build_.lane() ^ distance));
      const bool isInteger = key->type->is(TypeKind::Int);
      const Value width = build_.let(range.second - range.first + build_.real(isInteger ? 1 : 0, real_));
      Value bins =
          scales.size() + 1 == ranges.size()
              ? left
              : build_.int32(static_cast<int64_t>(std::pow(kBins, 1.0 / static_cast<double>(ranges.size()))));
      bins = build_.let(isInteger ? bins.min(width.narrow()).max(1) : bins);
      scales.push_back({build_.let(range.first), build_.let(bins.to(real_) / width), bins});
      left = build_.let(left / bins);
    }
    return scales;
  }

  void forEachItem(Value chunk, llvm::function_ref<void(Value)> visit) {
    const Value first = build_.let(chunk * (kThreads * kItems));
    build_.stride(first + build_.thread(), build_.let((first + (kThreads * kItems)).min(total_.narrow())),
                  build_.int32(kThreads), visit);
  }

  /// The counter of one of a thread's bins in `addUp`. Those of neighbouring threads are neighbours.
  Value counterOf(Value thread, Value step) { return counters_[(step * kThreads) + thread + kFirstBin]; }
  Value counterOf(Value bin) { return counterOf(bin / kThreads, bin & (kThreads - 1)); }

  void count(Value chunk) {
    const std::vector<Scale> scales = findScales();
    forEachItem(chunk, [&](Value number) {
      Value bin = build_.int32(0);
      for (const auto& [key, scale] : llvm::zip(keysOf(number), scales))
        bin = build_.let((bin * scale.bins) +
                         ((key - scale.least) * scale.scale).narrow().max(0).min(scale.bins - 1));
      build_.assign(bins_[number], bin);
      build_.atomic(Intrinsic::AtomicAdd, MemoryOrder::Relaxed, {counterOf(bin), build_.int32(1)});
    });
  }

  /// Replaces each bin's count with the place of its first iteration.
  void addUp() {
    constexpr int kInFlight = 16;
    const Value sums = build_.sharedArray(build_.types.integer(32), kThreads);
    const Value sum = build_.var(build_.int32(0));
    const auto walk = [&](bool stores) {
      build_.stride(build_.int32(0), build_.int32(kBins / kThreads), build_.int32(kInFlight),
                    [&](Value first) {
                      std::vector<Value> counts;
                      while (counts.size() < kInFlight)
                        counts.push_back(build_.let(counterOf(build_.thread(), first + counts.size())));
                      for (const auto& [step, each] : llvm::enumerate(counts)) {
                        if (stores) build_.assign(counterOf(build_.thread(), first + step), sum);
                        build_.assign(sum, sum + each);
                      }
                    });
    };
    walk(false);
    build_.assign(sums[build_.thread()], sum);
    build_.barrier();
    build_.assign(sum, build_.int32(0));
    build_.times(build_.thread(), [&](Value other) { build_.assign(sum, sum + sums[other]); });
    walk(true);
  }

  void place(Value chunk) {
    forEachItem(chunk, [&](Value number) {
      build_.assign(order_[increment(counterOf(build_.let(bins_[number])))], number);
    });
  }

  void run(Value block) {
    const Value position = build_.let((block * kThreads) + build_.thread());
    build_.branch(position < total_.narrow(), [&] {
      emitIteration(build_, draft_.parallel,
                    splitNumber(build_, draft_.launch(), draft_.parallel.operands, order_[position]),
                    draft_.body());
    });
  }

  Draft& draft_;
  SortKeys keys_;
  Version& version_;
  Emitter build_;
  const Type* real_;
  Value total_;
  Value counters_;
  /// The bin of each iteration, and the iteration at each place.
  Value bins_;
  Value order_;
};

}  // namespace

void mapToSorted(Draft& draft, Version& version) {
  if (std::optional<SortKeys> keys = findSortKeys(draft))
    SortedKernel(draft, std::move(*keys), version).emit();
}

}  // namespace toyc::lower
