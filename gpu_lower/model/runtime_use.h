#pragma once

#include <llvm/ADT/STLExtras.h>

#include <string_view>

#include "ir/ir.h"

namespace toyc::lower {

/// Whether the program reaches the function of the runtime that has this symbol.
inline bool callsRuntime(const ir::Program& program, std::string_view symbol) {
  return llvm::any_of(program.functions, [&](const ir::Function* each) { return each->cpuSymbol == symbol; });
}

/// A program that never asks for the GPUs has no locale but the hosts.
inline bool namesGpus(const ir::Program& program) { return callsRuntime(program, "toy_gpus_of"); }

}  // namespace toyc::lower
