#pragma once

#include <llvm/IR/PassManager.h>

namespace toyc::codegen {

/// Marks the calls that a function cannot afford to inline. LLVM's time grows with the square of a
/// function's size, and its inliner does not look at the caller's. It runs just before the inliner, when
/// the callees have their final sizes.
struct LimitInlining : llvm::PassInfoMixin<LimitInlining> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace toyc::codegen
