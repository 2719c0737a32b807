#include "gpu_lower/transform/regions/recompute.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/regions/forward_elements.h"
#include "gpu_lower/transform/regions/spare_buffers.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// The most loads that may replace the reads of one temporary, and that a kernel of composed steps may make.
constexpr size_t kMaxRecomputedLoads = 16;
constexpr size_t kMaxComposedLoads = 6;
/// Bounds the copies of a loop's body in a kernel of composed steps, before equal ones are merged.
constexpr size_t kMaxEvaluations = 48;
constexpr unsigned kMaxComposedSteps = 4;

/// Gives the value to use in place of an element, or null to leave it.
using Reader = llvm::function_ref<const Expr*(const Expr* element)>;

/// Appends statements, in which `read` replaces elements. Those that it emits go just before each statement.
class ReadReplacer {
 public:
  ReadReplacer(Builder& build, Reader read) : build_(build), read_(read) {}

  void append(const Block& block) {
    for (Stmt* stmt : block) {
      forEachOperand(*stmt, [&](const Expr*& operand) {
        const bool isStore = stmt->kind == StmtKind::Assign && &operand == stmt->operands.data();
        operand = isStore ? replaceOperands(operand) : replace(operand);
      });
      for (Block& inner : stmt->blocks) inner = build_.collect([&] { append(inner); });
      build_.block->push_back(stmt);
    }
  }

 private:
  const Expr* replace(const Expr* expr) {
    if (expr->op == Op::Conditional) return replaceChoice(expr);
    expr = replaceOperands(expr);
    const Expr* value = isHeapElement(expr) ? read_(expr) : nullptr;
    return value != nullptr ? value : expr;
  }

  const Expr* replaceOperands(const Expr* expr) {
    Expr copy = *expr;
    for (const Expr*& operand : copy.operands) operand = replace(operand);
    return copy.operands == expr->operands ? expr : build_.fold(std::move(copy));
  }

  /// A branch that is not taken may name an element that does not exist.
  const Expr* replaceChoice(const Expr* choice) {
    const Expr* condition = replace((*choice)[0]);
    const Expr* result = build_.local(choice->type);
    build_.branch(
        condition, [&] { build_.assign(result, replace((*choice)[1])); },
        [&] { build_.assign(result, replace((*choice)[2])); });
    return result;
  }

  Builder& build_;
  Reader read_;
};

size_t countReads(const Nest& step) {
  return llvm::count_if(step.accesses, [&](const Access& access) { return access.reads; });
}

/// Whether an iteration of the loop is a function from a position to a scalar for each of its outputs.
bool isFormula(const Nest& step) {
  if (!step.isSimpleLoop() || step.mayFail || !step.hiddenReads.empty() ||
      !step.stmt->loop->reductions.empty())
    return false;
  const std::vector<Variable*> outputs = step.outputs();
  const auto suits = [&](const Variable* output) {
    return !output->type->element->isAggregate() && (outputs.size() == 1 || !step.reads(output));
  };
  return !outputs.empty() && llvm::all_of(outputs, suits) && step.stmt->blocks[kSetup].empty() &&
         llvm::none_of(step.accesses, [](const Access& access) { return access.reads && access.writes; }) &&
         llvm::all_of(step.variables, isTimeless);
}

/// At how many different positions `consumer` reads what `producer` writes.
size_t countEvaluations(const Nest& producer, const Nest& consumer) {
  std::vector<const Access*> distinct;
  for (const Access& access : consumer.accesses) {
    const auto isSame = [&](const Access* other) {
      return llvm::equal(llvm::drop_begin(other->element->operands),
                         llvm::drop_begin(access.element->operands), equal) ||
             (!llvm::is_contained(access.positions, std::nullopt) && other->positions == access.positions);
    };
    if (access.reads && producer.writes(access.array) && llvm::none_of(distinct, isSame))
      distinct.push_back(&access);
  }
  return distinct.size();
}

