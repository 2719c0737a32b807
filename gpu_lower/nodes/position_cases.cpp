#include "gpu_lower/nodes/position_cases.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <bit>
#include <functional>
#include <span>

#include "gpu_lower/model/footprint.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/wraps.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::lower {
namespace {

using namespace ir;
using toy::abi::UseDimension;

constexpr int kMostLevels = 8;
constexpr size_t kMostEstimates = 3;
/// Along each dimension of a table of offsets, which is read ahead of every run of the loop.
constexpr int64_t kLongestTable = 128;
constexpr int64_t kLargestDivisor = 64;
/// Hundreds of these can be multiplied by that and added without overflow.
constexpr int64_t kLargestMagnitude = int64_t{1} << 46;

Value areModest(Value least, Value greatest) {
  return (least > -kLargestMagnitude) & (least <= greatest) & (greatest < kLargestMagnitude);
}

/// Whether its value in a part may differ from that where the loop is described.
bool asksWhere(const Expr* expr) {
  return anyExpr(expr, [](const Expr* part) {
    return part->op == Op::ThreadIndex || part->op == Op::Here || part->op == Op::OnGpu;
  });
}

bool asksWhere(const Bounds& bounds) {
  return asksWhere(bounds.least) || asksWhere(bounds.greatest) || asksWhere(bounds.areValid);
}

}  // namespace

bool PositionCase::addsCounter() const { return axis != UseDimension::kNoAxis && divisor == 1; }

bool PositionCase::operator==(const PositionCase& other) const {
  return axis == other.axis && restVaries == other.restVaries && divisor == other.divisor &&
         equal(stride, other.stride) && equal(least, other.least) && equal(greatest, other.greatest);
}

PositionAnalysis::PositionAnalysis(Emitter& before, Stmt& parallel, AffineAnalysis& analysis,
                                   EffectAnalysis& effects)
    : build_(before),
      parallel_(parallel),
      analysis_(analysis),
      effects_(effects.of(&parallel)),
      anywhere_{UseDimension::kNoAxis, before.int64(0), before.int64(-UseDimension::kAnywhere),
                before.int64(UseDimension::kAnywhere), true} {}

std::vector<PositionCase> PositionAnalysis::casesOf(const Expr* position, size_t most) {
  std::vector<PositionCase> cases;
  for (const Estimate& each : estimate(position, false, 0)) cases.push_back(caseOf(each));
  // A quotient does not show which case it is of.
  const bool divides = llvm::any_of(cases, [](const PositionCase& each) { return each.divisor != 1; });
  return cases.empty() || cases.size() > (divides ? 1 : most) ? std::vector{anywhere_} : cases;
}

PositionAnalysis::Estimate PositionAnalysis::exactly(Affine form) {
  return {std::move(form), build_.int64(0), build_.int64(0), build_(build_.boolean(true))};
}

std::optional<Bounds> PositionAnalysis::boundsOf(const Estimate& estimate) {
  const std::optional<Bounds> bounds = analysis_.bounds(estimate.form);
  if (!bounds || estimate.divisor != 1 || asksWhere(*bounds)) return std::nullopt;
  const Value least = build_.let(estimate.least + bounds->least);
  const Value greatest = build_.let(estimate.greatest + bounds->greatest);
  return Bounds{least, greatest,
                build_.let(estimate.isValid & bounds->areValid & areModest(least, greatest))};
}

PositionAnalysis::Estimates PositionAnalysis::estimate(const Expr* expr, bool readsTables, int level) {
  if (std::optional<Affine> form = analysis_.analyze(expr)) return {exactly(*std::move(form))};
  if (level > kMostLevels || !expr->type->is(TypeKind::Int) || !expr->type->isSigned) return {};
  Estimates found = ofOperation(*analysis_.definition(expr), readsTables, level + 1);
  // A narrower integer must not wrap.
  for (Estimate& each : expr->type->bits < 64 ? std::span(found) : std::span<Estimate>()) {
    const int64_t limit = int64_t{1} << (expr->type->bits - 1);
    const std::optional<Bounds> bounds = boundsOf({each.form, each.least, each.greatest, each.isValid});
    if (!bounds) return {};
    each.isValid = (build_(bounds->least) >= -limit) & (build_(bounds->greatest) < limit) & bounds->areValid;
  }
  if (!found.empty() && found.size() <= kMostEstimates) return found;
  const std::optional<Bounds> bounds = analysis_.bounds(expr);
  if (!bounds || asksWhere(*bounds)) return {};
  const Value least = build_.let(bounds->least);
  const Value greatest = build_.let(bounds->greatest);
  return {{{}, least, greatest, build_.let(areModest(least, greatest) & bounds->areValid)}};
}

