#pragma once

#include <llvm/IR/IRBuilder.h>

#include <string>

namespace toyc::codegen {

/// PTX instructions that compute a value from their operands alone, all of which are of 32 or 64 bits.
llvm::CallInst* assembly(llvm::IRBuilder<>& build, const std::string& text, llvm::Type* result,
                         llvm::ArrayRef<llvm::Value*> operands);

}  // namespace toyc::codegen
