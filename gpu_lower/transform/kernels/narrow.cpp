#include "gpu_lower/transform/kernels/narrow.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/ConstantRange.h>

#include "gpu_lower/model/positions.h"
#include "gpu_lower/model/traits.h"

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
    if (value->op == Op::Convert && (*value)[0]->type == build_.types.integer(32))
      return build_.boolean(true);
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
    return (expr->op == Op::Divide || expr->op == Op::Remainder) && isWide(expr) &&
           (*expr)[1]->isConstant() && (*expr)[1]->integer > 0 && (*expr)[1]->integer <= kInt32Max;
  }

  const Expr* visit(const Expr* expr) {
    if (expr->operands.empty()) return expr;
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

  /// What the types of its parts allow an int(64) to be.
  llvm::ConstantRange valuesOf(const Expr* expr, int level) const {
    constexpr unsigned kBits = 64;
    if (expr->isConstant()) return {llvm::APInt(kBits, expr->integer, true)};
    const Expr* defined = level > kMostLevels ? expr : analysis_.definition(expr);
    const auto part = [&](size_t index) { return valuesOf((*defined)[index], level + 1); };
    if (defined->op == Op::Add) return part(0).add(part(1));
    if (defined->op == Op::Subtract) return part(0).sub(part(1));
    if (defined->op == Op::Maximum) return part(0).smax(part(1));
    if (defined->op == Op::Minimum) return part(0).smin(part(1));
    const Type* source = defined->op == Op::Convert ? (*defined)[0]->type : nullptr;
    if (source == nullptr || !source->is(TypeKind::Int) || source->bits == kBits)
      return llvm::ConstantRange::getFull(kBits);
    const auto all = llvm::ConstantRange::getFull(source->bits);
    return source->isSigned ? all.signExtend(kBits) : all.zeroExtend(kBits);
  }

  void narrowCounter(Stmt& loop) {
    if (!isWide(loop.operands[0])) return;
    if (const Expr* count = draft_.atLaunch(analysis_, loop.operands[0])) {
      draft_.require((build_(count) >= -kNarrowCount) & (build_(count) <= kNarrowCount));
      loop.operands[0] = build_(count).narrow();
    } else if (hasNarrowIndex(loop) && valuesOf(loop.operands[0], 0).getActiveBits() <= 32) {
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
