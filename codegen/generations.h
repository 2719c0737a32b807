#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace llvm {
class CallInst;
class Module;
}  // namespace llvm

/// Kernels are optimized once, with the instructions of recent GPUs, and then compiled for each generation.
namespace toyc::codegen {

enum class Generation : uint8_t { Older, Recent };

/// The least compute capability of a generation, as 90 for 9.0.
int capabilityOf(Generation generation);
/// That of an architecture such as `sm_90`. With none, the older one, whose code runs on every GPU.
Generation generationOf(llvm::StringRef architecture);

/// Marks a call of inline assembly that only recent GPUs have. The older ones run `substitute`, which has the
/// same operands, or else nothing; if it has a result and no substitute, they must not run its function.
void markAsRecent(llvm::CallInst& call, llvm::StringRef substitute = {});
void replaceRecentInstructions(llvm::Module& module);

}  // namespace toyc::codegen
