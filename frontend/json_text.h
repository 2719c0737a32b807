#pragma once

#include <string>
#include <string_view>

#include "llvm/Support/JSON.h"

namespace toyc {

/// A JSON string. Source text and paths may hold bytes that are not UTF-8, which JSON cannot.
inline llvm::json::Value jsonText(std::string_view text) {
  return llvm::json::isUTF8(text) ? std::string(text) : llvm::json::fixUTF8(text);
}

}  // namespace toyc
