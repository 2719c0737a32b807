#include "gpu_lower/model/repeated.h"

#include <llvm/ADT/SetVector.h>

#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

llvm::DenseSet<const Stmt*> findRepeatedLoops(const Program& program) {
  llvm::DenseSet<const Stmt*> loops;
  llvm::SetVector<const Function*> functions;
  const auto markRepeated = [&](const Block& block) {
    forEachStmt(block, [&](const Stmt& stmt) {
      if (stmt.kind == StmtKind::Parallel || stmt.kind == StmtKind::Call) loops.insert(&stmt);
      if (stmt.function == nullptr) return;
      functions.insert(stmt.function);
      // The runtime calls the parts.
      if (stmt.function->cpuSymbol != "toy_run_cut_loop") return;
      for (const Expr* operand : stmt.operands) {
        if (operand->function != nullptr) functions.insert(operand->function);
      }
    });
  };
  for (const Function* function : program.functions) {
    forEachStmt(function->body, [&](const Stmt& stmt) {
      if (stmt.kind == StmtKind::For || stmt.kind == StmtKind::Loop) markRepeated(stmt.blocks[0]);
    });
  }
  // NOLINTNEXTLINE(modernize-loop-convert): marking one function adds those that it calls
  for (size_t next = 0; next < functions.size(); ++next) markRepeated(functions[next]->body);
  return loops;
}

}  // namespace toyc::lower
