#pragma once

#include <cstdint>

namespace llvm {
class Module;
class raw_pwrite_stream;
class TargetMachine;
}  // namespace llvm

namespace toyc::codegen {

/// The halves of LLVM's code generator. For a GPU the first takes the longer, and serves every generation.
enum class EmissionStage : uint8_t {
  /// Rewrites the module, as by strength reduction, and writes nothing.
  Prepare,
  /// Selects the instructions of a module that has been prepared, and writes PTX.
  Select,
};

void runEmissionStage(EmissionStage stage, llvm::Module& module, llvm::TargetMachine& machine,
                      llvm::raw_pwrite_stream& output);

}  // namespace toyc::codegen
