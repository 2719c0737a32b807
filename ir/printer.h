#pragma once

#include <string>

#include "ir/ir.h"

namespace toyc::ir {

/// The IR as text, for people: `--emit=ir`, `--dump-after` and the verifier's messages. A variable or
/// function shows as its name and id, `x.7`; a temporary as `%7`.
std::string toString(const Program& program);
std::string toString(const Function& function);
std::string toString(const Block& block);
std::string toString(const Expr* expr);
/// One line: the statement without the blocks inside it.
std::string headingOf(const Stmt& stmt);
std::string nameOf(const Variable* variable);
std::string nameOf(const Function* function);

}  // namespace toyc::ir
