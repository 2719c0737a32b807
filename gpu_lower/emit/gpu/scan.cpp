// Each block scans one tile, and needs the combination of all the tiles before it. Blocks publish results at
// three levels: each tile's total; the total of each group of 32 tiles; and the whole prefix at the end of
// every 32 groups. A block's prefix is then a fixed tree over at most 31 + 31 + 1 published values, whichever
// blocks happen to be ahead. Only the last level waits for itself, once in 1024 tiles.

#include "gpu_lower/emit/gpu/scan.h"

#include <algorithm>

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/emit/gpu/mailboxes.h"
#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/task.h"
#include "gpu_lower/model/affine.h"
#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr int kThreads = kDefaultThreads;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kLevels = 3;
constexpr int kLevelBits = 5;
constexpr int64_t kBytesPerThread = 168;
constexpr int64_t kMostItems = 31;

/// Loads that every iteration makes before the scan and may make again after it, each with a variable that
/// stands for it there.
using Carried = std::vector<std::pair<const Expr*, Variable*>>;

Carried carryLoads(const Offload& offload, Stmt& parallel) {
  constexpr int64_t kMostBytes = 24;
  Emitter& build = offload.launch.host;
  AffineAnalysis analysis(build.program, parallel);
  const auto offsetOf = [&](const Expr* load) {
    const BufferAccess access = isReadOnly(load) ? offload.footprint.resolve(build, load) : BufferAccess();
    return std::pair(access.buffer, access ? analysis.analyze(access.offset) : std::nullopt);
  };
  Carried carried;
  int64_t bytes = 0;
  const auto carry = [&](const Expr* load) {
    const auto place = offsetOf(load);
    const auto isSame = [&](const Expr* other) {
      return other->type == load->type && offsetOf(other) == place;
    };
    if (!place.second || !place.second->narrowings.empty() || !anyExpr(parallel.blocks[kAfterScan], isSame) ||
        (bytes += layoutOf(load->type).size) > kMostBytes)
      return;
    Variable* variable = carried.emplace_back(load, build.program.makeVariable({}, load->type)).second;
    rewrite(build.program, parallel.blocks[kAfterScan],
            [&](const Expr* expr) { return isSame(expr) ? build.use(variable) : expr; });
  };
  if (breaksOut(parallel.blocks[kBody])) return carried;
  for (const Stmt* stmt : parallel.blocks[kBody]) {
    if (stmt->kind == StmtKind::Declare || stmt->kind == StmtKind::Assign) {
      for (const Expr* operand : stmt->operands) forEachEvaluated(operand, carry);
    }
  }
  return carried;
}

/// What is carried takes registers, but no shared memory.
int64_t bytesOfItem(const Type* type, const Carried& carried) {
  int64_t bytes = layoutOf(type).size;
  for (const auto& [load, variable] : carried) bytes += layoutOf(load->type).size / 2;
  return std::max<int64_t>(bytes, 1);
}

class ScanKernel {
 public:
  ScanKernel(const Offload& offload, Stmt& parallel, const Reduction& scan, Version& version)
      : offload_(offload),
        parallel_(parallel),
        scan_(scan),
        version_(version),
        build_(offload.program(), parallel.span, &version.code),
        type_(scan.variable->type),
        carried_(carryLoads(offload, parallel)),
        // An odd count keeps the threads' runs in different banks of shared memory.
        items_((std::clamp<int64_t>(kBytesPerThread / bytesOfItem(type_, carried_), 1, kMostItems) - 1) | 1),
        total_(countIterations(offload.launch, parallel)),
        tiles_(offload.launch.pin(total_.divideUp(items_ * kThreads))),
        tile_(build_.let(build_.blockIndex().wide())),
        mailboxes_(build_, type_, build_.int64(0)) {}

