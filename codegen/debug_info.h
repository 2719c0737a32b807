#pragma once

#include <memory>

#include "codegen/shared.h"
#include "codegen/target.h"
#include "ir/ir.h"

namespace llvm {
class GlobalVariable;
class IRBuilderBase;
class Module;
}  // namespace llvm

namespace toyc::codegen {

/// Describes the user's code to debuggers and profilers. The library's is left out, so that stepping passes
/// over it.
class DebugInfo {
 public:
  virtual ~DebugInfo() = default;

  /// Whether the variable is described, and so needs a place in memory.
  virtual bool isShown(const ir::Variable& variable) const = 0;
  /// Starts on the function that `build` is in.
  virtual void beginFunction(const ir::Function& source, llvm::IRBuilderBase& build) = 0;
  virtual void beginBlock() = 0;
  virtual void endBlock() = 0;
  /// Attributes what `build` makes next to `span`.
  virtual void locate(Span span, llvm::IRBuilderBase& build) = 0;
  /// `parameterNumber` counts from 1, and is 0 for a local.
  virtual void describeVariable(const ir::Variable& variable, llvm::Value* address, unsigned parameterNumber,
                                llvm::IRBuilderBase& build) = 0;
  virtual void describeGlobal(const ir::Variable& variable, llvm::GlobalVariable& global) = 0;
  virtual void finish() = 0;
};

/// Null if the options ask for none on this side.
std::unique_ptr<DebugInfo> makeDebugInfo(llvm::Module& module, Shared& shared, Side side);

}  // namespace toyc::codegen
