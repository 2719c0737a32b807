#include "gpu_lower/cpu/hoist_checks.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/scalar/affine.h"
#include "gpu_lower/scalar/inline.h"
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

/// Output and calls into the runtime take far longer than checks do.
bool isWorthVersioning(const Stmt& loop) {
  if (loop.kind != StmtKind::For || isShortLoop(loop)) return false;
  bool hasCheck = false;
  bool isSlow = false;
  forEachStmt(loop.blocks[0], [&](const Stmt& stmt) {
    hasCheck |= stmt.kind == StmtKind::Check;
    isSlow |= (stmt.kind == StmtKind::For && !isShortLoop(stmt)) || stmt.kind == StmtKind::Loop ||
              (stmt.kind == StmtKind::Call && stmt.function->isExtern && !stmt.function->isPure);
  });
  return hasCheck && !isSlow && countStatements(loop.blocks[0]) <= kMostStatements;
}

/// Returns the If that chooses between the versions, or null.
Stmt* version(Program& program, Stmt& original) {
  Substitution renamed;
  Block fast = clone(program, {&original}, renamed);
  AffineAnalysis affine(program, *fast[0]);
  Exprs tests;
  llvm::DenseSet<const Stmt*> proved;
  forEachStmt(fast, [&](const Stmt& stmt) {
    const Expr* test = stmt.kind == StmtKind::Check ? affine.alwaysPasses(stmt) : nullptr;
    if (test == nullptr || test->isConstant(0)) return;
    proved.insert(&stmt);
    if (llvm::none_of(tests, [&](const Expr* other) { return equal(test, other); })) tests.push_back(test);
  });
  if (proved.empty()) return nullptr;
  forEachBlock(fast, [&](Block& block) {
    std::erase_if(block, [&](const Stmt* stmt) { return proved.contains(stmt); });
  });
  Builder build(program);
  build.span = original.span;
  const Expr* all = build.boolean(true);
  for (const Expr* test : tests) all = build.binary(Op::And, all, test);
  return program.make(Stmt{.kind = StmtKind::If,
                           .span = original.span,
                           .operands = {all},
                           .blocks = {std::move(fast), {&original}}});
}

}  // namespace

size_t hoistChecks(Program& program) {
  size_t changed = 0;
  for (Function* function : program.functions) {
    if (function->isKernel) continue;
    forEachBlock(function->body, [&](Block& block) {
      for (Stmt*& stmt : block) {
        Stmt* choice = isWorthVersioning(*stmt) ? version(program, *stmt) : nullptr;
        if (choice == nullptr) continue;
        stmt = choice;
        ++changed;
      }
    });
  }
  return changed;
}

}  // namespace toyc::lower