bool callsFunctions(const Nest& step) {
  bool calls = false;
  forEachStmt(step.stmt->blocks[kBody], [&](const Stmt& stmt) { calls |= stmt.kind == StmtKind::Call; });
  return calls;
}

/// Emits what a formula computes for the element of `output` at `positions`.
const Expr* evaluate(Region& region, Builder& build, const Nest& formula, const Variable* output,
                     llvm::ArrayRef<const Expr*> positions, Reader read) {
  Substitution substitution;
  for (const auto& [index, position] : llvm::zip(formula.stmt->loop->indices, positions))
    substitution[index] = build.snapshot(position);
  // An access at the iteration's own position says so plainly, which lets equal evaluations be merged.
  Block body = formula.stmt->blocks[kBody];
  Substitution unchanged;
  for (const Access& access : formula.accesses) {
    for (const auto& [subscript, position] :
         llvm::zip(access.subscripts, llvm::drop_begin(access.element->operands))) {
      if (subscript.stride == 1 && region.areEqual(subscript.offset, 0) && position->op == Op::Variable)
        unchanged[position->variable] = substitution[formula.stmt->loop->indices[subscript.axis]];
    }
  }
  body = clone(build.program, body, substitution);
  Substitution renamed;
  for (const auto& [variable, index] : unchanged) {
    if (const Expr* copy = substitution.lookup(variable)) renamed[copy->variable] = index;
  }
  rewrite(build.program, body, [&](const Expr* expr) {
    return expr->op == Op::Variable ? renamed.lookup_or(expr->variable, expr) : expr;
  });

  const Expr* result = build.local(output->type->element);
  forEachStmt(body, [&](Stmt& stmt) {
    if (stmt.kind != StmtKind::Assign || !isHeapElement(stmt.operands[0])) return;
    stmt.operands[0] =
        (*stmt.operands[0])[0]->variable == output ? result : build.local(stmt.operands[0]->type);
  });
  ReadReplacer(build, read).append(body);
  return result;
}

/// Whether nothing follows a store, so that no read can see one.
bool storesLast(const Block& block, bool isLast = true) {
  return llvm::all_of(block, [&](const Stmt* stmt) {
    const bool ends = isLast && stmt == block.back();
    if (stmt->kind == StmtKind::Assign && isHeapElement(stmt->operands[0])) return ends;
    return llvm::all_of(stmt->blocks, [&](const Block& inner) { return storesLast(inner, ends); });
  });
}

bool assumeRecomputable(Region& region, llvm::ArrayRef<Nest> steps) {
  const Nest& producer = steps.front();
  const Nest& consumer = steps.back();
  const size_t reads = countEvaluations(producer, consumer);
  if (!consumer.isBounded() || reads * std::max<size_t>(countReads(producer), 1) > kMaxRecomputedLoads ||
      (reads > 1 && callsFunctions(producer)))
    return false;
  for (const Nest& step : steps.drop_front()) {
    const auto isInput = [&](const Access& access) { return step.writes(access.array); };
    const bool freesInput = step.stmt->is(Intrinsic::FreeArray);
    if (step.isOpaque || freesInput || llvm::any_of(producer.accesses, isInput) ||
        !region.assumeNoAliases(producer, step))
      return false;
  }
  return region.assumeLaunches(producer) && region.assumeLaunches(consumer) &&
         llvm::all_of(producer.outputs(),
                      [&](Variable* output) { return region.assumeOverwrites(producer, output); });
}

