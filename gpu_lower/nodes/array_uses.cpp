#include "gpu_lower/nodes/array_uses.h"

#include <llvm/ADT/STLExtras.h>

#include <cstddef>
#include <span>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/places.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::View;

/// Each use costs time in every run of the loop.
constexpr size_t kMostUsesOfElement = 27;
constexpr size_t kMostUses = 128;

constexpr int64_t wordAt(size_t offset) { return static_cast<int64_t>(offset / sizeof(int64_t)); }

}  // namespace

ArrayUses::ArrayUses(Emitter& before, Stmt& parallel, EffectAnalysis& effects)
    : build_(before.program, parallel.span), parallel_(parallel) {
  const NeededPlaces places({&parallel});
  AffineAnalysis analysis(before.program, parallel);
  PositionAnalysis positions(before, parallel, analysis, effects);
  for (const Access& access : describeNest(parallel, analysis).accesses) {
    const Type* type = access.array->type;
    if (!isHeapElement(access.element) || type->rank > toy::abi::kMostDistributedDimensions ||
        layoutOf(type->element).size == 0)
      continue;
    // A choice among views is a value, and no place.
    const bool mayChoose = !places.all.contains(access.element) && uses_.size() < kMostUses;
    std::vector<size_t>& own = usesOfElement_[access.element];
    if (own.empty()) own = addUses(before, access, positions, mayChoose ? kMostUsesOfElement : 1);
    // A copy of an atomic would never change.
    const bool isAtomicPlace = isAtomic(*access.stmt) && wholeOf(access.stmt->operands[0]) == access.element;
    for (const size_t use : own) {
      if (access.writes || isAtomicPlace || holds(type->element, TypeKind::Atomic))
        uses_[use].flags |= toy::abi::kWritesElements;
      // An address may outlast the loop, so it must be the program's own.
      if (places.located.contains(access.element)) uses_[use].flags |= toy::abi::kHasUnknownAlias;
    }
  }
}

/// Returns those that stand for the access, which are `most` at most.
std::vector<size_t> ArrayUses::addUses(Emitter& before, const Access& access, PositionAnalysis& analysis,
                                       size_t most) {
  std::vector<std::vector<PositionCase>> choices = {{}};
  for (const Expr* position : llvm::drop_begin(access.element->operands)) {
    std::vector<PositionCase> cases = analysis.casesOf(position, most / choices.size());
    for (PositionCase& each : cases.size() > 1 ? std::span(cases) : std::span<PositionCase>()) {
      each.least = before.let(each.least);
      each.greatest = before.let(each.greatest);
    }
    for (const std::vector<PositionCase>& known : std::exchange(choices, {})) {
      for (const PositionCase& each : cases) choices.emplace_back(known).push_back(each);
    }
  }
  std::vector<size_t> numbers;
  for (std::vector<PositionCase>& dimensions : choices) {
    const auto known = llvm::find_if(
        uses_, [&](const Use& use) { return use.array == access.array && use.dimensions == dimensions; });
    numbers.push_back(known - uses_.begin());
    if (known == uses_.end()) uses_.push_back({access.array, std::move(dimensions)});
  }
  return numbers;
}

bool ArrayUses::includes(const Variable* array) const {
  return llvm::any_of(uses_, [&](const Use& use) { return use.array == array; });
}

bool ArrayUses::onlySwap() const {
  Block work;
  for (Stmt* stmt : parallel_.blocks[kBody]) {
    if (stmt->kind != StmtKind::Declare || anyExpr(Block{stmt}, isHeapElement)) work.push_back(stmt);
  }
  if (uses_.size() != 2 || work.size() != 3 || work[0]->kind != StmtKind::Declare ||
      work[1]->kind != StmtKind::Assign || work[2]->kind != StmtKind::Assign ||
      !parallel_.blocks[kSetup].empty())
    return false;
  const Expr* left = work[1]->operands[0];
  const Expr* right = work[2]->operands[0];
  return usesOfElement_.contains(left) && usesOfElement_.contains(right) && !equal(left, right) &&
         equal(work[0]->operands[0], left) && equal(work[1]->operands[1], right) &&
         work[2]->operands[1]->variable == work[0]->variable;
}

void ArrayUses::declareView(Emitter& prologue, Value words, Use& use) {
  Types& types = prologue.types;
  const Type* type = types.array(use.array->type->element, types.domain(1, types.integer()), Storage::Slice);
  const Value size = prologue.let(words[wordAt(offsetof(View, size))]);
  use.view = prologue.let(prologue.make(
      Op::Aggregate, type,
      {words[wordAt(offsetof(View, data))].reinterpret(type->fields[kArrayData].type),
       prologue.zero(type->domain), prologue.tuple({size}), prologue.tuple({prologue.int64(1)})}));
  use.origin = prologue.let(words[wordAt(offsetof(View, origin))]);
  for (int64_t d = 0; d < std::ssize(use.dimensions); ++d) {
    use.perCounter.push_back(prologue.let(words[wordAt(offsetof(View, perCounter)) + d]));
    use.perRest.push_back(prologue.let(words[wordAt(offsetof(View, perRest)) + d]));
  }
}