PositionAnalysis::Estimates PositionAnalysis::ofOperation(const Expr& operation, bool readsTables,
                                                          int level) {
  if (const Expr* remainder = findWrappedRemainder(build_, analysis_, &operation))
    return ofRemainder((*remainder)[0], (*remainder)[1], true, level);
  switch (operation.op) {
    case Op::Remainder:
      return ofRemainder(operation[0], operation[1], false, level);
    case Op::And: {
      const Expr* mask = analysis_.invariant(operation[1]);
      if (mask == nullptr) return {};
      const Value period = build_(mask).wide() + 1;
      return ofRemainder(operation[0], (period & mask).equals(0).select(period, build_.int64(0)), true,
                         level);
    }
    case Op::Add:
    case Op::Subtract:
      return ofSum(operation, readsTables, level);
    case Op::Conditional:
      return ofChoice(operation, level);
    case Op::Minimum:
    case Op::Maximum:
      return ofClamp(operation, level);
    case Op::Divide:
    case Op::ShiftRight:
      return ofQuotient(operation, level);
    case Op::Convert:
      if (operation[0]->type->is(TypeKind::Int) && !comesFromTable(&operation))
        return estimate(operation[0], readsTables, level);
      [[fallthrough]];
    default:
      return readsTables && comesFromTable(&operation) ? ofTableEntry(&operation) : Estimates();
  }
}

/// A table is worth reading only for an offset to something that moves with the loop.
PositionAnalysis::Estimates PositionAnalysis::ofSum(const Expr& sum, bool readsTables, int level) {
  std::array sides = {estimate(sum[0], readsTables, level), estimate(sum[1], readsTables, level)};
  for (const size_t side : {0, 1}) {
    if (!readsTables && sides[side].empty() && !sides[1 - side].empty() &&
        !sides[1 - side][0].form.isInvariant())
      sides[side] = estimate(sum[side], true, level);
  }
  Estimates sums;
  for (const Estimate& left : sides[0]) {
    for (const Estimate& right : sides[1]) {
      // Only a whole number can be moved inside a quotient.
      if (right.divisor != 1 && (left.divisor != 1 || sum.op == Op::Subtract)) return {};
      const int64_t factor = sum.op == Op::Add ? left.divisor : -left.divisor;
      sums.push_back(
          {(left.form * right.divisor) + (right.form * factor),
           (left.least * right.divisor) + ((factor > 0 ? right.least : right.greatest) * factor),
           (left.greatest * right.divisor) + ((factor > 0 ? right.greatest : right.least) * factor),
           left.isValid & right.isValid, left.divisor * right.divisor});
    }
  }
  return sums;
}

PositionAnalysis::Estimates PositionAnalysis::ofChoice(const Expr& choice, int level) {
  const std::array sides = {estimate(choice[1], false, level), estimate(choice[2], false, level)};
  const auto moves = [](const Estimate& each) { return !each.form.isInvariant(); };
  if (sides[0].empty() || sides[1].empty() ||
      (llvm::none_of(sides[0], moves) && llvm::none_of(sides[1], moves)))
    return {};
  Estimates all;
  for (const size_t side : {0, 1}) {
    for (const Estimate& each : sides[side])
      all.push_back(moves(each) || each.divisor != 1
                        ? each
                        : followCondition(each, choice[0], side == 0).value_or(each));
  }
  return all;
}

/// In `if i == 0 then n - 1 else i - 1`, the first is also `i + n - 1`, which only one part has to be sent.
std::optional<PositionAnalysis::Estimate> PositionAnalysis::followCondition(const Estimate& fixed,
                                                                            const Expr* condition,
                                                                            bool holds) {
  const Expr& test = *analysis_.definition(condition);
  if (test.op == Op::Not) return followCondition(fixed, test[0], !holds);
  const bool isEquality = test.op == (holds ? Op::Equal : Op::NotEqual);
  if ((!isEquality && test.op != Op::Less && test.op != Op::LessEqual) || !test[0]->type->is(TypeKind::Int) ||
      !test[0]->type->isSigned)
    return std::nullopt;
  const std::optional<Affine> left = analysis_.analyze(test[0]);
  const std::optional<Affine> right = analysis_.analyze(test[1]);
  if (!left || !right || (*left - *right).terms.size() != 1) return std::nullopt;
  // The gap is 0 or more wherever this side is taken.
  Affine gap = holds ? *right - *left : *left - *right;
  if (!isEquality && (test.op == Op::Less) == holds) gap = gap - Affine{1};
  const std::optional<Bounds> bounds = boundsOf(exactly(gap));
  const std::optional<Bounds> operand = boundsOf(exactly(*left));
  if (!bounds || !operand) return std::nullopt;
  const Value widest = isEquality ? build_.int64(0) : build_(bounds->greatest).max(0);
  const Value isValid = fixed.isValid & bounds->areValid & operand->areValid;
  if (gap.terms[0].coefficient.constant().value_or(1) > 0)
    return Estimate{fixed.form + gap, fixed.least - widest, fixed.greatest, isValid};
  return Estimate{fixed.form - gap, fixed.least, fixed.greatest + widest, isValid};
}

