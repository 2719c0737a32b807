#pragma once

#include "codegen/frame.h"

namespace toyc::codegen {

/// The value of an expression that is no aggregate.
llvm::Value* emitScalar(Frame& frame, const ir::Expr* expr);

/// Where a place is. Any other expression is evaluated into a new temporary.
Address emitAddress(Frame& frame, const ir::Expr* expr);

/// Evaluates an expression into memory that it does not read.
void emitInto(Frame& frame, const ir::Expr* expr, const Address& destination);

/// The bits of a scalar, as a value of another type. Bits are added, as zeros, or dropped at the top.
llvm::Value* reinterpret(Frame& frame, llvm::Value* value, llvm::Type* type);

}  // namespace toyc::codegen
