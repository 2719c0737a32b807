#pragma once

#include "driver/lsp/view.h"
#include "llvm/Support/JSON.h"

/// What the compiler has to say about a program, in the protocol's forms.
namespace toyc::driver {

/// Adds those that `byFile` lacks, and an entry for each of the program's files. While any has a syntax
/// error, only those are reported: the rest would follow from what is missing.
void addDiagnostics(const Analysis& analysis, std::map<Path, llvm::json::Array>& byFile);

/// For an analysis of the files as they are now.
llvm::json::Array quickFixes(const Analysis& analysis, const Path& file, llvm::lsp::Range range);

/// Where each parallel loop can run.
llvm::json::Array inlayHints(View& view, const Path& file, llvm::lsp::Range range);

}  // namespace toyc::driver
