#include "codegen/generations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

constexpr llvm::StringLiteral kSubstitute = "toy-on-older-gpus";

/// A kernel that needs a value which only recent GPUs can compute is launched on those alone.
bool needsRecentGpu(const llvm::CallInst* call) {
  return !call->use_empty() && call->getFnAttr(kSubstitute).getValueAsString().empty();
}

void replaceBodyWithTrap(llvm::Function& function) {
  function.dropAllReferences();
  llvm::IRBuilder<> build(llvm::BasicBlock::Create(function.getContext(), "", &function));
  build.CreateIntrinsic(llvm::Intrinsic::trap, {});
  build.CreateUnreachable();
}

void replace(llvm::CallInst& call) {
  const llvm::StringRef text = call.getFnAttr(kSubstitute).getValueAsString();
  if (text.empty()) {
    call.eraseFromParent();
    return;
  }
  const auto* recent = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  call.setCalledOperand(llvm::InlineAsm::get(recent->getFunctionType(), text, recent->getConstraintString(),
                                             recent->hasSideEffects()));
}

}  // namespace

int capabilityOf(Generation generation) {
  return generation == Generation::Recent ? toy::abi::kRecentCapability : toy::abi::kOldestCapability;
}

Generation generationOf(llvm::StringRef architecture) {
  llvm::StringRef digits = architecture.drop_until(llvm::isDigit);
  int capability = 0;
  digits.consumeInteger(10, capability);
  return capability >= capabilityOf(Generation::Recent) ? Generation::Recent : Generation::Older;
}

void markAsRecent(llvm::CallInst& call, llvm::StringRef substitute) {
  call.addFnAttr(llvm::Attribute::get(call.getContext(), kSubstitute, substitute));
}

void replaceRecentInstructions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::SmallVector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->isInlineAsm() && call->hasFnAttr(kSubstitute)) calls.push_back(call);
    }
    if (llvm::any_of(calls, needsRecentGpu)) {
      replaceBodyWithTrap(function);
    } else {
      for (llvm::CallInst* call : calls) replace(*call);
    }
  }
}

}  // namespace toyc::codegen
