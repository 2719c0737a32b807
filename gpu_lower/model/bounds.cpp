#include "gpu_lower/model/bounds.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/loop_ranges.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/model/value_ranges.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// An offset under 2^60, a constant under 2^56 and at most 15 terms under 2^56 have a sum under 2^61.
constexpr int64_t kOffsetLimit = int64_t{1} << 60;
constexpr int64_t kTermLimit = int64_t{1} << 56;
constexpr size_t kMaxTerms = 15;
/// How far a value that is not affine is followed, how large its bounds may get, and how deep a condition.
constexpr int kMaxOperators = 40;
constexpr size_t kMaxBoundNodes = 200;
constexpr int kMaxDepth = 6;
/// A table may well have an element for each of so many values.
constexpr uint64_t kFewValues = 256;

/// Makes tests, where null stands for one that cannot be made.
class Tests {
 public:
  explicit Tests(Builder& build) : build_(build) {}

  const Expr* all(std::initializer_list<const Expr*> tests) {
    if (llvm::is_contained(tests, nullptr)) return nullptr;
    Exprs conjuncts;
    for (const Expr* test : tests) {
      for (const Expr* part : conjunctsOf(test)) {
        if (llvm::none_of(conjuncts, [&](const Expr* other) { return equal(part, other); }))
          conjuncts.push_back(part);
      }
    }
    const Expr* result = build_.boolean(true);
    for (const Expr* test : conjuncts) result = build_.binary(Op::And, result, test);
    return result;
  }

  const Expr* either(const Expr* left, const Expr* right) {
    if (left == nullptr || right == nullptr) return left != nullptr ? left : right;
    return build_.binary(Op::Or, left, right);
  }

  const Expr* atMost(const Expr* left, const Expr* right) {
    return left != nullptr && right != nullptr ? build_.binary(Op::LessEqual, left, right) : nullptr;
  }

  const Expr* isUnder(const Expr* value, int64_t magnitude) {
    return build_.binary(Op::InRange, build_.add(value, build_.constant(magnitude)),
                         build_.constant(2 * magnitude));
  }

 private:
  Builder& build_;
};

/// Finds Bounds, in which an end that is not known is null.
class Limiter {
 public:
  Limiter(AffineAnalysis& analysis, Builder& build) : analysis_(analysis), build_(build), tests_(build) {}

  Bounds of(const Affine& value) {
    const Bounds whole = box(value);
    if (whole.least == nullptr) return whole;
    const Bounds low = box(extreme(value, false));
    const Bounds high = box(extreme(value, true));
    return {low.least, high.greatest, tests_.all({whole.areValid, low.areValid, high.areValid})};
  }

  Bounds of(const Expr* expr) {
    int operators = kMaxOperators;
    return of(expr, operators);
  }

  static bool isComplete(const Bounds& bounds) {
    return bounds.least != nullptr && bounds.greatest != nullptr;
  }

 private:
  static bool isTooLarge(const Expr* end) {
    return end != nullptr && countNodes(end, kMaxBoundNodes) > kMaxBoundNodes;
  }

  Bounds of(const Expr* expr, int& operators) {
    if (expr->type->is(TypeKind::Bool)) return between(0, 1);
    if (!expr->type->is(TypeKind::Int)) return unknown();
    const std::optional<Affine> form = analysis_.analyze(expr);
    Bounds result = form ? of(*form) : unknown();
    if (!isComplete(result) && operators-- > 0) {
      const Expr* defined = analysis_.definition(expr);
      result = ofLoopIndex(defined, operators);
      if (!isComplete(result) && !form) result = follow(defined, operators);
    }
    if (!form && (isTooLarge(result.least) || isTooLarge(result.greatest))) result = unknown();
    if (!form && !isComplete(result)) {
      const llvm::ConstantRange values = valuesOf(analysis_, expr);
      if (!values.isEmptySet() && !values.isSignWrappedSet() && !values.isSizeLargerThan(kFewValues) &&
          values.getMinSignedBits() <= 32)
        return between(values.getSignedMin().getSExtValue(), values.getSignedMax().getSExtValue());
    }
    if (form ? expr->type->isSigned : expr->type == build_.types.integer()) return result;
    if (!isComplete(result)) return unknown();
    result.areValid = fits(result, expr->type);
    return result;
  }

