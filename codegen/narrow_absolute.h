#pragma once

#include <llvm/IR/PassManager.h>

namespace toyc::codegen {

/// Gives the absolute value of a small integer to the GPU's 32-bit instruction. LLVM would compute that of a
/// difference of bytes in 16 bits, with five.
struct NarrowAbsolute : llvm::PassInfoMixin<NarrowAbsolute> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace toyc::codegen