/// The operand that moves, plus as much as the other can ever hold it back.
PositionAnalysis::Estimates PositionAnalysis::ofClamp(const Expr& clamp, int level) {
  const bool isFirstFixed = analysis_.invariant(clamp[0]) != nullptr;
  const Expr* fixed = analysis_.invariant(clamp[isFirstFixed ? 0 : 1]);
  if (fixed == nullptr || asksWhere(fixed)) return {};
  Estimates moving = estimate(clamp[isFirstFixed ? 1 : 0], false, level);
  const Value limit = build_.let(build_(fixed).wide());
  for (Estimate& each : moving) {
    const std::optional<Bounds> bounds = boundsOf(each);
    if (!bounds) return {};
    each.isValid = areModest(limit, limit) & bounds->areValid;
    if (clamp.op == Op::Maximum) each.greatest = each.greatest + (limit - bounds->least).max(0);
    if (clamp.op == Op::Minimum) each.least = each.least + (limit - bounds->greatest).min(0);
  }
  return moving;
}

/// The dividend less the multiple of the divisor for its lowest value, or for its highest, or one between if
/// it has offsets to both sides. If there are more, the last estimate is not valid.
PositionAnalysis::Estimates PositionAnalysis::ofRemainder(const Expr* dividend, const Expr* divisor,
                                                          bool roundsDown, int level) {
  const Expr* period = analysis_.invariant(divisor);
  const Estimates operand =
      period != nullptr && !asksWhere(period) ? estimate(dividend, false, level) : Estimates();
  const auto isNear = [](const Affine::Term& term) {
    return std::abs(term.coefficient.constant().value_or(0)) == 1;
  };
  if (operand.size() != 1 || operand[0].form.isInvariant() || !llvm::all_of(operand[0].form.terms, isNear))
    return {};
  const Estimate& value = operand[0];
  const std::optional<Bounds> bounds = boundsOf(value);
  if (!bounds) return {};
  const Value size = build_.let(build_(period).wide().max(1).min(kLargestMagnitude));
  const Value isValid = build_.let(size.equals(period) & bounds->areValid);
  const auto multipleFor = [&](const Expr* end) {
    const Value rest = build_.let(build_(end) % size);
    return build_.let(build_(end) - (roundsDown ? (rest < 0).select(rest + size, rest) : rest));
  };
  const Value low = multipleFor(bounds->least);
  const Value high = multipleFor(bounds->greatest);
  const auto less = [&](Value multiple, Value holds) {
    return Estimate{value.form, value.least - multiple, value.greatest - multiple, holds};
  };
  Estimates found = {less(low, isValid)};
  if (value.form.terms.size() > 1 || !equal(value.least, value.greatest))
    found.push_back(less((low + size).min(high), isValid));
  found.push_back(less(high, isValid & (high - low <= size * std::ssize(found))));
  return found;
}

PositionAnalysis::Estimates PositionAnalysis::ofQuotient(const Expr& quotient, int level) {
  const bool shifts = quotient.op == Op::ShiftRight;
  const int64_t given = quotient[1]->isConstant() ? quotient[1]->integer : 0;
  if (given < 1 || given > (shifts ? std::countr_zero(uint64_t{kLargestDivisor}) : kLargestDivisor))
    return {};
  Estimates dividends = estimate(quotient[0], false, level);
  for (Estimate& each : dividends) {
    const std::optional<Bounds> bounds = boundsOf(each);
    if (!bounds || each.form.isInvariant()) return {};
    each.divisor = shifts ? int64_t{1} << given : given;
    each.isValid = build_(bounds->areValid);
    // Division rounds a negative quotient up.
    if (!shifts)
      each.greatest =
          each.greatest + (build_(bounds->least) < 0).select(build_.int64(given - 1), build_.int64(0));
  }
  return dividends;
}