  /// The index of a loop lies between its range's ends, whether or not those are affine.
  Bounds ofLoopIndex(const Expr* expr, int& operators) {
    if (expr->op != Op::Add || expr->type != build_.types.integer()) return unknown();
    if (analysis_.invariant((*expr)[1]) != nullptr) {
      const Bounds index = ofLoopIndex(analysis_.definition((*expr)[0]), operators);
      return isComplete(index) ? arithmetic(expr, index, of((*expr)[1], operators)) : index;
    }
    const std::optional<Affine> steps = analysis_.analyze((*expr)[1]);
    if (!steps || steps->terms.size() != 1 || !steps->offset.isZero() || !steps->narrowings.empty())
      return unknown();
    const std::optional<RangeEnd> end = findRangeEnd(analysis_, (*expr)[0], steps->terms[0]);
    if (!end) return unknown();
    const Bounds low = of((*expr)[0], operators);
    const Bounds high = of(end->bound, operators);
    if (!isComplete(low) || !isComplete(high)) return unknown();
    return {low.least, build_.add(high.greatest, build_.constant(end->shift)),
            tests_.all({low.areValid, high.areValid})};
  }

  Bounds unknown() { return {nullptr, nullptr, build_.boolean(true)}; }

  Bounds between(int64_t least, int64_t greatest) {
    return {build_.constant(least), build_.constant(greatest), build_.boolean(true)};
  }

  const Expr* fits(const Bounds& bounds, const Type* type) {
    const int64_t limit = int64_t{1} << std::min(type->bits - (type->isSigned ? 1 : 0), 62U);
    return tests_.all({bounds.areValid,
                       tests_.atMost(build_.constant(type->isSigned ? -limit : 0), bounds.least),
                       tests_.atMost(bounds.greatest, build_.constant(limit - 1))});
  }

  /// Lets each counter range up to its greatest count, whatever the others are.
  Bounds box(const Affine& value) {
    if (value.terms.size() > kMaxTerms) return unknown();
    const Expr* zero = build_.constant(0);
    const Expr* offset = value.offset.toExpr(build_);
    // Offsets that differ by a small constant, as in a stencil, share their test.
    const int64_t shift = value.offset.constantTerm();
    const Polynomial tested = -kTermLimit < shift && shift < kTermLimit ? value.offset - shift : value.offset;
    Bounds result = {offset, offset, tests_.isUnder(tested.toExpr(build_), kOffsetLimit)};
    for (const Affine::Term& term : value.terms) {
      const std::optional<Bounds> known = analysis_.boundsOfCount(term.counter);
      if (!known) return unknown();
      const Bounds& counts = *known;
      const Expr* last = build_.binary(Op::Maximum, build_.add(counts.greatest, build_.constant(-1)), zero);
      const Expr* coefficient = term.coefficient.toExpr(build_);
      const Expr* reach = build_.multiply(last, coefficient);
      const Expr* descends = build_.binary(Op::Less, coefficient, zero);
      result = {build_.add(result.least, build_.conditional(descends, reach, zero)),
                build_.add(result.greatest, build_.conditional(descends, zero, reach)),
                tests_.all({result.areValid, counts.areValid, isSmallProduct(last, coefficient)})};
    }
    for (const Affine::Narrowing& narrowing : value.narrowings) {
      const Bounds narrow = of(narrowing.value);
      if (!isComplete(narrow)) return unknown();
      result.areValid = tests_.all({result.areValid, fits(narrow, narrowing.type)});
    }
    return result;
  }

  const Expr* isSmallProduct(const Expr* left, const Expr* right) {
    if (right->isConstant(1) || right->isConstant(-1)) return tests_.isUnder(left, kTermLimit);
    const Type* real = build_.types.real();
    const Expr* product = build_.multiply(build_.convert(left, real), build_.convert(right, real));
    return build_.binary(Op::Less, build_.unary(Op::Absolute, product), build_.constant(kTermLimit, real));
  }

