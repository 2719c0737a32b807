#pragma once

#include <unordered_map>

#include "runtime/abi.h"
#include "runtime/cuda/driver.h"

namespace toy::cuda {

/// The program's kernels, loaded into the current context.
class Module {
 public:
  /// `capability` is as 90 for 9.0.
  explicit Module(int capability);

  CUfunction functionOf(const abi::Kernel& kernel) const { return functions_.at(&kernel); }
  /// True if a kernel may start before the one before it has ended.
  bool allowsDependentLaunch() const { return allowsDependentLaunch_; }

 private:
  bool allowsDependentLaunch_;
  std::unordered_map<const abi::Kernel*, CUfunction> functions_;
};

}  // namespace toy::cuda
