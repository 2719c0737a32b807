#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <memory>
#include <string>

#include "ir/ir.h"

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace toyc::codegen {

struct Frame;
class Unit;

enum class Side : uint8_t { Host, Gpu, Emulated };

/// What differs between the CPU, a GPU and the emulated device, beyond the runtime that they call.
class Target {
 public:
  virtual ~Target() = default;

  virtual Side side() const = 0;
  bool isDevice() const { return side() != Side::Host; }

  /// The address space of arrays and objects.
  virtual unsigned globalSpace() const { return 0; }
  /// Empty if the extern does not exist here.
  virtual const std::string& symbolOf(const ir::Function& external) const { return external.cpuSymbol; }

  /// The function by which a kernel is launched. Its first argument points to the kernel's parameters.
  virtual llvm::Function* declareKernel(Unit& unit, const ir::Function& kernel) const = 0;
  /// Emits what a kernel does before anything else.
  virtual void enterKernel(Frame& /*frame*/) const {}

  /// ThreadIndex, BlockIndex, BlockSize or GridSize.
  virtual llvm::Value* coordinate(Frame& frame, const ir::Expr& expr) const = 0;
  /// The memory of a SharedArray statement; with null, the block's dynamic shared memory.
  virtual llvm::Value* sharedMemory(Frame& frame, const ir::Stmt* array) const = 0;
  /// Barrier or WarpBarrier.
  virtual void barrier(Frame& frame, const ir::Stmt& stmt) const = 0;
  /// The value of an operator on numbers for which this side has better code than LLVM's; otherwise null.
  virtual llvm::Value* specialArithmetic(Frame& /*frame*/, const ir::Expr& /*expr*/, llvm::Value* /*first*/,
                                         llvm::Value* /*last*/) const {
    return nullptr;
  }
  /// Takes and returns an integer of 32 or 64 bits.
  virtual llvm::Value* shuffle(Frame& frame, llvm::Value* bits, llvm::Value* lane) const = 0;
  virtual llvm::Value* ballot(Frame& frame, llvm::Value* vote) const = 0;
  virtual void matrixStep(Frame& /*frame*/, llvm::ArrayRef<llvm::Value*> /*operands*/) const {}
  /// CopyAhead, EndCopyGroup or AwaitCopyGroups. By default a copy is made at once.
  virtual void copyAhead(Frame& frame, const ir::Stmt& stmt) const;
  virtual void prefetch(Frame& /*frame*/, llvm::Value* /*address*/) const {}
};

std::unique_ptr<Target> makeTarget(Side side);

}  // namespace toyc::codegen
