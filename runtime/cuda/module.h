#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/abi.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/kernel_compiler.h"

namespace toy::cuda {

/// The program's kernels in one context.
class Module {
 public:
  /// `capability` is as 90 for 9.0. `sharedBytes` is the most that a block can have.
  Module(int capability, int sharedBytes);

  /// The context must be current.
  CUfunction functionOf(const abi::Kernel& kernel) const;
  /// True if a kernel may start before the one before it has ended.
  bool allowsDependentLaunch() const { return allowsDependentLaunch_; }

 private:
  bool allowsDependentLaunch_;
  int sharedBytes_;
  /// Null unless the kernels are loaded together.
  CUmodule whole_ = nullptr;
  std::unique_ptr<KernelCompiler> compiler_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<const abi::Kernel*, CUfunction> functions_;
};

}  // namespace toy::cuda
