#pragma once

#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/driver.h"

namespace toy::cuda {

/// Has the driver compile a program's PTX a kernel at a time, each when it is first needed. The driver keeps
/// the results for later runs. While the program waits for one that it has not kept, the other cores compile
/// the kernels that follow it in the source, which are likely to be needed next.
class KernelCompiler {
 public:
  explicit KernelCompiler(std::string_view ptx);

  /// A module that has the kernel, in the current context. For one thread at a time.
  CUmodule moduleWith(std::string_view name);

 private:
  struct Entry {
    std::string_view name;
    std::string_view text;
    /// Valid once it has been started. Null if the driver refused it.
    std::shared_future<CUlibrary> library;
  };

  void start(Entry& entry) const;

  std::vector<Entry> entries_;
  /// All of the PTX but the kernels.
  std::string common_;
};

/// Compiles and loads all of some PTX, in the current context.
CUmodule loadModule(const char* ptx);

}  // namespace toy::cuda
