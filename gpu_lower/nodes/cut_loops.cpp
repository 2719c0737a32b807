#include "gpu_lower/nodes/cut_loops.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emit/cpu/outline.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/array_totals.h"
#include "gpu_lower/nodes/array_uses.h"
#include "gpu_lower/nodes/distributed_arrays.h"
#include "gpu_lower/nodes/exits.h"
#include "gpu_lower/nodes/far_atomics.h"
#include "gpu_lower/nodes/far_memory.h"
#include "gpu_lower/nodes/outer_values.h"
#include "gpu_lower/nodes/scan_parts.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "ir/domain_maps.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostInlinedStatements = 2000;
constexpr int64_t kWordsOfProgression = 3;

/// The CPU would otherwise test ahead for each row, and the rows of a thin slab have one iteration each.
Block withChecksAhead(Emitter& build, Stmt& checked) {
  Substitution renamed;
  const Block unchecked = clone(build.program, {&checked}, renamed);
  return build.collect([&] {
    AffineAnalysis analysis(build.program, *unchecked[0]);
    Assumptions assumptions(build.program, checked.span);
    if (hoistChecks(build, unchecked[0]->blocks[kBody], analysis, assumptions, Daring::Careful).count == 0)
      return build.append(Block{&checked});
    build.branch(
        assumptions.emit(build), [&] { build.append(unchecked); }, [&] { build.append(Block{&checked}); });
  });
}

/// Builds the second version of one loop.
class Cutter {
 public:
  Cutter(Program& program, const Function& owner, const Stmt& original, EffectAnalysis& effects)
      : owner_(owner),
        original_(original),
        placement_(placementOfLoop(original)),
        effects_(effects),
        launch_(program, original.span, code_),
        build_(launch_.host) {}

  /// Code that tries the runtime, and sets `isDone` if that has run the loop. Empty if it never would.
  Block cut(const Expr* isDone) {
    // Its threads work together, so it has no parts.
    if (placement_ == nullptr && effects_.of(const_cast<Stmt*>(&original_)).has(kBarriers)) return {};
    copyLoop();
    const bool isLeftEarly = anyStmt({parallel_}, [&](const Stmt& stmt) { return isExit(stmt); });
    if (isLeftEarly && (!parallel_->loop->reductions.empty() || isScan() || parallel_->label != 0)) return {};
    const Expr* totals = detachReductions();
    copyOuterValues(*parallel_, effects_, launch_);
    const Expr* areSlicesInside =
        isLeftEarly ? build_.boolean(true) : useOwnersOfSlices(*parallel_, effects_, build_);
    if (areSlicesInside == nullptr) return {};
    const ArrayTotals arrays(build_.program, *parallel_);
    ArrayUses uses(build_, *parallel_, effects_);
    if (uses.size() == 0 && placement_ == nullptr) return {};
    const int64_t flags =
        flagsOf(uses, totals) | (isLeftEarly ? toy::abi::kEndsEarly | toy::abi::kKeepsOrder : 0);

    const Type* words = build_.types.pointer(build_.types.integer(), true);
    const std::vector parameters = {parameter(words), parameter(words), parameter(totals->type, true)};
    Block body;
    Emitter part(build_.program, original_.span, &body);
    restrictToBox(part, uses, arrays, part(parameters[0]), part(parameters[1]));
    for (const auto [index, reduction] : llvm::enumerate(parallel_->loop->reductions))
      reduction.target = part.field(part.use(parameters[2]), index);
    Block loop = {parallel_};
    const Exits exits(build_, loop, [&](const Stmt& stmt) { return isExit(stmt); });
    if (isScan()) {
      loop = sumOrScan(part, *parallel_, part.use(parameters[2]));
    } else if (!parallel_->loop->offloads && !isLeftEarly) {
      loop = withChecksAhead(part, *parallel_);
    }
    part.branch(exits.areTaken(part), {}, [&] { part.append(arrays.around(loop)); });
    const Closure closure = outline(build_, owner_, body, parameters, [](const Variable* variable) {
      return variable->isConstant && !variable->isReference && isCopyable(variable->type);
    });

    build_.branch(areSlicesInside,
                  [&] { build_.assign(isDone, callRuntime(describe(uses, flags), closure, totals)); });
    build_.branch(isDone, [&] { combineInto(build_, targets_, totals); });
    exits.resume(build_);
    return std::move(code_);
  }

