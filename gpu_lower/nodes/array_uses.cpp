#include "gpu_lower/nodes/array_uses.h"

#include <llvm/ADT/STLExtras.h>

#include <cstddef>

#include "gpu_lower/model/traits.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::UseDimension;
using toy::abi::View;

constexpr int64_t wordAt(size_t offset) { return static_cast<int64_t>(offset / sizeof(int64_t)); }

const Expr* wholeOf(const Expr* place) { return isPart(place) ? wholeOf((*place)[0]) : place; }

/// Whether its value in a part may differ from that where the loop is described.
bool asksWhere(const Expr* expr) {
  return anyExpr(expr, [](const Expr* part) {
    return part->op == Op::ThreadIndex || part->op == Op::Here || part->op == Op::OnGpu;
  });
}

}  // namespace

ArrayUses::ArrayUses(Program& program, Stmt& parallel) : build_(program, parallel.span), parallel_(parallel) {
  AffineAnalysis analysis(program, parallel);
  for (const Access& access : describeNest(parallel, analysis).accesses) {
    const Type* type = access.array->type;
    if (!isHeapElement(access.element) || type->rank > toy::abi::kMostDistributedDimensions ||
        layoutOf(type->element).size == 0)
      continue;
    auto use = llvm::find_if(uses_, [&](const Use& known) {
      return known.array == access.array && known.positions == access.positions &&
             llvm::none_of(access.positions,
                           [](const auto& each) { return each && !each->narrowings.empty(); }) &&
             llvm::none_of(known.positions,
                           [](const auto& each) { return each && !each->narrowings.empty(); });
    });
    if (use == uses_.end()) {
      use = uses_.insert(use, {access.array, access.positions});
      for (const std::optional<Affine>& position : access.positions)
        use->dimensions.push_back(split(position, analysis));
    }
    // A copy of an atomic would never change.
    if (access.writes || isAtomic(*access.stmt) || holds(type->element, TypeKind::Atomic))
      use->flags |= toy::abi::kWritesElements;
    useOfElement_[access.element] = use - uses_.begin();
  }
  // An address may outlast the loop, so it must be the program's own.
  forEachExpr(Block{&parallel}, [&](const Expr* expr) {
    const auto use =
        expr->op == Op::AddressOf ? useOfElement_.find(wholeOf((*expr)[0])) : useOfElement_.end();
    if (use != useOfElement_.end()) uses_[use->second].flags |= toy::abi::kHasUnknownAlias;
  });
}

ArrayUses::Use::Dimension ArrayUses::split(const std::optional<Affine>& position, AffineAnalysis& analysis) {
  const Use::Dimension anywhere{UseDimension::kNoAxis, build_.int64(0),
                                build_.int64(-UseDimension::kAnywhere), build_.int64(UseDimension::kAnywhere),
                                true};
  if (!position) return anywhere;
  Use::Dimension result = anywhere;
  Affine rest = *position;
  for (const auto [axis, index] : llvm::enumerate(parallel_.loop->indices)) {
    const auto term =
        llvm::find_if(rest.terms, [own = index](const Affine::Term& each) { return each.counter == own; });
    if (term == rest.terms.end()) continue;
    result.axis = static_cast<int64_t>(axis);
    result.stride = term->coefficient.toExpr(build_);
    rest.terms.erase(term);
    break;
  }
  result.restVaries = !rest.isInvariant() || !rest.narrowings.empty();
  if (!result.restVaries) {
    result.least = result.greatest = rest.offset.toExpr(build_);
  } else if (const std::optional<Bounds> bounds = analysis.bounds(rest)) {
    result.least = build_.conditional(bounds->areValid, bounds->least, result.least);
    result.greatest = build_.conditional(bounds->areValid, bounds->greatest, result.greatest);
  }
  return asksWhere(result.stride) || asksWhere(result.least) || asksWhere(result.greatest) ? anywhere
                                                                                           : result;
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
  return useOfElement_.contains(left) && useOfElement_.contains(right) && !equal(left, right) &&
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
  const auto found = useOfElement_.find(expr);
  if (found == useOfElement_.end())
    return changed.operands == expr->operands ? expr : build_.fold(std::move(changed));
  const Use& use = uses_[found->second];
  Value offset = build_(use.origin);
  for (const auto [d, dimension] : llvm::enumerate(use.dimensions)) {
    Value rest = build_(changed[d + 1]);
    if (dimension.axis != UseDimension::kNoAxis) {
      offset = offset + (build_(use.perCounter[d]) * counters[dimension.axis]);
      rest = rest - (build_(dimension.stride) * build_(parallel_.loop->indices[dimension.axis]));
    }
    if (dimension.restVaries) offset = offset + (build_(use.perRest[d]) * rest);
  }
  return build_.element(use.view, {offset});
}

void ArrayUses::goThroughViews(Emitter& prologue, Value views, const Exprs& counters,
                               EffectAnalysis& effects) {
  for (const auto [index, use] : llvm::enumerate(uses_)) {
    const Expr* first = prologue.int64(static_cast<int64_t>(index) * wordAt(sizeof(View)));
    declareView(prologue, prologue(prologue.make(Op::PointerAdd, views->type, {views, first})), use);
  }
  for (const ParallelBlock block : {kBody, kAfterScan}) {
    forEachStmt(parallel_.blocks[block], [&](Stmt& stmt) {
      forEachOperand(stmt, [&](const Expr*& operand) { operand = redirect(operand, counters); });
    });
  }
  Block all;
  for (const Block& block : parallel_.blocks) llvm::append_range(all, block);
  findUnknownAliases(effects.of(all));
}

void ArrayUses::findUnknownAliases(const Effects& effects) {
  const auto isView = [&](const Location& location) {
    return llvm::any_of(uses_, [&](const Use& use) { return use.view->variable == location.root; });
  };
  for (Use& use : uses_) {
    const bool writes = (use.flags & toy::abi::kWritesElements) != 0;
    const auto conflicts = [&](const lower::Use& other) {
      return (writes || other.writes) && !isView(other.location) &&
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
                          build.int64(dimension.axis), dimension.stride, dimension.least, dimension.greatest);
    }
  }
}

}  // namespace toyc::lower
