#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"

/// The C by which generated code reaches what a header declares.
namespace toyc::driver {

/// How C spells a number, a bool, a pointer or one of its own structs; empty for any other type.
std::string spellingInC(const ir::Type* type);

/// The ways to call the function from one named `$`, the best first.
std::vector<std::string> wrappersOf(const ir::Function& function);
/// The same for a function that returns the address of a variable, or of a macro's value.
std::vector<std::string> wrappersOf(const ir::Expr& value);

}  // namespace toyc::driver
