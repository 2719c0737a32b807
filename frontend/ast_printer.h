#pragma once

#include <string>

#include "frontend/ast.h"

namespace toyc::ast {

/// The tree as nested lists, with one statement to a line: `(= x (+ a (* b 2)))`.
std::string print(const File& file);
std::string print(const Expr& expression);

}  // namespace toyc::ast
