#pragma once

#include <cstdint>
#include <string>

#include "frontend/syntax/tree.h"

/// The values of literal tokens. Each function reports a literal that has none.
namespace toyc::syntax {

uint64_t integerValue(Tree& tree, Span token);
double realValue(Tree& tree, Span token);
std::string stringValue(Tree& tree, Span token);

}  // namespace toyc::syntax
