#include "gpu_lower/model/affine.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/bounds.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Looking through constants can double a form's size at each step; these stop that.
constexpr size_t kMaxInvariantNodes = 96;
constexpr size_t kMaxCountNodes = 1500;
constexpr size_t kMaxAtoms = 64;
constexpr int kMaxConditionDepth = 6;

size_t countAtoms(const Polynomial& polynomial) {
  size_t count = 0;
  for (const Polynomial::Term& term : polynomial.terms()) count += term.atoms.size();
  return count;
}

size_t countAtoms(const Affine& value) {
  size_t count = countAtoms(value.offset);
  for (const Affine::Term& term : value.terms) count += countAtoms(term.coefficient);
  for (const Affine::Narrowing& narrowing : value.narrowings) count += 1 + countAtoms(narrowing.value);
  return count;
}

/// What a field of a constant was given, where that is known; any other expression as it is.
const Expr* fieldValue(const AffineAnalysis& analysis, const Expr* expr) {
  if (expr->op != Op::Field) return expr;
  const Expr* whole = analysis.definition(fieldValue(analysis, (*expr)[0]));
  const Expr* value = whole->op == Op::Aggregate ? (*whole)[static_cast<size_t>(expr->integer)] : nullptr;
  return value != nullptr && isTimeless(value) ? fieldValue(analysis, value) : expr;
}

Affine makeInvariant(Polynomial value) { return {.offset = std::move(value), .terms = {}, .narrowings = {}}; }

}  // namespace

Polynomial Affine::coefficient(const Variable* counter) const {
  const auto found = llvm::find_if(terms, [&](const Term& term) { return term.counter == counter; });
  return found != terms.end() ? found->coefficient : 0;
}

Affine Affine::operator+(const Affine& other) const {
  Affine sum = *this;
  sum.offset = offset + other.offset;
  for (const Term& term : other.terms) {
    auto place =
        llvm::partition_point(sum.terms, [&](const Term& own) { return own.counter->id < term.counter->id; });
    if (place == sum.terms.end() || place->counter != term.counter)
      place = sum.terms.insert(place, {term.counter, 0});
    place->coefficient = place->coefficient + term.coefficient;
    if (place->coefficient.isZero()) sum.terms.erase(place);
  }
  llvm::append_range(sum.narrowings, other.narrowings);
  return sum;
}

Affine Affine::operator-(const Affine& other) const { return *this + other * -1; }

Affine Affine::operator*(const Polynomial& factor) const {
  Affine product = *this;
  product.offset = offset * factor;
  for (Term& term : product.terms) term.coefficient = term.coefficient * factor;
  llvm::erase_if(product.terms, [](const Term& term) { return term.coefficient.isZero(); });
  return product;
}

const Expr* Affine::toExpr(Builder& build) const {
  const Expr* sum = build.constant(0);
  for (const Term& term : terms) {
    const Expr* counter = build.convert(build.use(term.counter), build.types.integer());
    sum = build.add(sum, build.multiply(counter, term.coefficient.toExpr(build)));
  }
  return build.add(sum, offset.toExpr(build));
}

AffineAnalysis::AffineAnalysis(Program& program, Stmt& loop, Substitution outer)
    : build_(program), definitions_(std::move(outer)) {
  build_.span = loop.span;
  changes_.add(loop);
  forEachStmt({&loop}, [&](const Stmt& stmt) { scan(stmt); });
}

void AffineAnalysis::scan(const Stmt& stmt) {
  if (stmt.kind == StmtKind::For) counts_[stmt.variable] = stmt.operands[0];
  if (stmt.kind == StmtKind::Parallel) {
    for (const auto& [index, count] : llvm::zip(stmt.loop->indices, stmt.operands)) counts_[index] = count;
  }
  if (stmt.kind == StmtKind::Declare && stmt.variable->isConstant && !stmt.variable->isReference &&
      !stmt.operands.empty())
    definitions_[stmt.variable] = stmt.operands[0];
}

