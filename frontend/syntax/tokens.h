#pragma once

#include <vector>

#include "frontend/source.h"
#include "parser.h"

namespace toyc::syntax {

using TokenKind = Parser::token_kind_type;

/// A token has no value of its own: the tree's builders read its text.
struct Token {
  TokenKind kind;
  Span span;
};

/// Every token in a part of a file, ending with END. Text that forms no token becomes one of the INVALID
/// kinds, which the grammar never accepts.
std::vector<Token> scan(const SourceFile& source, Span part);

}  // namespace toyc::syntax