const Expr* ArrayUses::redirect(const Expr* expr, const Exprs& counters) {
  Expr changed = *expr;
  for (const Expr*& operand : changed.operands) operand = redirect(operand, counters);
  const auto found = usesOfElement_.find(expr);
  if (found == usesOfElement_.end())
    return changed.operands == expr->operands ? expr : build_.fold(std::move(changed));
  const std::vector<size_t>& own = found->second;
  const Use& last = uses_[own.back()];
  const Expr* chosen = elementInView(last, changed, counters);
  for (const size_t number : llvm::reverse(llvm::drop_end(own))) {
    const Use& use = uses_[number];
    Exprs tests;
    for (const auto [d, dimension] : llvm::enumerate(use.dimensions)) {
      if (llvm::all_of(own, [&](size_t other) { return uses_[other].dimensions[d] == dimension; })) continue;
      const Value rest = restOf(dimension, changed[d + 1]);
      tests.push_back((rest >= dimension.least) & (rest <= dimension.greatest));
    }
    chosen = build_.all(tests).select(elementInView(use, changed, counters), chosen);
  }
  return chosen;
}

Value ArrayUses::restOf(const PositionCase& dimension, const Expr* position) {
  if (!dimension.addsCounter()) return build_(position);
  return build_(position) - (build_(dimension.stride) * build_(parallel_.loop->indices[dimension.axis]));
}

const Expr* ArrayUses::elementInView(const Use& use, const Expr& element, const Exprs& counters) {
  Value offset = build_(use.origin);
  for (const auto [d, dimension] : llvm::enumerate(use.dimensions)) {
    if (dimension.addsCounter()) offset = offset + (build_(use.perCounter[d]) * counters[dimension.axis]);
    if (dimension.restVaries) offset = offset + (build_(use.perRest[d]) * restOf(dimension, element[d + 1]));
  }
  return build_.element(use.view, {offset});
}

void ArrayUses::goThroughViews(Emitter& prologue, Value views, const Exprs& counters, EffectAnalysis& effects,
                               llvm::ArrayRef<const Variable*> ownArrays) {
  for (const auto [index, use] : llvm::enumerate(uses_)) {
    const Expr* first = prologue.int64(static_cast<int64_t>(index) * wordAt(sizeof(View)));
    declareView(prologue, prologue(prologue.make(Op::PointerAdd, views->type, {views, first})), use);
  }
  Block all;
  for (const Block& block : parallel_.blocks) llvm::append_range(all, block);
  forEachStmt(all, [&](Stmt& stmt) {
    forEachOperand(stmt, [&](const Expr*& operand) { operand = redirect(operand, counters); });
  });
  findUnknownAliases(effects.of(all), ownArrays);
}

void ArrayUses::findUnknownAliases(const Effects& effects, llvm::ArrayRef<const Variable*> ownArrays) {
  const auto isKnown = [&](const Location& location) {
    return llvm::is_contained(ownArrays, location.root) ||
           llvm::any_of(uses_, [&](const Use& use) { return use.view->variable == location.root; });
  };
  for (Use& use : uses_) {
    const bool writes = (use.flags & toy::abi::kWritesElements) != 0;
    const auto conflicts = [&](const lower::Use& other) {
      return (writes || other.writes) && !isKnown(other.location) &&
             mayOverlap(other.location, elementsOf(use.array));
    };
    // An iteration that synchronizes may hand an element to another task, which finds it at its own address.
    const bool handsOver =
        effects.has(kCommunicates | kTasksOrLocales) ||
        (writes && effects.has(kAtomics) && !use.array->type->element->is(TypeKind::Atomic));
    if (handsOver || llvm::any_of(effects.uses, conflicts)) use.flags |= toy::abi::kHasUnknownAlias;
  }
}

void ArrayUses::describe(Emitter& build, Exprs& words) const {
  for (const Use& use : uses_) {
    const Expr* array = build.use(use.array);
    llvm::append_values(words, build(build.arrayData(array)).reinterpret(build.types.integer()),
                        build.int64(layoutOf(array->type->element).size), build.int64(use.flags),
                        build.int64(array->type->rank));
    for (const auto [d, dimension] : llvm::enumerate(use.dimensions)) {
      llvm::append_values(words, build.arraySize(array, d), build.arrayStep(array, d),
                          build.int64(dimension.axis), dimension.stride, dimension.least, dimension.greatest,
                          build.int64(dimension.divisor));
    }
  }
}

}  // namespace toyc::lower