  /// Puts each counter whose count depends on other counters at the end that makes the value extreme.
  Affine extreme(const Affine& value, bool greatest) {
    for (const Affine::Term& term : llvm::reverse(value.terms)) {
      const std::optional<Affine> count = analysis_.countOf(term.counter);
      const std::optional<int64_t> factor = term.coefficient.constant();
      if (!count || count->isInvariant() || !factor) continue;
      Affine rest = value - Affine{.offset = 0, .terms = {term}, .narrowings = {}};
      if ((*factor > 0) == greatest) {
        rest = rest + *count * *factor;
        rest.offset = rest.offset - *factor;
      }
      return extreme(rest, greatest);
    }
    return value;
  }

  /// Applies `op` if both ends are known. With `oneSuffices`, a lone end is the result.
  const Expr* join(Op op, const Expr* left, const Expr* right, bool oneSuffices = false) {
    if (left != nullptr && right != nullptr) return build_.binary(op, left, right);
    if (!oneSuffices) return nullptr;
    return left != nullptr ? left : right;
  }

  const Expr* isNatural(const Bounds& bounds) {
    return tests_.all({bounds.areValid, tests_.atMost(build_.constant(0), bounds.least)});
  }

  Bounds follow(const Expr* expr, int& operators) {
    if (expr->op == Op::Convert) {
      const Bounds inner = of((*expr)[0], operators);
      return isComplete(inner) ? inner : unknown();
    }
    if (expr->op == Op::Absolute) {
      const Bounds inner = of((*expr)[0], operators);
      if (!isComplete(inner)) return unknown();
      return {build_.constant(0),
              build_.binary(Op::Maximum, build_.unary(Op::Negate, inner.least), inner.greatest),
              inner.areValid};
    }
    if (expr->isPlace() || expr->operands.size() < 2) return unknown();
    if (expr->op == Op::Minimum && (*expr)[1]->isConstant() && (*expr)[1]->integer > 4 * kOffsetLimit)
      return of((*expr)[0], operators);
    const Bounds left = of(expr->operands.end()[-2], operators);
    const Bounds right = of(expr->operands.back(), operators);
    const Expr* valid = tests_.all({left.areValid, right.areValid});
    switch (expr->op) {
      case Op::Minimum:
      case Op::Maximum:
        return {join(expr->op, left.least, right.least, expr->op == Op::Maximum),
                join(expr->op, left.greatest, right.greatest, expr->op == Op::Minimum), valid};
      case Op::Conditional:
        return {join(Op::Minimum, left.least, right.least), join(Op::Maximum, left.greatest, right.greatest),
                valid};
      case Op::And: {
        const Bounds& mask = isComplete(right) ? right : left;
        return isComplete(mask) ? Bounds{build_.constant(0), mask.greatest, isNatural(mask)} : unknown();
      }
      case Op::Remainder:
        if (!isComplete(right) || (expr->type->isSigned && left.least == nullptr)) return unknown();
        return {build_.constant(0), build_.add(right.greatest, build_.constant(-1)),
                tests_.all({isNatural(right), expr->type->isSigned ? isNatural(left) : right.areValid})};
      default:
        return isComplete(left) && isComplete(right) ? arithmetic(expr, left, right) : unknown();
    }
  }

