#pragma once

#include <llvm/Support/Error.h>

#include <string>

#include "codegen/codegen.h"

namespace toyc::codegen {

/// The code for `--gpu-arch`.
llvm::Expected<std::string> assemble(const std::string& ptx, const Options& options);

/// Joins the kernels' PTX with that of the `__device__` functions which they call.
std::string withDeviceCode(std::string ptx, const CLinkage& linkage);

}  // namespace toyc::codegen
