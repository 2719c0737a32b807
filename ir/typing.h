#pragma once

#include <string>

#include "ir/ir.h"

/// The typing rules of single nodes, for the verifier. Each returns what is wrong, or "".
namespace toyc::ir {

/// Whether a value of type `actual` may be stored where `expected` is. References differ only in what sema
/// knew of them, so any two fit.
bool fits(const Type* actual, const Type* expected);

/// Looks at the node and at the types of its operands, and no deeper.
std::string typingFault(const Expr& expr);
std::string intrinsicFault(const Stmt& stmt);

}  // namespace toyc::ir
