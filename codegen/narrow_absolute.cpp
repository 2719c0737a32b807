#include "codegen/narrow_absolute.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "codegen/assembly.h"

namespace toyc::codegen {

llvm::PreservedAnalyses NarrowAbsolute::run(llvm::Function& function,
                                            llvm::FunctionAnalysisManager& /*analyses*/) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::abs ||
        !call->getType()->isIntegerTy() ||
        llvm::ComputeMaxSignificantBits(call->getArgOperand(0), function.getDataLayout()) >= 32)
      continue;
    llvm::IRBuilder<> build(call);
    llvm::Value* small = build.CreateSExtOrTrunc(call->getArgOperand(0), build.getInt32Ty());
    call->replaceAllUsesWith(build.CreateZExtOrTrunc(
        assembly(build, "abs.s32 $0, $1;", small->getType(), {small}), call->getType()));
    call->eraseFromParent();
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace toyc::codegen