const Expr* AffineAnalysis::definition(const Expr* expr) const {
  while (const Expr* defined = definitions_.lookup(expr->variable)) expr = defined;
  return expr;
}

const Expr* AffineAnalysis::invariant(const Expr* expr) {
  expr = fieldValue(*this, expr);
  if (const Expr* defined = definitions_.lookup(expr->variable)) {
    if (!invariants_.contains(expr->variable)) {
      const Expr* value = invariant(defined);
      const bool isSmall = value != nullptr && countNodes(value, kMaxInvariantNodes) <= kMaxInvariantNodes;
      invariants_[expr->variable] = isSmall ? value : changes_.preserves(expr) ? expr : nullptr;
    }
    return invariants_.lookup(expr->variable);
  }
  if (expr->operands.empty() || (expr->isPlace() && !definitions_.contains(rootVariable(expr))))
    return isSpeculable(expr) && changes_.preserves(expr) ? expr : nullptr;
  if (expr->op == Op::AddressOf) return nullptr;

  Expr hoisted = *expr;
  for (const Expr*& operand : hoisted.operands) {
    operand = invariant(operand);
    if (operand == nullptr) return nullptr;
  }
  if ((expr->op == Op::Divide || expr->op == Op::Remainder) && expr->type->is(TypeKind::Int)) {
    // The loop would fail before it used a quotient by zero, so any value will do for one.
    const Expr* isZero = build_.binary(Op::Equal, hoisted[1], build_.zero(expr->type));
    hoisted.operands[1] = build_.conditional(isZero, build_.constant(1, expr->type), hoisted[1]);
    return build_.fold(std::move(hoisted));
  }
  const bool reads = expr->op == Op::Element || expr->op == Op::Component || expr->readsString();
  return reads ? nullptr : build_.fold(std::move(hoisted));
}

std::optional<Affine> AffineAnalysis::analyze(const Expr* expr) {
  std::optional<Affine> form = compute(expr);
  if (!form || expr->type->bits == 64 || counts_.contains(definition(expr)->variable)) return form;
  if (const Expr* value = invariant(expr))
    return makeInvariant(Polynomial::atom(build_.convert(value, build_.types.integer())));
  std::vector<Affine::Narrowing> narrowings = {{*form, expr->type}};
  form->narrowings = std::move(narrowings);
  return form;
}

/// The form modulo 2 to the width of the expression's type.
std::optional<Affine> AffineAnalysis::compute(const Expr* expr) {
  if (!expr->type->is(TypeKind::Int)) return std::nullopt;
  expr = fieldValue(*this, expr);
  if (counts_.contains(expr->variable))
    return Affine{.offset = 0, .terms = {{expr->variable, 1}}, .narrowings = {}};
  if (const Expr* defined = definitions_.lookup(expr->variable)) {
    if (!forms_.contains(expr->variable)) {
      std::optional<Affine> form = compute(defined);
      forms_[expr->variable] = std::move(form);
    }
    return forms_.lookup(expr->variable);
  }
  if (std::optional<Affine> form = combine(expr); form && countAtoms(*form) <= kMaxAtoms) return form;
  const Expr* value = invariant(expr);
  if (value == nullptr) return std::nullopt;
  return makeInvariant(Polynomial::atom(build_.convert(value, build_.types.integer())));
}

