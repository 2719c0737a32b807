#include "gpu_lower/transform/kernels/narrow.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/positions.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/value_ranges.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Looking through constants can double an expression's size at each step.
constexpr int kMostLevels = 8;

class Narrower {
 public:
  explicit Narrower(Draft& draft)
      : draft_(draft),
        build_(draft.program(), draft.parallel.span),
        analysis_(draft.program(), draft.parallel) {}

  size_t run() {
    forEachStmt(draft_.body(), [&](Stmt& stmt) {
      if (stmt.kind == StmtKind::For && !anyStmt(stmt.blocks[0], isLoop)) findWalks(stmt);
    });
    forEachBlock(draft_.body(), [&](Block& block) {
      for (Stmt* stmt : block) {
        if (stmt->kind == StmtKind::For && !stmt->operands[0]->isConstant()) narrowCounter(*stmt);
        forEachOperand(*stmt, [&](const Expr*& operand) { operand = visit(operand); });
      }
    });
    return count_;
  }

 private:
  bool isWide(const Expr* expr) const { return expr->type == build_.types.integer(); }

  /// An address that only advances with an inner loop costs nothing in 64 bits, and in 32 it might wrap.
  void findWalks(Stmt& loop) {
    AffineAnalysis inLoop(draft_.program(), loop);
    forEachExpr(loop.blocks[0], [&](const Expr* expr) {
      if (const BufferAccess access = draft_.resolve(expr); access && inLoop.analyze(access.offset))
        walks_.insert(expr);
    });
  }

  /// The launch's test that a position fits; null if the value looks like something else.
  const Expr* fits(const Expr* value) {
    if (isAlwaysNarrow(analysis_, value)) return build_.boolean(true);
    const std::optional<Bounds> bounds =
        looksLikePosition(analysis_, value) ? analysis_.bounds(value) : std::nullopt;
    if (!bounds) return nullptr;
    const Expr* test = build_(bounds->areValid) & (build_(bounds->least) >= -kInt32Max) &
                       (build_(bounds->greatest) <= kInt32Max);
    return draft_.launch().isInvariant(test) && !test->isConstant(0) ? test : nullptr;
  }

  bool isNarrowable(const Expr* expr) {
    const bool compares = expr->op >= Op::Equal && expr->op <= Op::LessEqual;
    if ((!compares && expr->op != Op::Minimum && expr->op != Op::Maximum) || !isWide((*expr)[0]) ||
        analysis_.invariant(expr) != nullptr)
      return false;
    const Exprs tests = {fits((*expr)[0]), fits((*expr)[1])};
    if (llvm::is_contained(tests, nullptr)) return false;
    for (const Expr* test : tests) draft_.require(test);
    return true;
  }

  bool isSlowWhenWide(const Expr* expr) const {
    if (expr->op == Op::Convert) return isWide((*expr)[0]) && expr->type->is(TypeKind::Real);
    if (!isWide(expr)) return false;
    const bool divides = expr->op == Op::Divide || expr->op == Op::Remainder;
    return (divides || expr->op == Op::ShiftRight) && (*expr)[1]->isConstant() && (*expr)[1]->integer > 0 &&
           (*expr)[1]->integer <= (divides ? kInt32Max : 31);
  }

  /// A test of a position that comes from data, or from arithmetic that is not affine, in 32 bits; or null.
  const Expr* narrowRangeTest(const Expr* test) {
    const Expr* size =
        test->op == Op::InRange && isWide((*test)[0]) ? draft_.atLaunch(analysis_, (*test)[1]) : nullptr;
    if (size == nullptr || analysis_.analyze((*test)[0])) return nullptr;
    const Expr* index = (*test)[0];
    Value low = build_.int64(0);
    const Expr* shifted = analysis_.definition(index);
    if (shifted->op == Op::Add || shifted->op == Op::Subtract) {
      if (const Expr* shift = draft_.atLaunch(analysis_, (*shifted)[1])) {
        index = (*shifted)[0];
        low = shifted->op == Op::Add ? low - shift : build_(shift);
      }
    }
    const Expr* isNarrow = fits(index);
    if (isNarrow == nullptr) return nullptr;
    // With every index of the array an int(32), a difference that wraps is out of range either way.
    draft_.require(build_(isNarrow) & (low >= -kInt32Max) & (low <= kInt32Max) &
                   (build_(size) <= build_.int64(kInt32Max) - low.max(0)));
    return build_.binary(Op::InRange, lowHalf((*test)[0], 0), build_(size).narrow());
  }

