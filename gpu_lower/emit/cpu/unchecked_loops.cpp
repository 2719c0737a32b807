#include "gpu_lower/emit/cpu/unchecked_loops.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/emit/cpu/outline.h"
#include "gpu_lower/model/affine.h"
#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/scalar/inline.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// In a longer body the checks are a small part of the work, and a copy costs much compile time.
constexpr size_t kMostStatements = 300;
/// A shorter loop is unrolled, and its checks cost no more than the test would.
constexpr int64_t kFewestIterations = 8;

bool isShortLoop(const Stmt& stmt) {
  return stmt.kind == StmtKind::For && stmt.operands[0]->isConstant() &&
         stmt.operands[0]->integer < kFewestIterations;
}

/// Measures code with its calls inlined, and gives up on whatever takes far longer than checks do: a long
/// inner loop, output, or a call into the runtime. The report of a failure does not count.
class Census {
 public:
  bool isQuick(const Block& block) {
    for (const Stmt* stmt : block) {
      if (stmt->is(Intrinsic::BeginFailure)) break;
      if (++statements_ > kMostStatements || !isQuick(*stmt)) return false;
    }
    return true;
  }

  bool hasChecks() const { return hasChecks_; }
  bool counted(const Function* callee) const { return callees_.contains(callee); }

 private:
  bool isQuick(const Stmt& stmt) {
    hasChecks_ |= stmt.kind == StmtKind::Check;
    if (stmt.kind == StmtKind::Call) {
      callees_.insert(stmt.function);
      return stmt.function->isExtern ? stmt.function->isPure : isQuick(stmt.function->body);
    }
    if (stmt.kind == StmtKind::Loop || stmt.is(Intrinsic::Output) ||
        (stmt.kind == StmtKind::For && !isShortLoop(stmt)))
      return false;
    return llvm::all_of(stmt.blocks, [&](const Block& inner) { return isQuick(inner); });
  }

  size_t statements_ = 0;
  bool hasChecks_ = false;
  llvm::DenseSet<const Function*> callees_;
};

/// Reads, ahead of a loop, the fields of objects that it cannot change, so that the test can use them.
void readFieldsAhead(Builder& build, const Block& loop) {
  bool needsPlaces = false;
  forEachStmt(loop, [&](const Stmt& stmt) { needsPlaces |= isAtomic(stmt) || stmt.is(Intrinsic::Fence); });
  forEachExpr(loop, [&](const Expr* expr) { needsPlaces |= expr->op == Op::AddressOf; });
  if (needsPlaces) return;
  const Changes changes(loop);
  std::vector<std::pair<const Expr*, const Expr*>> copies;
  rewrite(build.program, loop, [&](const Expr* expr) {
    if (expr->op != Op::ObjectField || !isCopyable(expr->type) || !isSpeculable((*expr)[0]) ||
        !changes.preserves(expr))
      return expr;
    for (const auto& [field, copy] : copies) {
      if (equal(field, expr)) return copy;
    }
    const Expr* exists = build.binary(Op::NotEqual, (*expr)[0], build.zero((*expr)[0]->type));
    return copies.emplace_back(expr, build.snapshot(build.conditional(exists, expr, build.zero(expr->type))))
        .second;
  });
}

/// Returns a Scope that chooses between the versions, or null.
Stmt* version(Program& program, Stmt& original) {
  Census census;
  if (original.kind != StmtKind::For || isShortLoop(original) || !census.isQuick(original.blocks[0]) ||
      !census.hasChecks())
    return nullptr;
  Substitution renamed;
  Block fast = clone(program, {&original}, renamed);
  Block& body = fast[0]->blocks[0];
  if (inlineCalls(program, body, [&](const Stmt& call) { return census.counted(call.function); }))
    simplify(program, body);
  Block choice;
  Builder build(program, &choice);
  build.span = original.span;
  readFieldsAhead(build, fast);
  AffineAnalysis affine(program, *fast[0]);
  Assumptions assumptions(program, original.span);
  if (hoistChecks(build, body, affine, assumptions, Daring::Hopeful).count == 0) return nullptr;
  // The checked version seldom runs but to fail.
  original.unrolling = 1;
  build.branch(assumptions.emit(build), [&] { build.append(fast); }, [&] { build.append(Block{&original}); });
  return program.make(Stmt{.kind = StmtKind::Scope, .span = original.span, .blocks = {std::move(choice)}});
}

}  // namespace

size_t addUncheckedLoops(Program& program) {
  size_t changed = 0;
  for (Function* function : std::vector(program.functions)) {
    if (function->isKernel) continue;
    forEachBlock(function->body, [&](Block& block) {
      for (Stmt*& stmt : block) {
        Stmt* choice = version(program, *stmt);
        if (choice == nullptr) continue;
        stmt = choice;
        ++changed;
      }
    });
  }
  return changed;
}

}  // namespace toyc::lower
