#pragma once

#include "codegen/codegen.h"
#include "codegen/target.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace toyc::codegen {

/// Runs the LLVM passes that suit a side's module.
void runPipeline(llvm::Module& module, llvm::TargetMachine& machine, Side side, const Options& options);

}  // namespace toyc::codegen
