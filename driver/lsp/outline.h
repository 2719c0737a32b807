#pragma once

#include "driver/lsp/workspace.h"
#include "llvm/Support/JSON.h"

namespace toyc::driver {

/// The modules, types, procs, fields and module-level variables of a file, nested as they are declared.
std::vector<llvm::lsp::DocumentSymbol> outlineOf(const Document& document);

/// Those of the whole workspace whose names have the query's letters, in order and in any case.
llvm::json::Array findSymbols(Workspace& workspace, std::string_view query);

}  // namespace toyc::driver