PositionAnalysis::Estimates PositionAnalysis::ofTableEntry(const Expr* entry) {
  const Value least = build_.var(build_.int64(INT64_MAX));
  const Value greatest = build_.var(build_.int64(INT64_MIN));
  const Value isComplete = build_.var(build_.boolean(true));
  forEachValue(entry, isComplete, [&](const Expr* value) {
    build_.assign(least, least.min(build_(value).wide()));
    build_.assign(greatest, greatest.max(build_(value).wide()));
  });
  return {{{}, build_.let(least), build_.let(greatest), build_.let(isComplete & areModest(least, greatest))}};
}

bool PositionAnalysis::comesFromTable(const Expr* expr) {
  if (const Expr* fixed = analysis_.invariant(expr)) return !asksWhere(fixed);
  const Expr& part = *analysis_.definition(expr);
  if (isHeapElement(&part)) {
    const Expr* array = analysis_.invariant(part[0]);
    return array != nullptr && testUnwritten(array) != nullptr;
  }
  const bool widens = part.op == Op::Convert && part[0]->type->is(TypeKind::Int);
  return (isPart(&part) || widens) && comesFromTable(part[0]);
}

/// A bool which implies that the loop leaves the array's elements as they are, or null.
const Expr* PositionAnalysis::testUnwritten(const Expr* array) {
  if (array->variable == nullptr || effects_.has(kCommunicates | kTasksOrLocales | kAtomics)) return nullptr;
  Exprs tests;
  for (const auto& [location, reads, writes] : effects_.uses) {
    if (!writes || !mayOverlap(location, elementsOf(array->variable))) continue;
    if (location.kind != LocationKind::Elements || location.root == nullptr || !location.path.empty() ||
        analysis_.invariant(build_.use(location.root)) == nullptr)
      return nullptr;
    tests.push_back(
        areDisjoint(build_, addressesOf(build_, array), addressesOf(build_, build_.use(location.root))));
  }
  return build_.all(tests);
}

/// Emits code that visits every value which the expression could have.
void PositionAnalysis::forEachValue(const Expr* expr, Value isComplete,
                                    llvm::function_ref<void(const Expr*)> visit) {
  if (const Expr* fixed = analysis_.invariant(expr)) return visit(build_.let(fixed));
  const Expr& part = *analysis_.definition(expr);
  if (isHeapElement(&part))
    build_.assign(isComplete, isComplete & testUnwritten(analysis_.invariant(part[0])));
  forEachValue(part[0], isComplete, [&](const Expr* whole) {
    Expr picked = part;
    picked.operands[0] = whole;
    const std::function<void(size_t)> pickFrom = [&](size_t operand) {
      if (operand == picked.operands.size()) return visit(build_.fold(picked));
      const Value count = part.op == Op::Element ? build_(build_.arraySize(whole, operand - 1))
                                                 : build_.int64(std::ssize(whole->type->fields));
      build_.assign(isComplete, isComplete & (count <= kLongestTable));
      build_.times(isComplete.select(count, build_.int64(0)), [&](Value position) {
        picked.operands[operand] = position;
        pickFrom(operand + 1);
      });
    };
    pickFrom(1);
  });
}

PositionCase PositionAnalysis::caseOf(const Estimate& estimate) {
  PositionCase result = anywhere_;
  Affine rest = estimate.form;
  for (const auto [axis, index] : llvm::enumerate(parallel_.loop->indices)) {
    const auto term =
        llvm::find_if(rest.terms, [own = index](const Affine::Term& each) { return each.counter == own; });
    if (term == rest.terms.end()) continue;
    result.axis = static_cast<int64_t>(axis);
    result.stride = term->coefficient.toExpr(build_);
    rest.terms.erase(term);
    break;
  }
  result.divisor = estimate.divisor;
  const bool hasSlack = estimate.divisor != 1 || !estimate.least->isConstant(0) ||
                        !estimate.greatest->isConstant(0) || !estimate.isValid->isConstant(1);
  result.restVaries = hasSlack || !rest.isInvariant() || !rest.narrowings.empty();
  if (!result.restVaries) {
    result.least = result.greatest = rest.offset.toExpr(build_);
  } else if (const std::optional<Bounds> bounds = analysis_.bounds(rest)) {
    const Value isValid = estimate.isValid & bounds->areValid;
    result.least = isValid.select(estimate.least + bounds->least, result.least);
    result.greatest = isValid.select(estimate.greatest + bounds->greatest, result.greatest);
  }
  return asksWhere(result.stride) || asksWhere(result.least) || asksWhere(result.greatest) ? anywhere_
                                                                                           : result;
}

}  // namespace toyc::lower
