#pragma once

#include "sema/resolve/interface/analysis.h"

namespace toyc::sema {

// statements.cpp

/// An error in the statement is reported, and analysis goes on.
void analyzeStatement(Context& context, const ast::Stmt& statement);
/// `after` runs when each is done.
void analyzeStatements(Context& context, llvm::ArrayRef<const ast::Stmt*> statements,
                       llvm::function_ref<void(const ast::Stmt&)> after = {});
void inScopeOf(Context& context, const ast::Block& block, ir::Emit body);
/// Its statements, in its scope.
void analyzeBlock(Context& context, const ast::Block& block,
                  llvm::function_ref<void(const ast::Stmt&)> after = {});
/// The value of an attribute's argument, which must be from 1 to `greatest`.
const ir::Expr* checkedAttribute(Context& context, Name attribute, const ast::Expr& argument,
                                 int64_t greatest);
inline constexpr int64_t kMaxBlockSize = 1024;
void markCpuOnly(Context& context, Name reason);

// control_flow.cpp

/// Runs `body` in a scope of its own, with an exit to its end.
void withExit(Context& context, llvm::function_ref<void(Exit)> body);
void jump(Context& context, Exit exit);
/// For a node that may jump there.
void noteJump(Context& context, Exit exit);
/// Emits an `if` whose branches may initialize variables and fields.
void emitBranches(Context& context, const ir::Expr* condition, ir::Emit then, ir::Emit otherwise);
void analyzeIf(Context& context, const ast::If& statement);
void analyzeSelect(Context& context, const ast::Select& statement);
void analyzeWhile(Context& context, const ast::While& loop);
void analyzeSerialLoop(Context& context, const ast::Loop& loop);
void analyzeParamLoop(Context& context, const ast::Loop& loop);
/// One iteration: declares the index, and lets the body continue, or break to `end`.
void analyzeIteration(Context& context, const ast::Loop& loop, const Value& element, Exit end);
void analyzeJump(Context& context, Name label, bool isBreak);

// variables.cpp

void analyzeVariables(Context& context, const ast::Variables& statement);
/// The declarator whose type and initializer the one at `index` shares.
const ast::Declarator& declaratorFor(const ast::Variables& statement, size_t index);
/// Declares a variable that holds a taken value until the end of the scope.
Symbol* declareVariable(Context& context, const ast::Pattern& name, Intent intent, const ir::Expr* value);
/// Makes the names of a pattern stand for a value and its parts, with no copy.
void bindNames(Context& context, Scope* scope, const ast::Pattern& pattern, const Value& value);
/// What a `param` or `type` of the declared `type` stands for.
Value compileTimeValue(Context& context, Intent intent, const Value& value, const Value& type);
Value defaultParam(Context& context, const Type* type);

// split_variables.cpp

/// If later statements initialize this variable, declares it with no value and returns true.
bool declaresPending(Context& context, const ast::Variables& statement, const ast::Pattern& pattern,
                     const Value& type);
/// Variables end in the reverse of the order of their initialization. Call this before each statement of a
/// block.
void releaseOnceInitialized(Context& context, const ast::Stmt& statement);
/// If the target is a variable that was declared with no value, initializes it and returns true.
bool initializesVariable(Context& context, const ast::Assign& statement);
/// The type of an `out` formal is its proc's to choose. Where that may not be the argument's, or the moment
/// of the assignment matters, gives an open argument whose one item is the real one. Empty if the formal is
/// no such one.
std::optional<Value> convertingOut(Context& context, const Value& callee, const ast::Call& call,
                                   size_t index);
/// If the argument is such a variable and its formal is `out`, makes it ready to be passed. Where only the
/// proc's body can tell its type, the result is NoInit: an open argument, which the proc initializes in
/// place.
std::optional<Value> initializeAsOut(Context& context, const Value& callee, const ast::Call& call,
                                     size_t index);
/// Makes the formal for an open argument a variable with no value. Its first assignment gives the parameter a
/// type.
void declareOpenFormal(Context& context, const ast::Formal& formal, ir::Variable* parameter);
const ir::Expr* passOpenArgument(Context& context, const Value& argument, const ir::Variable& parameter);
/// Once the call has returned.
void receiveOpenArgument(Context& context, const Value& argument);

// assignment.cpp

void analyzeAssignment(Context& context, const ast::Assign& statement);
void assign(Context& context, const Value& target, const Value& value);
bool isUnionField(Context& context, const ir::Expr* place);
/// `op` is `=` or a compound assignment.
void assignWith(Context& context, Name op, const Value& target, const Value& value);

// swaps.cpp

void swap(Context& context, const Value& left, const Value& right);

// tasks.cpp

void analyzeTask(Context& context, const ast::Task& statement);
void analyzeSerial(Context& context, const ast::Serial& statement);
const ir::Expr* makeLock(Context& context);
/// For the little that tasks do when they end, so the lock spins.
void whileLocked(Context& context, const ir::Expr* lock, ir::Emit body);
void analyzeCoforall(Context& context, const ast::Loop& loop);
/// Runs `body` with the locale of `where` as the current one.
void emitOn(Context& context, const ast::Expr& where, ir::Emit body);

}  // namespace toyc::sema
