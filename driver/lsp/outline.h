#pragma once

#include <vector>

#include "frontend/ast.h"
#include "llvm/Support/LSP/Protocol.h"

namespace toyc::driver {

/// The modules, types, procs, fields and module-level variables of a file, nested as they are declared.
std::vector<llvm::lsp::DocumentSymbol> outlineOf(const ast::File& file, const Sources& sources);

}  // namespace toyc::driver
