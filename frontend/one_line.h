#pragma once

#include <llvm/ADT/StringExtras.h>

#include <string>
#include <string_view>

namespace toyc {

/// Source text with one space for each line ending and the indentation around it.
inline std::string onOneLine(std::string_view text) {
  std::string joined;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    if (!joined.empty() && !line.trim().empty()) joined += ' ';
    joined += line.trim();
  }
  return joined;
}

}  // namespace toyc
