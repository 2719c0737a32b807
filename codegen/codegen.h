#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontend/source.h"

namespace toyc::ir {
class Program;
struct Function;
struct Type;
}  // namespace toyc::ir

namespace toyc::codegen {

enum class Product : uint8_t {
  /// Relocatable objects that define `main`, to be linked with the runtime.
  Objects,
  /// The optimized LLVM IR of the host's module, then that of the GPU's.
  Llvm,
  /// The kernels' PTX for `Options::gpuArch`, or else for the oldest GPUs; empty if there are no kernels.
  Ptx,
};

/// How to reach the program's own C and CUDA.
struct CLinkage {
  /// What the CPU calls in the place of an extern function's symbol, unless it is empty.
  std::map<const ir::Function*, std::string> wrappers;
  /// The same for an extern variable: a function that returns its address.
  std::map<std::pair<std::string, const ir::Type*>, std::string> locators;
  /// These take a pointer into an array that lives on a GPU as its address there.
  std::set<const ir::Function*> cudaFunctions;
  /// Modules of PTX that join the kernels', and the functions of theirs that kernels call.
  std::vector<std::string> deviceCode;
  std::set<std::string> deviceFunctions;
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
  /// False if the runtime cannot use one, or libdevice is wanted and missing: `Product::Objects` then has
  /// kernels for the emulated device alone.
  bool supportsGpus = true;
  /// Empty without the CUDA Toolkit.
  std::string libdevicePath;
  std::string kernelSupportPath;
  /// The objects define `toy_library_main` for `main`, suit a shared library, and can be unwound.
  bool isLibrary = false;
  /// See `abi::Program`.
  int cpuLevel = 1;
  bool hasCpuFallback = false;
  bool checksRaces = false;
  /// The loops of the source that each kernel does the work of.
  std::map<const ir::Function*, std::vector<Span>> kernelLoops;
  /// The names of each enum's constants.
  std::map<const ir::Type*, std::vector<std::string_view>> enumerators;
  /// For `debugInfo`: the script that teaches gdb the language's values.
  std::string gdbScriptPath;
  CLinkage c;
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
  /// For `--time-passes`. The host's, the GPU's and the emulated device's steps overlap in time, and the
  /// host's add up its parts'.
  std::vector<Timing> timings;
};

/// Compiles a program that gpu_lower has finished with. An error's message is fit to show after "error: ".
llvm::Expected<Output> generate(const ir::Program& program, const Sources& sources, const Options& options);

}  // namespace toyc::codegen
