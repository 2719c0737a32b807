#include "gpu_lower/transform/kernels/past_checks.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

class CheckRemover {
 public:
  CheckRemover(Draft& draft, Emitter& build, llvm::function_ref<bool(const BufferAccess&)> isAlwaysSafe)
      : draft_(draft), build_(build), isAlwaysSafe_(isAlwaysSafe), isSafe_(build.var(build.boolean(true))) {}

  Value visit(const Block& block) {
    for (Stmt* stmt : block) {
      for (const Expr*& operand : stmt->operands) {
        if (isAfterCheck_)
          operand = rewrite(build_.program, operand, [&](const Expr* expr) { return secure(expr); });
      }
      for (Block& inner : stmt->blocks) inner = build_.collect([&] { visit(inner); });
      if (stmt->kind == StmtKind::Check) {
        build_.assign(isSafe_, isSafe_ & stmt->operands[0]);
        isAfterCheck_ = true;
      } else {
        build_.block->push_back(stmt);
      }
    }
    return isSafe_;
  }

 private:
  const Expr* secure(const Expr* expr) {
    const BufferAccess access = draft_.resolve(expr);
    if (!access || isAlwaysSafe_(access)) return expr;
    const Buffer& buffer = *access.buffer;
    draft_.require(build_(buffer.begin) < buffer.end);
    return bufferElement(build_, buffer, isSafe_.select(access.offset, buffer.begin),
                         static_cast<unsigned>(expr->integer));
  }

  Draft& draft_;
  Emitter& build_;
  llvm::function_ref<bool(const BufferAccess&)> isAlwaysSafe_;
  Value isSafe_;
  bool isAfterCheck_ = false;
};

}  // namespace

bool canRunPastChecks(const Draft& draft, AffineAnalysis& analysis, const Block& block) {
  const auto isRangeTest = [&](const Expr* test) { return analysis.definition(test)->op == Op::InRange; };
  const auto isOtherFailure = [&](const Stmt& stmt) {
    return stmt.is(Intrinsic::BeginFailure) || stmt.kind == StmtKind::Return ||
           (stmt.kind == StmtKind::Check &&
            !llvm::all_of(conjunctsOf(analysis.definition(stmt.operands[0])), isRangeTest));
  };
  const auto isFragile = [&](const Expr* expr) {
    if (isLoad(expr)) return !draft.resolve(expr);
    const bool divides =
        (expr->op == Op::Divide || expr->op == Op::Remainder) && expr->type->is(TypeKind::Int);
    const bool selects = expr->op == Op::Element || expr->op == Op::Component || expr->op == Op::StringByte;
    return (divides && analysis.invariant((*expr)[1]) == nullptr) ||
           (selects && !llvm::all_of(llvm::drop_begin(expr->operands), isLiteral));
  };
  return onlyComputes(block) && !breaksOut(block) && !anyStmt(block, isOtherFailure) &&
         !anyExpr(block, isFragile);
}

Value runPastChecks(Draft& draft, Emitter& build, const Block& block,
                    llvm::function_ref<bool(const BufferAccess&)> isAlwaysSafe) {
  return CheckRemover(draft, build, isAlwaysSafe).visit(block);
}

}  // namespace toyc::lower