  const Expr* visit(const Expr* expr) {
    if (expr->operands.empty()) return expr;
    if (const Expr* test = narrowRangeTest(expr)) {
      ++count_;
      return test;
    }
    if (isNarrowable(expr)) {
      ++count_;
      return build_.convert(build_.binary(expr->op, lowHalf((*expr)[0], 0), lowHalf((*expr)[1], 0)),
                            expr->type);
    }
    if (isSlowWhenWide(expr) && analysis_.invariant(expr) == nullptr) {
      if (const Expr* test = fits((*expr)[0])) {
        ++count_;
        draft_.require(test);
        const Value operand = lowHalf((*expr)[0], 0);
        return build_.convert(
            expr->op == Op::Convert ? operand : build_.binary(expr->op, operand, build_((*expr)[1]).narrow()),
            expr->type);
      }
    }
    if (const BufferAccess access = draft_.resolve(expr);
        access && !walks_.contains(expr) && !analysis_.analyze(access.offset) && isComputed(access.offset)) {
      ++count_;
      draft_.require((build_(access.buffer->begin) >= -kInt32Max) &
                     (build_(access.buffer->end) <= kInt32Max));
      return bufferElement(build_, *access.buffer, lowHalf(access.offset, 0).wide(),
                           static_cast<unsigned>(expr->integer));
    }
    Expr copy = *expr;
    for (const Expr*& operand : copy.operands) operand = visit(operand);
    return copy.operands == expr->operands ? expr : build_.fold(std::move(copy));
  }

  bool isComputed(const Expr* offset) const {
    return analysis_.definition(offset)->op == Op::Add || analysis_.definition(offset)->op == Op::Multiply;
  }

  /// The low half of a sum or a product depends only on those of its operands.
  Value lowHalf(const Expr* expr, int level) {
    const Expr* defined = analysis_.definition(expr);
    if (level > kMostLevels || !isTimeless(defined) || analysis_.invariant(expr) != nullptr) defined = expr;
    const bool isRing = defined->op == Op::Add || defined->op == Op::Subtract || defined->op == Op::Multiply;
    if (!isRing || analysis_.invariant(defined) != nullptr) return build_(visit(expr)).narrow();
    return build_(
        build_.binary(defined->op, lowHalf((*defined)[0], level + 1), lowHalf((*defined)[1], level + 1)));
  }

  /// Whether the loop begins by making an index of at most 32 bits, which a wide counter would only slow.
  static bool hasNarrowIndex(const Stmt& loop) {
    const Stmt* first = loop.blocks[0].empty() ? nullptr : loop.blocks[0].front();
    return first != nullptr && first->kind == StmtKind::Declare && !first->operands.empty() &&
           first->operands[0]->op == Op::Convert && first->variable->type->is(TypeKind::Int) &&
           first->variable->type->bits <= 32;
  }

  void narrowCounter(Stmt& loop) {
    if (!isWide(loop.operands[0])) return;
    if (const Expr* count = draft_.atLaunch(analysis_, loop.operands[0])) {
      draft_.require((build_(count) >= -kNarrowCount) & (build_(count) <= kNarrowCount));
      loop.operands[0] = build_(count).narrow();
    } else if (hasNarrowIndex(loop) && valuesOf(analysis_, loop.operands[0]).getActiveBits() <= 32) {
      loop.operands[0] = build_.convert(loop.operands[0], build_.types.integer(32, false));
    } else if (const Expr* test = fits(loop.operands[0])) {
      draft_.require(test);
      loop.operands[0] = build_(loop.operands[0]).narrow();
    } else {
      return;
    }
    Variable* counter = build_.program.makeVariable({}, loop.operands[0]->type, loop.span);
    counter->isConstant = true;
    loop.blocks[0] = build_.collect([&] {
      build_.declare(std::exchange(loop.variable, counter), build_(counter).wide());
      build_.append(loop.blocks[0]);
    });
    ++count_;
  }

  Draft& draft_;
  Emitter build_;
  AffineAnalysis analysis_;
  llvm::DenseSet<const Expr*> walks_;
  size_t count_ = 0;
};

}  // namespace

size_t narrowPositions(Draft& draft) { return Narrower(draft).run(); }

}  // namespace toyc::lower