 private:
  /// With its calls inlined, so that it names the arrays and globals which they use.
  void copyLoop() {
    Substitution renamed;
    Block copy = clone(build_.program, {const_cast<Stmt*>(&original_)}, renamed);
    parallel_ = copy.front();
    size_t budget = kMostInlinedStatements;
    for (Block& block : parallel_->blocks) {
      inlineCalls(build_.program, block, [&](const Stmt& call) {
        const Effects& callee = effects_.summary(call.function).effects;
        const size_t size = countStatements(call.function->body);
        if (callee.has(kRecurses | kPrints | kTasksOrLocales) || size > budget ||
            (callee.uses.empty() && !call.function->isInline))
          return false;
        budget -= size;
        return true;
      });
    }
    dropPlacements(copy);
    ParallelLoop& loop = *parallel_->loop;
    if (loop.origin == LoopOrigin::Copy) loop.origin = LoopOrigin::Assignment;
    loop.copyTarget = loop.copySource = nullptr;
    for (const Expr*& count : parallel_->operands) counts_.push_back(count = build_.snapshot(count));
    simplify(build_.program, parallel_->blocks[kBody]);
    forEachStmt(copy, [&](const Stmt& stmt) {
      if (stmt.kind != StmtKind::Break && &stmt != parallel_) labels_.insert(stmt.label);
    });
  }

  bool isScan() const { return original_.loop->scan.has_value(); }

  bool isExit(const Stmt& stmt) const {
    return stmt.kind == StmtKind::Return || (stmt.kind == StmtKind::Break && !labels_.contains(stmt.label));
  }

  /// Returns a variable with the identities, for the loop to reduce into.
  const Expr* detachReductions() {
    Exprs identities;
    for (Reduction& reduction : parallel_->loop->reductions) {
      targets_.push_back(reduction.target);
      identities.push_back(reduction.identity);
    }
    if (const auto& scan = parallel_->loop->scan) identities = {scan->identity, build_.boolean(false)};
    if (identities.empty()) identities = {build_.int64(0)};
    const Expr* totals = build_.var(build_.tuple(identities));
    for (const auto [index, reduction] : llvm::enumerate(parallel_->loop->reductions))
      reduction.target = build_.field(totals, index);
    return totals;
  }

  bool runsAnywhere(const ArrayUses& uses, const Expr* totals) {
    const Effects effects = effects_.of(parallel_);
    const auto travels = [&](const Use& use) {
      if (use.location.kind == LocationKind::Variable)
        return !use.writes || use.location.root == totals->variable;
      return use.location.kind == LocationKind::Elements && use.location.path.empty() &&
             uses.includes(use.location.root);
    };
    return !effects.has(~(kMayFail | kParallelLoops)) && original_.loop->demand == GpuDemand::None &&
           llvm::all_of(effects.uses, travels);
  }

  int64_t flagsOf(const ArrayUses& uses, const Expr* totals) {
    const LoopOrigin origin = original_.loop->origin;
    const bool keepsOrder =
        origin == LoopOrigin::Foreach || isScan() || effects_.of(parallel_).has(kPrints | kBarriers);
    return (keepsOrder ? toy::abi::kKeepsOrder : 0) | (origin == LoopOrigin::Copy ? toy::abi::kCopies : 0) |
           (origin == LoopOrigin::Initialization && uses.size() == 1 ? toy::abi::kInitializes : 0) |
           (uses.onlySwap() ? toy::abi::kSwaps : 0) | (isScan() ? toy::abi::kScans : 0) |
           (!keepsOrder && runsAnywhere(uses, totals) ? toy::abi::kRunsAnywhere : 0) |
           (!keepsOrder && deferAtomics(build_.program, *parallel_, effects_) ? toy::abi::kDefersAtomics : 0);
  }

  Variable* parameter(const Type* type, bool isReference = false) {
    Variable* variable = build_.program.makeVariable({}, type);
    variable->isReference = isReference;
    variable->isConstant = !isReference;
    return variable;
  }

  /// Makes the loop run over the counters of `box`, from which it finds its old indices.
  void restrictToBox(Emitter& part, ArrayUses& uses, const ArrayTotals& arrays, Value box, Value views) {
    std::vector<Variable*>& indices = parallel_->loop->indices;
    Exprs counters;
    while (counters.size() < indices.size()) counters.push_back(part.use(part.makeCounter()));
    uses.goThroughViews(part, views, counters, effects_, arrays.copies());
    Block body;
    Emitter start(build_.program, original_.span, &body);
    Substitution afterScan;
    for (int64_t d = 0; d < std::ssize(indices); ++d) {
      const Value first = part.let(box[d * kWordsOfProgression]);
      const Value step = part.let(box[(d * kWordsOfProgression) + 1]);
      parallel_->operands[d] = part.let(box[(d * kWordsOfProgression) + 2]);
      afterScan[indices[d]] = first + (step * counters[d]);
      start.declare(std::exchange(indices[d], counters[d]->variable), first + (step * counters[d]));
    }
    start.append(parallel_->blocks[kBody]);
    parallel_->blocks[kBody] = std::move(body);
    parallel_->blocks[kAfterScan] = clone(build_.program, parallel_->blocks[kAfterScan], afterScan);
  }