bool recomputeNext(Region& region) {
  const llvm::ArrayRef<Nest> steps = region.steps();
  for (const auto& [first, producer] : llvm::enumerate(steps)) {
    const std::vector<Variable*> outputs =
        isFormula(producer) ? producer.outputs() : std::vector<Variable*>();
    const auto reads = [&](const Nest& step) {
      return llvm::any_of(outputs, [&](const Variable* output) { return step.reads(output); });
    };
    if (llvm::count_if(steps, reads) != 1 ||
        !llvm::all_of(outputs, [&](Variable* output) { return region.isTemporary(output); }))
      continue;
    const size_t last = llvm::find_if(steps, reads) - steps.begin();
    const Premises earlier = region.assumptions;
    if (last <= first || !assumeRecomputable(region, steps.slice(first, last - first + 1))) {
      region.assumptions = earlier;
      continue;
    }
    Builder build(region.build.program);
    build.span = steps[last].stmt->span;
    const Nest& formula = producer;
    const auto read = [&](const Expr* element) -> const Expr* {
      const Variable* array = (*element)[0]->variable;
      if (!llvm::is_contained(outputs, array)) return nullptr;
      return evaluate(region, build, formula, array, llvm::ArrayRef(element->operands).drop_front(),
                      [](const Expr*) -> const Expr* { return nullptr; });
    };
    makeKernel(*steps[last].stmt->loop);
    for (Block& block : steps[last].stmt->blocks)
      block = build.collect([&] { ReadReplacer(build, read).append(block); });
    region.remark(steps[last], "recomputes the elements of " + describe(outputs.front()) + " that it reads");
    return true;
  }
  return false;
}

/// The loops of a For's body as formulas, of which the last makes the array that is carried around.
class Chain {
 public:
  explicit Chain(Region& region) : region_(region), build_(region.build.program) {}

  bool assumeValid() {
    for (const Nest& step : region_.steps()) {
      if (!step.outputs().empty()) {
        if (!isFormula(step) || (step.outputs().size() == 1 && !storesLast(step.stmt->blocks[kBody])))
          return false;
        formulas_.push_back(&step);
      } else if (step.isOpaque || (step.isLoop() && step.mayFail)) {
        return false;
      } else if (step.isLoop() || !isBookkeeping(step)) {
        bystanders_.push_back(&step);
      }
    }
    if (formulas_.size() < 2 || (carried_ = formulas_.back()->soleOutput()) == nullptr) return false;
    const auto readsCarried = [&](const Nest* step) { return step->reads(carried_); };
    if (!canHaveSpare(region_, carried_) || llvm::none_of(formulas_, readsCarried)) return false;
    return llvm::all_of(formulas_, [&](const Nest* formula) {
      return region_.assumeLaunches(*formula) && llvm::all_of(formula->outputs(), [&](Variable* output) {
               return assumeFlowsForward(*formula, output);
             });
    });
  }

  const Expr* compose() {
    build_.span = formulas_.back()->stmt->span;
    unsigned steps = bystanders_.empty() ? kMaxComposedSteps : 1;
    while (steps != 0 && !isAffordable(steps)) steps /= 2;
    if (steps == 0) return nullptr;

    build_.block = &region_.before;
    // What is not a temporary gets its final value from the original loops, in a last iteration.
    const Expr* count = build_.add(region_.frame().operands[0], build_.constant(keepsOthers_ ? -1 : 0));
    const Expr* pairs = build_.binary(Op::Divide, count, build_.constant(2 * int64_t{steps}));
    if (!region_.assume(build_.binary(Op::Less, build_.constant(0), pairs))) return nullptr;
    region_.assumptions.areGuesses = true;

    unsigned sourceLoops = 0;
    for (const Nest* formula : formulas_) {
      sourceLoops += formula->stmt->loop->sourceLoops;
      region_.remark(*formula, "recomputed in a kernel that runs " + std::to_string(steps) +
                                   " of the enclosing loop's iterations, between two buffers for " +
                                   describe(carried_));
    }
    const SpareBuffer spare(region_, carried_);
    const Expr* launches = build_.multiply(pairs, build_.constant(2));

    const Block code = build_.collect([&] {
      const auto [source, target] = spare.roles(build_, build_.use(region_.frame().variable));
      appendSteps(steps, source, target)->loop->sourceLoops = sourceLoops * steps;
    });
    replaceWriters(region_, launches, code, *formulas_.back(), {spare});
    return build_.multiply(launches, build_.constant(steps));
  }

