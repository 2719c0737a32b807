#include "runtime/cuda/module.h"

#include "runtime/process/program.h"
#include "runtime/profile/profile.h"

namespace toy::cuda {

Module::Module(int capability, int sharedBytes)
    : allowsDependentLaunch_(capability >= abi::kRecentCapability && program().dependentPtx != nullptr),
      sharedBytes_(sharedBytes) {
  if (program().kernelCount == 0) return;
  // Code assembled for another GPU does not load.
  if (program().cubin != nullptr &&
      driver().cuModuleLoadDataEx(&whole_, program().cubin, 0, nullptr, nullptr) == CUDA_SUCCESS)
    return;
  const std::string_view ptx = allowsDependentLaunch_ ? program().dependentPtx : program().ptx;
  // Debugging information names places in every kernel.
  if (ptx.find("\n\t.section") != std::string_view::npos) {
    whole_ = loadModule(ptx.data());
  } else {
    compiler_ = std::make_unique<KernelCompiler>(ptx);
  }
}

CUfunction Module::functionOf(const abi::Kernel& kernel) const {
  constexpr const char* kAction = "load a kernel";
  const std::lock_guard lock(mutex_);
  CUfunction& function = functions_[&kernel];
  if (function != nullptr) return function;
  const double start = secondsNow();
  CUmodule module = whole_ != nullptr ? whole_ : compiler_->moduleWith(kernel.name);
  check(driver().cuModuleGetFunction(&function, module, kernel.name), kAction);
  int fixed = 0;
  check(driver().cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), kAction);
  check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    sharedBytes_ - fixed),
        kAction);
  if (isProfiling()) profileSetUp("driver compiles and loads kernels", start);
  return function;
}

}  // namespace toy::cuda
