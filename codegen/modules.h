#pragma once

#include <llvm/Support/Error.h>

#include <string>

#include "codegen/target.h"

namespace llvm {
class Module;
}

namespace toyc::codegen {

struct Shared;

/// The GPU's code, in the forms that `abi::Program` lists. Any may be empty.
struct GpuImages {
  std::string ptx;
  std::string dependentPtx;
  std::string cubin;
};

/// Emits a device's kernels; or the host's code, the `abi::Program` and `main`. The host comes last, because
/// its tables hold the sites and literals of every side.
llvm::Error fillModule(Shared& shared, Side side, llvm::Module& module);

/// Emits the images as data, under the names by which the host's module knows them.
void embedImages(const GpuImages& images, llvm::Module& module);

}  // namespace toyc::codegen