 private:
  /// That only `formula` writes the array, and that no loop but a later formula reads it unless it is carried
  /// around.
  bool assumeFlowsForward(const Nest& formula, Variable* output) {
    for (const Nest& other : region_.steps()) {
      const bool mayRead = output == carried_ || (&other > &formula && llvm::is_contained(formulas_, &other));
      if ((other.reads(output) && !mayRead) || (&other != &formula && other.writes(output)) ||
          !region_.assumeNoAliases(formula, other))
        return false;
    }
    keepsOthers_ |= output != carried_ && !region_.isTemporary(output);
    return region_.assumeOverwrites(formula, output);
  }

  Stmt* appendSteps(unsigned steps, const Expr* source, const Expr* target) {
    Exprs counts;
    for (const Polynomial& count : formulas_.back()->counts) counts.push_back(count.toExpr(build_));
    return appendKernel(build_, counts, [&](const Exprs& indices) {
      build_.assign(build_.element(target, indices),
                    valueOf(*formulas_.back(), carried_, indices, steps, source));
    });
  }

  /// An element of a formula's output in the `step`th iteration, counted from 1.
  const Expr* valueOf(const Nest& formula, const Variable* output, const Exprs& positions, unsigned step,
                      const Expr* source) {
    if (++evaluations_ > kMaxEvaluations) return build_.zero(output->type->element);
    return evaluate(region_, build_, formula, output, positions, [&](const Expr* element) -> const Expr* {
      const Variable* array = (*element)[0]->variable;
      const Exprs at(element->operands.begin() + 1, element->operands.end());
      if (array == carried_)
        return step == 1 ? build_.element(source, at)
                         : valueOf(*formulas_.back(), array, at, step - 1, source);
      const auto maker = llvm::find_if(formulas_, [&](const Nest* other) { return other->writes(array); });
      return maker != formulas_.end() ? valueOf(**maker, array, at, step, source) : nullptr;
    });
  }

  /// Tries it, since only that shows how many loads turn out to be the same.
  bool isAffordable(unsigned steps) {
    const auto isCostly = [](const Nest* formula) { return callsFunctions(*formula); };
    if (steps > 1 && llvm::any_of(formulas_, isCostly)) return false;
    Stmt* frame = build_.program.make(Stmt{.span = build_.span});
    evaluations_ = 0;
    frame->blocks = {build_.collect([&] { appendSteps(steps, build_.use(carried_), build_.use(carried_)); })};
    if (std::exchange(evaluations_, 0) > kMaxEvaluations) return false;
    const OuterConstants nothing;
    Region trial(build_.program, *frame, nothing);
    forwardElements(trial);
    return countReads(trial.steps().back()) <= (steps == 1 ? kMaxRecomputedLoads : kMaxComposedLoads);
  }

  Region& region_;
  Builder build_;
  std::vector<const Nest*> formulas_;
  /// The loops that only read, and the host's statements that depend on them.
  std::vector<const Nest*> bystanders_;
  Variable* carried_ = nullptr;
  bool keepsOthers_ = false;
  size_t evaluations_ = 0;
};

}  // namespace

size_t recomputeTemporaries(Region& region) {
  size_t count = 0;
  for (; recomputeNext(region); ++count) {
    region.update();
    forwardElements(region);
  }
  return count;
}

const Expr* composeSteps(Region& region) {
  if (!region.repeats() || region.usesCounter()) return nullptr;
  const Premises earlier = region.assumptions;
  Chain chain(region);
  const Expr* iterations = chain.assumeValid() ? chain.compose() : nullptr;
  if (iterations == nullptr) {
    region.assumptions = earlier;
    return nullptr;
  }
  region.update();
  forwardElements(region);
  return iterations;
}

}  // namespace toyc::lower
