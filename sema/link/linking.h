#pragma once

#include "frontend/diagnostics.h"
#include "sema/tree/program.h"

/// The last steps, on the whole program's IR.
namespace toyc::sema::link {

using ir::Op;
using ir::Type;

/// Reports top-level code that names a variable which is initialized later. Where such code can reach a proc
/// that does, the proc gets a check at run time.
void checkInitializationOrder(ir::Program& program, Diagnostics& diagnostics);
/// Gives each function a parameter for each variable of an enclosing function that it needs, and each library
/// function one for the user's line. Returns the module-level variables that more than the entry uses, and
/// with `keepsNames` all the user's others.
std::vector<ir::Variable*> passOuterVariables(ir::Program& program, const Sources& sources, bool keepsNames,
                                              Diagnostics& diagnostics);
/// Turns each resumable iterator into a function that makes its state, and one that runs it to its next
/// yield, which is a call of `suspend`.
void makeResumable(ir::Program& program, const std::vector<tree::Resumable>& iterators,
                   const ir::Function* suspend);
/// Sets `isConstant` on every variable and parameter that nothing writes.
void inferConstants(ir::Program& program);
/// Turns these variables of the entry into globals.
void makeGlobals(ir::Program& program, const std::vector<ir::Variable*>& variables);

}  // namespace toyc::sema::link
