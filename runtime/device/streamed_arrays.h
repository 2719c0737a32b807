#pragma once

#include <cstddef>
#include <vector>

#include "runtime/abi.h"

namespace toy {

class Gpu;

/// For a launch whose data does not fit on its GPU: leaves its largest arrays in the host's memory, pinned,
/// where the kernel reads and writes them across the bus. Smaller ones, which it may use many times, are
/// still copied.
class StreamedArrays {
 public:
  /// The caller does not hold the heap's lock.
  StreamedArrays(Gpu& gpu, const abi::Launch& launch);
  StreamedArrays(const StreamedArrays&) = delete;
  StreamedArrays& operator=(const StreamedArrays&) = delete;
  /// The kernel must be over.
  ~StreamedArrays();

  bool exist() const { return exist_; }
  /// Names only the rest of the data.
  const abi::Launch& launch() const { return launch_; }

 private:
  abi::Launch launch_;
  std::vector<std::byte> parameters_;
  std::vector<abi::Access> accesses_;
  bool exist_ = false;
};

}  // namespace toy