  Bounds arithmetic(const Expr* expr, const Bounds& left, const Bounds& right) {
    const Op op = expr->op;
    const Expr* valid = tests_.all({left.areValid, right.areValid});
    const Expr* natural = tests_.all({isNatural(left), isNatural(right)});
    const Expr* one = build_.constant(1);
    Bounds result;
    if (op == Op::Add) {
      result = {build_.add(left.least, right.least), build_.add(left.greatest, right.greatest), valid};
    } else if (const Expr* rest = analysis_.definition((*expr)[1]);
               op == Op::Subtract && rest->op == Op::Remainder && equal((*rest)[0], (*expr)[0])) {
      result = {build_.constant(0), left.greatest, natural};
    } else if (op == Op::Subtract) {
      result = {build_.subtract(left.least, right.greatest), build_.subtract(left.greatest, right.least),
                valid};
    } else if (op == Op::Multiply && equal((*expr)[0], (*expr)[1])) {
      const Expr* most = build_.binary(Op::Maximum, build_.unary(Op::Negate, left.least), left.greatest);
      result = {build_.constant(0), build_.multiply(most, most),
                tests_.all({valid, isSmallProduct(most, most)})};
    } else if (op == Op::Multiply) {
      result = {build_.multiply(left.least, right.least), build_.multiply(left.greatest, right.greatest),
                tests_.all({natural, isSmallProduct(left.greatest, right.greatest)})};
    } else if (op == Op::Divide) {
      result = {build_.binary(op, left.least, build_.binary(Op::Maximum, right.greatest, one)),
                build_.binary(op, left.greatest, build_.binary(Op::Maximum, right.least, one)), natural};
    } else if (op == Op::ShiftRight && (*expr)[1]->isConstant()) {
      const Expr* amount = build_.constant((*expr)[1]->integer & (expr->type->bits - 1));
      result = {build_.binary(op, left.least, amount), build_.binary(op, left.greatest, amount), valid};
    } else {
      return unknown();
    }
    result.areValid = tests_.all({result.areValid, tests_.isUnder(result.least, kOffsetLimit),
                                  tests_.isUnder(result.greatest, kOffsetLimit)});
    return result;
  }

  AffineAnalysis& analysis_;
  Builder& build_;
  Tests tests_;
};

/// `low + gap <= high`.
struct Inequality {
  const Expr* low = nullptr;
  const Expr* high = nullptr;
  int64_t gap = 0;
};

/// A condition with a given outcome, as comparisons and smaller conditions of which all hold, or one does.
struct Cases {
  bool needsAll = true;
  std::vector<Inequality> inequalities;
  Guards parts;
};

class Prover {
 public:
  Prover(AffineAnalysis& analysis, Builder& build, const Guards& guards)
      : analysis_(analysis), build_(build), tests_(build), limiter_(analysis, build) {
    for (const auto& [condition, outcome] : guards) assume(condition, outcome, 0);
  }

  const Expr* prove(const Expr* condition, bool outcome, int depth) {
    if (const Expr* value = analysis_.invariant(condition))
      return outcome ? value : build_.unary(Op::Not, value);
    if (depth > kMaxDepth) return nullptr;
    const Cases cases = split(condition, outcome);
    Exprs proofs;
    for (const Inequality& inequality : cases.inequalities) proofs.push_back(prove(inequality));
    // Of two alternatives, the second has to hold only where the first does not.
    const size_t facts = facts_.size();
    for (const auto& [part, value] : cases.parts) {
      proofs.push_back(prove(part, value, depth + 1));
      if (!cases.needsAll && proofs.size() < cases.parts.size()) assume(part, !value, depth + 1);
    }
    facts_.erase(facts_.begin() + static_cast<ptrdiff_t>(facts), facts_.end());
    if (proofs.empty()) return nullptr;
    const Expr* test = proofs.front();
    for (const Expr* proof : llvm::drop_begin(proofs))
      test = cases.needsAll ? tests_.all({test, proof}) : tests_.either(test, proof);
    return test;
  }

 private:
  /// A form that is never negative where the guards hold, if `isExact` does.
  struct Slack {
    Affine value;
    const Expr* isExact = nullptr;
  };

  Cases split(const Expr* condition, bool outcome) {
    const Expr& test = *analysis_.definition(condition);
    if (test.op == Op::Not) return {true, {}, {{test[0], !outcome}}};
    if (test.op == Op::And || test.op == Op::Or)
      return {(test.op == Op::And) == outcome, {}, {{test[0], outcome}, {test[1], outcome}}};
    if (test.op == Op::Conditional && test[2]->isConstant(0))
      return {outcome, {}, {{test[0], outcome}, {test[1], outcome}}};
    if (test.op == Op::Conditional && test[1]->isConstant(1))
      return {!outcome, {}, {{test[0], outcome}, {test[2], outcome}}};
    if (test.op < Op::Equal || test.op > Op::InRange || !test[0]->type->is(TypeKind::Int)) return {};
    const auto ordered = [&](const Expr* low, const Expr* high, int64_t gap) {
      return outcome ? Inequality{low, high, gap} : Inequality{high, low, 1 - gap};
    };
    if (test.op == Op::InRange)
      return {outcome, {ordered(build_.constant(0), test[0], 0), ordered(test[0], test[1], 1)}, {}};
    if (test.op == Op::Less || test.op == Op::LessEqual)
      return {true, {ordered(test[0], test[1], test.op == Op::Less ? 1 : 0)}, {}};
    const int64_t gap = (test.op == Op::Equal) == outcome ? 0 : 1;
    return {gap == 0, {{test[0], test[1], gap}, {test[1], test[0], gap}}, {}};
  }