  void emit() {
    version_.setThreads(build_, kThreads);
    if (!carried_.empty()) version_.minBlocks = 3;
    version_.blocks = {tiles_, build_.int64(1)};
    version_.counterBytes =
        (firstSlot(kLevels - 1) + (tiles_ >> (2 * kLevelBits)) + 1) * mailboxes_.bytesEach();
    version_.dirtiesCounters = true;
    const Value values = blockArray(build_, version_, type_, items_ * kThreads);
    const Value ofWarps = blockArray(build_, version_, type_, kWarps + kLevels);
    emitTask(build_, offload_, parallel_, version_, build_.int32(kThreads), [&] {
      produce(values);
      build_.barrier();
      const auto own = [&](Value item) { return values[(build_.thread() * items_) + item]; };
      const Value sum = build_.var(scan_.identity);
      build_.times(build_.int32(items_), [&](Value item) { accumulate(sum, own(item)); });
      const Value running = prefixOfThread(sum, ofWarps);
      build_.times(build_.int32(items_), [&](Value item) {
        accumulate(running, own(item));
        build_.assign(own(item), running);
      });
      build_.barrier();
      consume(values);
    });
  }

 private:
  Value combine(const Expr* left, const Expr* right) {
    return build_(build_.call(scan_.combine, {left, right}));
  }
  void accumulate(const Expr* place, const Expr* value) { build_.assign(place, combine(place, value)); }
  /// What is carried stays in registers only if the loop is written out.
  void forEachItem(llvm::function_ref<void(Value)> visit) {
    Stmt* loop = build_.repeat(build_.int32(items_), [&](const Expr* item) { visit(build_(item)); });
    if (!carried_.empty()) loop->unrolling = static_cast<uint8_t>(items_);
  }

  Value striped(Value item) { return (item * kThreads) + build_.thread(); }
  Value start() { return tile_ * (items_ * kThreads); }
  /// The int(32) position in the tile of its last iteration.
  Value last() { return build_.let((total_ - start()).min(items_ * kThreads).narrow() - 1); }

  bool mayFail() const {
    return std::any_of(parallel_.blocks.begin(), parallel_.blocks.end(), [&](const Block& block) {
      return offload_.effects.of(block).has(kMayFail | kRecurses);
    });
  }

  Value firstSlot(int level) {
    return level == 0 ? build_.int64(0) : firstSlot(level - 1) + (tiles_ >> ((level - 1) * kLevelBits)) + 1;
  }

  void run(Value item, Value position, Value value, ParallelBlock part) {
    Substitution substitution;
    substitution[scan_.variable] = value;
    const Block code = build_.collect([&] {
      build_.append(parallel_.blocks[part]);
      for (const auto& [load, array] : llvm::zip(carried_, kept_)) {
        substitution[load.second] = build_.element(array, {item.wide()});
        if (part == kBody) build_.assign(build_.use(load.second), load.first);
      }
    });
    emitIteration(build_, parallel_,
                  splitNumber(build_, offload_.launch, parallel_.operands, start() + position),
                  clone(build_.program, code, substitution));
  }

  /// A body that only computes its value repeats the last iteration past the end, where a branch would keep
  /// the loads of the items from overlapping.
  void produce(Value values) {
    const Effects effects = offload_.effects.of(parallel_.blocks[kBody]);
    const bool onlyComputes = (effects.flags & ~kMayFail) == 0 &&
                              std::none_of(effects.uses.begin(), effects.uses.end(), [&](const Use& use) {
                                return use.writes && use.location.root != scan_.variable;
                              });
    const Expr* produced = build_.localArray(type_, items_);
    for (const auto& [load, variable] : carried_) kept_.push_back(build_.localArray(load->type, items_));
    const Value limit = last();
    forEachItem([&](Value item) {
      const Value value = build_.var(scan_.identity);
      build_.branch(onlyComputes ? build_.boolean(true) : striped(item) <= limit,
                    [&] { run(item, striped(item).min(limit), value, kBody); });
      build_.assign(build_.element(produced, {item.wide()}), value);
    });
    build_.times(build_.int32(items_), [&](Value item) {
      build_.assign(values[striped(item)], build_.element(produced, {item.wide()}));
    });
  }