  const Expr* describe(const ArrayUses& uses, int64_t flags) {
    const auto placed = [&](size_t word, const Expr* otherwise) {
      return placement_ != nullptr ? build_.field(placement_, word) : otherwise;
    };
    Exprs words = {placed(0, build_.int64(0)), build_.int64(flags), build_(build_.site()).wide(),
                   build_.int64(std::ssize(counts_)), build_.int64(static_cast<int64_t>(uses.size()))};
    for (const auto [d, count] : llvm::enumerate(counts_)) {
      const size_t first = 1 + (d * kWordsOfProgression);
      llvm::append_values(words, placed(first, build_.int64(0)), placed(first + 1, build_.int64(1)), count);
    }
    uses.describe(build_, words);
    return tableOf(build_, words);
  }

  void combineInto(Emitter& build, const Exprs& targets, const Expr* totals) const {
    for (const auto [index, target] : llvm::enumerate(targets))
      build.assign(target, build.call(parallel_->loop->reductions[index].combine,
                                      {target, build.field(totals, index)}));
  }

  /// An `abi::CombineTotals`, or null.
  const Expr* makeCombiner(const Type* totals, const Type* address) {
    if (targets_.empty() && !isScan()) return build_.zero(address);
    Function* function = build_.program.makeFunction({}, build_.types.voidType(), original_.span);
    build_.program.functions.push_back(function);
    function->parameters = {parameter(totals, true), parameter(totals, true)};
    Emitter inside(build_.program, original_.span, &function->body);
    Exprs targets;
    while (targets.size() < targets_.size())
      targets.push_back(inside(function->parameters[0]).field(targets.size()));
    combineInto(inside, targets, inside(function->parameters[1]));
    if (const auto& scan = parallel_->loop->scan) {
      const Value carry = inside(function->parameters[0]);
      inside.assign(carry.field(0),
                    inside.call(scan->combine, {carry.field(0), inside(function->parameters[1]).field(0)}));
      inside.assign(carry.field(1), inside.boolean(true));
    }
    return build_.fold(
        {.op = Op::FunctionAddress, .type = address, .span = original_.span, .function = function});
  }

  const Expr* callRuntime(const Expr* description, const Closure& closure, const Expr* totals) {
    const Expr* isRun = build_.callRuntime(
        "toy_run_cut_loop", build_.types.boolean(),
        {description, closure.function, untyped(build_, closure.context), build_.int64(closure.contextBytes),
         makeCombiner(totals->type, closure.function->type), untyped(build_, build_.addressOf(totals)),
         build_.int64(layoutOf(totals->type).size)});
    // It runs code that the caller's text does not show.
    build_.block->back()->function->cpuOnlyReason = "gpu-task";
    return isRun;
  }

  const Function& owner_;
  const Stmt& original_;
  const Expr* placement_;
  EffectAnalysis& effects_;
  Block code_;
  LaunchValues launch_;
  Emitter& build_;
  Stmt* parallel_ = nullptr;
  Exprs counts_;
  Exprs targets_;
  /// Those inside the loop.
  llvm::DenseSet<uint32_t> labels_;
};

bool canBeCut(const Stmt& stmt) {
  if (stmt.kind != StmtKind::Parallel) return false;
  if (stmt.loop->scan) return stmt.loop->origin == LoopOrigin::Scan && stmt.operands.size() == 1;
  return std::ssize(stmt.operands) <= toy::abi::kMostDistributedDimensions;
}

}  // namespace

void cutLoops(Program& program) {
  EffectAnalysis effects;
  llvm::DenseMap<const Stmt*, Block> replacements;
  const std::vector<Function*> functions = program.functions;
  // Calls are inlined from the functions as they are now, so none changes until all copies are made.
  for (Function* function : functions) {
    forEachHostBlock(function->body, [&](const Block& block) {
      for (Stmt* stmt : llvm::make_filter_range(block, [](const Stmt* each) { return canBeCut(*each); })) {
        Block replacement;
        Emitter build(program, stmt->span, &replacement);
        const Expr* isDone = build.var(build.boolean(false));
        const Block attempt = Cutter(program, *function, *stmt, effects).cut(isDone);
        if (attempt.empty()) continue;
        ifFarMemory(build, [&] { build.append(attempt); });
        build.branch(isDone, {}, [&] { build.append(Block{stmt}); });
        replacements[stmt] = std::move(replacement);
      }
    });
  }
  for (Function* function : functions) {
    forEachBlock(function->body, [&](Block& block) {
      for (Stmt* stmt : std::exchange(block, {})) {
        // A loop's own placement must not be taken for that of an array in its body.
        if (stmt->kind == StmtKind::Parallel && placementOfLoop(*stmt) != nullptr)
          stmt->blocks[kBody].erase(stmt->blocks[kBody].begin());
        llvm::append_range(block, replacements.lookup_or(stmt, Block{stmt}));
      }
    });
  }
}

}  // namespace toyc::lower
