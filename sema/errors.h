#pragma once

#include "sema/context.h"

/// `throw`, `try` and `catch`.
namespace toyc::sema {

/// Adds a cleanup that runs only if an error leaves the current scope.
void undoOnError(Context& context, std::function<void()> undo);
/// Emits `work`, and `undo` wherever an error leaves it: for a value that is only partly made.
void guarded(Context& context, ir::Emit work, std::function<void()> undo);

/// `owned Error?`.
const Type* errorType(Context& context);
/// Where a proc that is about to be called should put its error.
const ir::Expr* errorSlot(Context& context);
/// If the slot holds an error, goes to the handler.
void passOnError(Context& context, const ir::Expr* slot);
void throwError(Context& context, const Value& error);
void analyzeTry(Context& context, const ast::Try& statement);

}  // namespace toyc::sema