  void consume(Value values) {
    const Value limit = last();
    forEachItem([&](Value item) {
      const Value value = build_.var(values[striped(item)]);
      build_.branch(striped(item) <= limit, [&] { run(item, striped(item), value, kAfterScan); });
    });
  }

  /// Makes `value` inclusive across the warp.
  void scanWarp(Value value) {
    build_.times(build_.int32(kLevelBits), [&](Value step) {
      const Value source = build_.let(build_.lane() - (build_.int32(1) << step));
      const Value earlier = build_.shuffle(value, source & (kWarpSize - 1));
      build_.branch(source >= 0, [&] { build_.assign(value, combine(earlier, value)); });
    });
  }

  /// A variable that holds the combination of everything before this thread's run, whose total is `sum`.
  Value prefixOfThread(Value sum, Value ofWarps) {
    scanWarp(sum);
    const Value earlierLanes = build_.shuffle(sum, (build_.lane() - 1) & (kWarpSize - 1));
    build_.branch(build_.lane().equals(kWarpSize - 1), [&] { build_.assign(ofWarps[build_.warp()], sum); });
    build_.barrier();
    const Value tileTotal = build_.var(scan_.identity);
    const Value earlierWarps = build_.var(scan_.identity);
    build_.times(build_.int32(kWarps), [&](Value warp) {
      build_.branch(warp.equals(build_.warp()), [&] { build_.assign(earlierWarps, tileTotal); });
      accumulate(tileTotal, ofWarps[warp]);
    });
    build_.branch(build_.warp() < kLevels, [&] { lookBack(tileTotal, ofWarps[build_.warp() + kWarps]); });
    build_.barrier();

    const Value prefix = build_.var(ofWarps[kWarps + kLevels - 1]);
    for (int level = kLevels - 1; level-- > 0;) accumulate(prefix, ofWarps[kWarps + level]);
    build_.branch(build_.thread().equals(0) & ((tile_ + 1) & ((1 << (2 * kLevelBits)) - 1)).equals(0), [&] {
      mailboxes_.post(firstSlot(2) + (tile_ >> (2 * kLevelBits)), combine(prefix, tileTotal));
    });
    accumulate(prefix, earlierWarps);
    build_.branch(build_.lane() > 0, [&] { accumulate(prefix, earlierLanes); });
    return prefix;
  }

  /// Warp n gathers what level n contributes to the tile's prefix.
  void lookBack(Value tileTotal, Value result) {
    const Value level = build_.warp();
    const Value lane = build_.lane();
    build_.branch(build_.thread().equals(0), [&] { mailboxes_.post(tile_, tileTotal); });
    const Value position = build_.let(tile_ >> (level * kLevelBits));
    const Value isTop = level.equals(kLevels - 1);
    const Value wanted = build_.let(isTop.select(position.min(1), position & (kWarpSize - 1)));
    const Value first = level.equals(0).select(firstSlot(0), isTop.select(firstSlot(2), firstSlot(1)));
    const Value value = build_.var(scan_.identity);
    build_.branch(lane < wanted,
                  [&] { mailboxes_.await(build_.let(first + position - wanted + lane), value, mayFail()); });
    scanWarp(value);
    build_.branch(lane.equals(kWarpSize - 1), [&] {
      build_.assign(result, value);
      build_.branch(level.equals(0) & wanted.equals(kWarpSize - 1), [&] {
        mailboxes_.post(firstSlot(1) + (tile_ >> kLevelBits), combine(value, tileTotal));
      });
    });
  }

  const Offload& offload_;
  const Stmt& parallel_;
  const Reduction& scan_;
  Version& version_;
  Emitter build_;
  const Type* type_;
  Carried carried_;
  /// A local array for each of those.
  Exprs kept_;
  int64_t items_;
  Value total_;
  Value tiles_;
  Value tile_;
  Mailboxes mailboxes_;
};

}  // namespace

void mapScan(const Offload& offload, Stmt& parallel, Version& version) {
  if (parallel.loop->scan) ScanKernel(offload, parallel, *parallel.loop->scan, version).emit();
}

}  // namespace toyc::lower
