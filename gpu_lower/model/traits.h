#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "ir/ir.h"

/// Small questions about statements, answered from their own text.
namespace toyc::lower {

bool isLoop(const ir::Stmt& stmt);
inline bool isParallel(const ir::Stmt* stmt) { return stmt->kind == ir::StmtKind::Parallel; }
bool holdsParallel(const ir::Block& block);
bool anyStmt(const ir::Block& block, llvm::function_ref<bool(const ir::Stmt&)> holds);
bool anyExpr(const ir::Expr* expr, llvm::function_ref<bool(const ir::Expr*)> holds);
bool anyExpr(const ir::Block& block, llvm::function_ref<bool(const ir::Expr*)> holds);

/// As `ir::forEachBlock`, but for the blocks inside Parallel statements.
void forEachHostBlock(ir::Block& block, llvm::function_ref<void(ir::Block&)> visit);

/// Visits the nodes of a tree that are outside the branches of any Conditional.
void forEachEvaluated(const ir::Expr* expr, llvm::function_ref<void(const ir::Expr*)> visit);

/// The operands of a bool's nested Ands, in order.
std::vector<const ir::Expr*> conjunctsOf(const ir::Expr* test);

/// Whether `expr` itself follows a pointer or a reference.
bool isLoad(const ir::Expr* expr);

/// Whether the block may end the thread with an error.
bool mayFail(const ir::Block& block);

/// Whether the block does nothing but compute, load, assign variables by name, branch and fail. It can then
/// be run twice, or out of order.
bool onlyComputes(const ir::Block& block);

/// Whether a Break in the block goes to a label outside it.
bool breaksOut(const ir::Block& block);

/// The variables from outside the block that it may change.
std::vector<ir::Variable*> assignedOutside(const ir::Block& block);

/// Whether the only such variables of a Parallel statement's body are those of its reductions.
bool assignsOnlyTotals(const ir::Stmt& parallel);

/// Whether a value is nothing but its bytes: it leads to no other memory, and has no atomics.
bool isPlainData(const ir::Type* type);

/// Roughly how many instructions the block is, leaving out what only a failure runs.
size_t estimateSize(const ir::Block& block);

}  // namespace toyc::lower
