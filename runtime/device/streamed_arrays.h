#pragma once

#include <cstddef>
#include <vector>

#include "runtime/abi.h"

namespace toy {

class Gpu;

/// For a launch whose data does not fit on its GPU: leaves arrays in the host's memory, pinned, where the
/// kernel reads and writes them across the bus, in both directions at once.
class StreamedArrays {
 public:
  /// The largest ones that do not live on the GPU, until the rest should fit; or all that can.
  enum class Choice : uint8_t { Some, All };

  /// The caller does not hold the heap's lock.
  StreamedArrays(Gpu& gpu, const abi::Launch& launch, Choice choice);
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
