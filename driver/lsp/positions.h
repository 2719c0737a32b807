#pragma once

#include <string>

#include "frontend/source.h"
#include "llvm/Support/LSP/Protocol.h"

/// The protocol counts lines from 0, and columns in UTF-16 code units.
namespace toyc::driver {

int countCodeUnits(std::string_view text);
llvm::lsp::Range rangeOf(Span span, const Sources& sources);
/// Text, because the JSON that LLVM makes of a `URIForFile` or a `Location` only borrows the URI.
std::string uriOf(const std::string& path);
std::string uriOf(Span span, const Sources& sources);
llvm::json::Value locationOf(Span span, const Sources& sources);
/// A position past the end of its line, or of the file, stands for that end.
uint32_t offsetOf(llvm::lsp::Position position, uint32_t fileId, const Sources& sources);

}  // namespace toyc::driver
