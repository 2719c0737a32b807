#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/device/stream.h"
#include "runtime/device/swept_array.h"

namespace toy {

/// Runs a loop a part at a time, on copies of what each part uses of some arrays that stay with the host. One
/// part's copies go in and another's come out while the kernel runs a third.
class PartPipeline {
 public:
  using Start = std::function<void(const abi::Launch& part, Wave wave)>;

  /// An array that stays with the host, pinned, and the launch's accesses to it.
  struct Source {
    const Region* region;
    std::vector<const abi::Access*> accesses;
  };

  /// Null if the loop has no such parts, or would gain nothing by them. The caller holds the heap's lock, and
  /// has acquired the rest of the data.
  static std::unique_ptr<PartPipeline> plan(Gpu& gpu, const abi::Launch& launch,
                                            std::span<const Source> sources);

  PartPipeline(const PartPipeline&) = delete;
  PartPipeline& operator=(const PartPipeline&) = delete;
  /// The stream must have finished, and the caller does not hold the heap's lock.
  ~PartPipeline();

  /// Queues all the parts, each with its own pointers and header in `parameters`.
  void run(Stream& stream, void* parameters, const Start& start);

 private:
  PartPipeline(Gpu& gpu, const abi::Launch& launch) : gpu_(gpu), launch_(launch) {}

  abi::Launch partialLaunch(void* parameters) const;
  void runPart(Stream& stream, const abi::Launch& partial, const LoopPart& part, size_t number,
               const Start& start);
  void copy(CommandQueue& queue, const Region& region, std::span<const Strip> strips, Span held,
            std::byte* room, Direction direction) const;

  Gpu& gpu_;
  const abi::Launch& launch_;
  std::vector<Source> sources_;
  /// For each of those.
  std::vector<SweptArray> arrays_;
  std::vector<size_t> offsets_;
  LoopPart::Point shape_{};
  size_t slotBytes_ = 0;
  std::span<std::byte> slots_;
};

}  // namespace toy
