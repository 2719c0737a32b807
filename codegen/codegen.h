#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>
#include <string>
#include <vector>

#include "frontend/source.h"

namespace toyc::ir {
class Program;
}

namespace toyc::codegen {

enum class Product : uint8_t {
  /// Relocatable objects that define `main`, to be linked with the runtime.
  Objects,
  /// The optimized LLVM IR of the host's module, then that of the GPU's.
  Llvm,
  /// The kernels' PTX; empty if there are none.
  Ptx,
};

struct Options {
  Product product = Product::Objects;
  /// `-g`: DWARF for the CPU, whose code is then left unoptimized, and line information in PTX.
  bool debugInfo = false;
  /// Line information for the CPU's optimized code, by which the profile names the cause of a copy or a wait.
  bool lineTables = false;
  /// Lets real arithmetic reassociate, contract and approximate.
  bool fastFloat = false;
  /// Such as "sm_90": also embeds code that `ptxasPath` assembles for it. Empty for PTX alone.
  std::string gpuArch;
  std::string ptxasPath;
  /// Empty without the CUDA Toolkit: `Product::Objects` then has kernels for the emulated device alone.
  std::string libdevicePath;
  std::string kernelSupportPath;
};

struct Timing {
  std::string name;
  double seconds = 0;
};

struct Output {
  /// The bytes of each object file.
  std::vector<std::string> objects;
  /// For `Product::Llvm` and `Product::Ptx`.
  std::string text;
  /// For `--time-passes`. The host's, the GPU's and the emulated device's steps overlap in time.
  std::vector<Timing> timings;
};

/// Compiles a program that gpu_lower has finished with. An error's message is fit to show after "error: ".
llvm::Expected<Output> generate(const ir::Program& program, const Sources& sources, const Options& options);

}  // namespace toyc::codegen
