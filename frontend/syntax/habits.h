#pragma once

#include <string_view>

#include "frontend/syntax/token_stream.h"

namespace toyc::syntax {

/// If the line up to a syntax error is written as C or Python would have it, how to write it here. Else
/// empty.
std::string_view translateHabit(const TokenStream& tokens, const SourceFile& source);

}  // namespace toyc::syntax