  void assume(const Expr* condition, bool outcome, int depth) {
    if (depth > kMaxDepth) return;
    const Cases cases = split(condition, outcome);
    if (!cases.needsAll) return assumeNotAtEnd(cases);
    for (const auto& [part, value] : cases.parts) assume(part, value, depth + 1);
    for (const Inequality& inequality : cases.inequalities) {
      if (std::optional<Slack> known = slack(inequality)) facts_.push_back(std::move(*known));
    }
  }

  /// `a != b` gives `a < b` wherever `a <= b` holds anyway, as in a test for a grid's border.
  void assumeNotAtEnd(const Cases& cases) {
    if (cases.inequalities.size() != 2 || cases.inequalities[0].low != cases.inequalities[1].high ||
        cases.inequalities[0].gap != 1 || cases.inequalities[1].gap != 1)
      return;
    for (const Inequality& inequality : cases.inequalities) {
      std::optional<Slack> known = slack(inequality);
      if (!known) continue;
      known->isExact = tests_.all({known->isExact, isAtLeast(known->value, -1)});
      if (known->isExact != nullptr) facts_.push_back(std::move(*known));
    }
  }

  std::optional<Slack> slack(const Inequality& inequality) {
    const std::optional<Affine> low = analysis_.analyze(inequality.low);
    const std::optional<Affine> high = analysis_.analyze(inequality.high);
    if (!low || !high) return std::nullopt;
    const Bounds lows = limiter_.of(inequality.low);
    const Bounds highs = limiter_.of(inequality.high);
    if (!Limiter::isComplete(lows) || !Limiter::isComplete(highs)) return std::nullopt;
    Slack result = {*high - *low, tests_.all({lows.areValid, highs.areValid})};
    result.value.offset = result.value.offset - inequality.gap;
    result.value.narrowings.clear();
    return result;
  }

  const Expr* isAtLeast(const Affine& value, int64_t least) {
    const Bounds bounds = limiter_.of(value);
    return tests_.all({bounds.areValid, tests_.atMost(build_.constant(least), bounds.least)});
  }

  const Expr* prove(const Inequality& inequality) {
    const std::optional<Slack> goal = slack(inequality);
    if (!goal) {
      if (const Expr* test = proveByCases(inequality)) return test;
      const Bounds low = limiter_.of(inequality.low);
      const Bounds high = limiter_.of(inequality.high);
      return tests_.all(
          {low.areValid, high.areValid,
           tests_.atMost(
               low.greatest != nullptr ? build_.add(low.greatest, build_.constant(inequality.gap)) : nullptr,
               high.least)});
    }
    if (const Expr* test = proveBelowInvariant(inequality, goal->value)) return test;
    const Expr* test = isAtLeast(goal->value, 0);
    for (const Slack& fact : facts_) {
      const Affine surplus = goal->value - fact.value;
      if (surplus.terms.size() < goal->value.terms.size())
        test = tests_.either(test, tests_.all({fact.isExact, isAtLeast(surplus, 0)}));
    }
    return tests_.all({goal->isExact, tests_.either(test, proveByMultiples(goal->value))});
  }

  /// Where nothing cancels in the difference, comparing the two sides spares the tests that it is exact.
  const Expr* proveBelowInvariant(const Inequality& inequality, const Affine& difference) {
    const std::optional<Affine> low = analysis_.analyze(inequality.low);
    const std::optional<Affine> high = analysis_.analyze(inequality.high);
    const auto atoms = [](const Affine& value) {
      return (value.offset - value.offset.constantTerm()).terms().size();
    };
    if (!facts_.empty() || !low || !high || inequality.high->type != build_.types.integer() ||
        !high->terms.empty() || !high->narrowings.empty() || atoms(*high) == 0 ||
        atoms(difference) != atoms(*low) + atoms(*high))
      return nullptr;
    const Bounds lows = limiter_.of(inequality.low);
    return tests_.all(
        {lows.areValid, tests_.atMost(build_.add(lows.greatest, build_.constant(inequality.gap)),
                                      high->offset.toExpr(build_))});
  }