std::optional<Affine> AffineAnalysis::combine(const Expr* expr) {
  if (expr->op == Op::Convert)
    return (*expr)[0]->type->bits >= expr->type->bits ? compute((*expr)[0]) : analyze((*expr)[0]);
  const bool isShift = expr->op == Op::ShiftLeft && (*expr)[1]->isConstant();
  if (!isShift && expr->op != Op::Negate && expr->op != Op::Add && expr->op != Op::Subtract &&
      expr->op != Op::Multiply)
    return std::nullopt;

  const std::optional<Affine> left = compute((*expr)[0]);
  if (!left) return std::nullopt;
  if (expr->op == Op::Negate) return *left * -1;
  if (isShift)
    return *left * static_cast<int64_t>(uint64_t{1} << ((*expr)[1]->integer & (expr->type->bits - 1)));
  const std::optional<Affine> right = compute((*expr)[1]);
  if (!right) return std::nullopt;
  if (expr->op == Op::Add) return *left + *right;
  if (expr->op == Op::Subtract) return *left - *right;
  if (left->isInvariant() && left->narrowings.empty()) return *right * left->offset;
  if (right->isInvariant() && right->narrowings.empty()) return *left * right->offset;
  return std::nullopt;
}

const Expr* AffineAnalysis::rebase(const Expr* expr, const Variable* counter, const Expr* position,
                                   const Polynomial& start) {
  const std::optional<Affine> form = expr->type == position->type ? analyze(expr) : std::nullopt;
  if (form && form->narrowings.empty() && form->terms.size() == 1 && form->terms[0].counter == counter) {
    const Polynomial& factor = form->terms[0].coefficient;
    return build_.add(build_.multiply(position, factor.toExpr(build_)),
                      (form->offset - (factor * start)).toExpr(build_));
  }
  Expr copy = *expr;
  for (const Expr*& operand : copy.operands) operand = rebase(operand, counter, position, start);
  return copy.operands == expr->operands ? expr : build_.fold(std::move(copy));
}

const Expr* AffineAnalysis::baseOf(const Expr* pointer) const {
  const Expr* defined = definition(pointer);
  return defined->op == Op::PointerAdd ? baseOf((*defined)[0]) : pointer;
}

const Expr* AffineAnalysis::unclamped(const Expr* count) const {
  const Expr* clamp = definition(count);
  if (clamp->op != Op::Maximum && clamp->op != Op::Conditional) return count;
  const Expr* first = clamp->operands.end()[-2];
  const Expr* second = clamp->operands.back();
  if (first->isConstant(0)) return unclamped(second);
  return second->isConstant(0) ? unclamped(first) : count;
}

std::optional<Affine> AffineAnalysis::countOf(const Variable* counter) {
  const Expr* count = counts_.lookup(counter);
  if (count == nullptr) return std::nullopt;
  if (std::optional<Affine> form = analyze(count)) return form;
  return analyze(unclamped(count));
}

std::optional<Bounds> AffineAnalysis::boundsOfCount(const Variable* counter) {
  if (!countBounds_.contains(counter)) {
    const std::optional<Affine> count = countOf(counter);
    std::optional<Bounds> found = count ? bounds(*count) : std::nullopt;
    if (found && countNodes(found->areValid, kMaxCountNodes) > kMaxCountNodes) found.reset();
    countBounds_[counter] = found;
  }
  return countBounds_.lookup(counter);
}

std::optional<Bounds> AffineAnalysis::bounds(const Affine& value) { return findBounds(*this, build_, value); }

std::optional<Bounds> AffineAnalysis::bounds(const Expr* expr) { return findBounds(*this, build_, expr); }

const Expr* AffineAnalysis::alwaysHolds(const Expr* condition, const Guards& guards) {
  return proveAlways(*this, build_, condition, guards);
}

bool AffineAnalysis::understands(const Expr* condition, int depth) {
  if (invariant(condition) != nullptr) return true;
  const Expr& test = *definition(condition);
  if (test.op >= Op::Equal && test.op <= Op::InRange) return analyze(test[0]) && analyze(test[1]);
  const bool combines =
      test.op == Op::And || test.op == Op::Or || test.op == Op::Not || test.op == Op::Conditional;
  return combines && depth < kMaxConditionDepth &&
         llvm::all_of(test.operands, [&](const Expr* part) { return understands(part, depth + 1); });
}

}  // namespace toyc::lower
