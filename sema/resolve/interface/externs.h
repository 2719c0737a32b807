#pragma once

#include <optional>

#include "sema/resolve/interface/analysis.h"

/// What C's headers decide, and procs that C calls.
namespace toyc::sema {

/// Gives an extern record, whose fields have their types, the size and offsets that it has in C.
void adoptLayoutOfC(Context& context, Composite& record);

/// The meaning of `extern type name;`: a number where C's is one, and otherwise a record with no fields.
Value opaqueType(Context& context, const ast::Variables& statement, const ast::Pattern& name);

/// The value of a macro or an enumerator, if it is a number and so is `type`.
std::optional<Value> constantOfC(Context& context, Name symbol, const Type* type);

/// `c_ptrTo(argument)`, if the argument names a proc.
std::optional<Value> pointerToProc(Context& context, const ast::Expr& argument);

/// `extern type`. It waits for its first use, since its header may be for another machine.
bool declaresTypeOfC(const ast::Stmt& statement);
/// Whether the method is of such a type that is still waiting, and so cannot be the receiver's.
bool awaitsTypeOfC(Context& context, const Proc& method, const Value& receiver);

}  // namespace toyc::sema
