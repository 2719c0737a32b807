#include "gpu_lower/transform/regions/findings.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <map>

#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

void adoptBodies(Program& program, llvm::DenseMap<Function*, Block> bodies, const Block& fallbacks) {
  if (bodies.empty()) return;
  llvm::DenseSet<const Stmt*> rare;
  forEachStmt(fallbacks, [&](const Stmt& stmt) { rare.insert(&stmt); });
  llvm::DenseSet<const Stmt*> common;
  llvm::SetVector<Function*> reached;
  reached.insert(program.entry);
  for (size_t next = 0; next < reached.size(); ++next) {
    Function* function = reached[next];
    if (bodies.contains(function)) function->body = std::move(bodies[function]);
    forEachStmt(function->body, [&](const Stmt& stmt) {
      if (rare.contains(&stmt)) return;
      common.insert(&stmt);
      forEachCallee(stmt, [&](Function* callee) { reached.insert(callee); });
    });
    forEachExpr(function->body, [&](const Expr* expr) {
      if (expr->function != nullptr) reached.insert(expr->function);
    });
  }
  for (const Function* function : program.functions) {
    forEachStmt(function->body, [&](const Stmt& stmt) {
      if (stmt.loop != nullptr) stmt.loop->isFallback |= !common.contains(&stmt);
    });
  }
}

void attachRemarks(const Program& program, const Remarks& remarks) {
  const std::multimap<Span, std::string> bySpan(remarks.begin(), remarks.end());
  for (const Function* function : program.functions) {
    forEachStmt(function->body, [&](const Stmt& stmt) {
      if (stmt.loop == nullptr) return;
      for (const auto& [span, remark] : llvm::make_range(bySpan.equal_range(stmt.span)))
        stmt.loop->remarks.push_back(remark);
    });
  }
}

}  // namespace toyc::lower