  const Expr* proveByCases(const Inequality& inequality) {
    for (const Expr* Inequality::* side : {&Inequality::low, &Inequality::high}) {
      const std::optional<AffineChoice> found = findAffineChoice(analysis_, inequality.*side);
      if (!found) continue;
      const Expr* choice = found->choice;
      const Expr* shift = found->shift;
      const auto proveFor = [&](bool outcome) {
        Prover within = *this;
        within.assume((*choice)[0], outcome, 0);
        Inequality part = inequality;
        const Expr* chosen = (*choice)[outcome ? 1 : 2];
        part.*side = shift != nullptr ? build_.binary(shift->op, chosen, (*shift)[1]) : chosen;
        return within.prove(part);
      };
      return tests_.all({proveFor(true), proveFor(false)});
    }
    return nullptr;
  }

  /// In a flattened grid, `row > 0` keeps `row * n + column - n` from being negative.
  const Expr* proveByMultiples(Affine surplus) {
    constexpr int64_t kLargestFactor = int64_t{1} << 30;
    const Expr* holds = build_.boolean(true);
    size_t used = 0;
    bool isScaled = false;
    for (const Slack& fact : facts_) {
      const std::optional<int64_t> sign =
          fact.value.terms.size() == 1 ? fact.value.terms[0].coefficient.constant() : std::nullopt;
      if (sign != 1 && sign != -1) continue;
      const Polynomial factor = surplus.coefficient(fact.value.terms[0].counter) * *sign;
      const Bounds slack = limiter_.of(fact.value);
      if (factor.isZero() || factor.terms()[0].factor < 0 || !Limiter::isComplete(slack)) continue;
      holds =
          tests_.all({holds, fact.isExact, slack.areValid,
                      tests_.atMost(slack.greatest, build_.constant(kLargestFactor)),
                      build_.binary(Op::InRange, factor.toExpr(build_), build_.constant(kLargestFactor))});
      surplus = surplus - fact.value * factor;
      isScaled |= !(factor == 1);
      ++used;
    }
    return isScaled || used > 1 ? tests_.all({holds, isAtLeast(surplus, 0)}) : nullptr;
  }

  AffineAnalysis& analysis_;
  Builder& build_;
  Tests tests_;
  Limiter limiter_;
  std::vector<Slack> facts_;
};

std::optional<Bounds> ifComplete(const Bounds& bounds) {
  return Limiter::isComplete(bounds) ? std::optional(bounds) : std::nullopt;
}

}  // namespace

std::optional<Bounds> findBounds(AffineAnalysis& analysis, Builder& build, const Affine& value) {
  return ifComplete(Limiter(analysis, build).of(value));
}

std::optional<Bounds> findBounds(AffineAnalysis& analysis, Builder& build, const Expr* expr) {
  return ifComplete(Limiter(analysis, build).of(expr));
}

std::optional<AffineChoice> findAffineChoice(AffineAnalysis& analysis, const Expr* expr) {
  const Expr* value = analysis.definition(expr);
  const bool isShifted =
      (value->op == Op::Add || value->op == Op::Subtract) && analysis.invariant((*value)[1]) != nullptr;
  const Expr* choice = isShifted ? analysis.definition((*value)[0]) : value;
  if (choice->op != Op::Conditional || analysis.invariant(choice) != nullptr ||
      !analysis.analyze((*choice)[1]) || !analysis.analyze((*choice)[2]) ||
      !analysis.understands((*choice)[0]))
    return std::nullopt;
  return AffineChoice{choice, isShifted ? value : nullptr};
}

const Expr* proveAlways(AffineAnalysis& analysis, Builder& build, const Expr* condition,
                        const Guards& guards) {
  const Expr* test = Prover(analysis, build, guards).prove(condition, true, 0);
  return test != nullptr && !test->isConstant(0) ? test : nullptr;
}

}  // namespace toyc::lower
