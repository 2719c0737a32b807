#include "codegen/assembly.h"

#include <llvm/IR/InlineAsm.h>

namespace toyc::codegen {

llvm::CallInst* assembly(llvm::IRBuilder<>& build, const std::string& text, llvm::Type* result,
                         llvm::ArrayRef<llvm::Value*> operands) {
  const auto registerClass = [](const llvm::Type* type) {
    return (type->isFloatingPointTy() ? "fd" : "rl")[type->getScalarSizeInBits() / 64];
  };
  std::string constraints = {'=', registerClass(result)};
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* operand : operands)
    constraints += {',', registerClass(types.emplace_back(operand->getType()))};
  llvm::CallInst* call = build.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text, constraints, false),
      operands);
  call->setDoesNotAccessMemory();
  for (const auto kind : {llvm::Attribute::NoUnwind, llvm::Attribute::WillReturn}) call->addFnAttr(kind);
  return call;
}

}  // namespace toyc::codegen
