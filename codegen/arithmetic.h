#pragma once

#include "codegen/frame.h"

namespace toyc::codegen {

/// An arithmetic, bitwise or comparing operator, on the values of its operands.
llvm::Value* emitArithmetic(Frame& frame, const ir::Expr& expr, llvm::ArrayRef<llvm::Value*> operands);

/// Convert, between bools, numbers and enums or between references.
llvm::Value* emitConversion(Frame& frame, const ir::Expr& expr, llvm::Value* value);

/// Whether the type widens with copies of its top bit.
bool isSigned(const ir::Type* type);

}  // namespace toyc::codegen
