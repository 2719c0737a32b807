#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/device/part_pipeline.h"

namespace toy {

class Gpu;

/// For a launch whose data does not fit on its GPU: leaves arrays in the host's memory, pinned. The loop then
/// runs on copies of a part at a time, or else its kernel reads and writes them across the bus.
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

  bool exist() const { return !sources_.empty(); }
  /// Names only the rest of the data.
  const abi::Launch& launch() const { return launch_; }
  /// In place of starting that launch, once its data is acquired. False if it has no parts.
  bool runInParts(Stream& stream, const PartPipeline::Start& start);

 private:
  const abi::Launch& original_;
  abi::Launch launch_;
  std::vector<std::byte> parameters_;
  std::vector<abi::Access> accesses_;
  std::vector<PartPipeline::Source> sources_;
  std::unique_ptr<PartPipeline> pipeline_;
};

}  // namespace toy
