#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include "ir/builder.h"
#include "ir/ir.h"

namespace toyc::ir {

/// Visits every statement in a block, each before those inside it.
void forEachStmt(const Block& block, llvm::function_ref<void(Stmt&)> visit);
/// Visits a block and every block inside it, innermost first. The visitor may change the block.
void forEachBlock(Block& block, llvm::function_ref<void(Block&)> visit);
/// Visits the expressions that one statement holds directly, those of a parallel loop included.
void forEachOperand(Stmt& stmt, llvm::function_ref<void(const Expr*&)> visit);
/// Visits the variables that one statement declares.
void forEachDeclared(Stmt& stmt, llvm::function_ref<void(Variable*&)> visit);
/// Visits the functions that one statement names: its callee, and a loop's combining functions.
void forEachCallee(const Stmt& stmt, llvm::function_ref<void(Function*)> visit);
/// Visits a tree, each node before its operands.
void forEachExpr(const Expr* expr, llvm::function_ref<void(const Expr*)> visit);
void forEachExpr(const Block& block, llvm::function_ref<void(const Expr*)> visit);

/// Whether the place `expr` lies inside its first operand: a field, a component or a fixed array's element.
bool isPart(const Expr* expr);
/// The variable that a place is part of, or null if the place is behind a descriptor, reference or pointer.
Variable* rootVariable(const Expr* place);
/// The variables that a block uses but does not declare, globals included, in order of first use.
std::vector<Variable*> freeVariables(const Block& block);
/// Whether this is one of the `Intrinsic::Atomic*` operations.
bool isAtomic(const Stmt& stmt);
/// Whether control can reach the end of the block.
bool fallsThrough(const Block& block);
/// Whether two trees are the same but for their spans.
bool equal(const Expr* left, const Expr* right);

using Rewriter = llvm::function_ref<const Expr*(const Expr*)>;
/// Rebuilds a tree from its leaves up, folding again, and passes each node through `replace`.
const Expr* rewrite(Program& program, const Expr* expr, Rewriter replace);
void rewrite(Program& program, const Block& block, Rewriter replace);

using Substitution = llvm::DenseMap<const Variable*, const Expr*>;
const Expr* substitute(Program& program, const Expr* expr, const Substitution& substitution);
/// Copies a block, with new variables and labels for those that it declares. Uses of a variable in
/// `substitution` become its expression, and the new variables are added there.
Block clone(Program& program, const Block& block, Substitution& substitution);

/// Finds the functions that blocks reach, by calls, dispatch or address.
class FunctionSearch {
 public:
  explicit FunctionSearch(const Program& program) : program_(program) {}

  /// In the order found.
  const std::vector<Function*>& found() const { return found_; }
  bool has(const Function* function) const { return seen_.contains(function); }
  void add(Function* function);
  /// Adds all that the block reaches, and all that the functions added so far do.
  void follow(const Block& block);

 private:
  void scan(const Block& block);

  const Program& program_;
  std::vector<Function*> found_;
  size_t scanned_ = 0;
  llvm::DenseSet<const Function*> seen_;
  llvm::DenseSet<const Function*> dispatched_;
};

/// Sets `program.functions` to those that the entry reaches.
void keepReachableFunctions(Program& program);

}  // namespace toyc::ir
