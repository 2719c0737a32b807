#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runtime/device/device.h"
#include "runtime/memory/region.h"

namespace toy {

class Gpu;

/// One thread's queue on one GPU, with tickets that tell which of its operations are known to be over.
class Stream {
 public:
  /// `number` is unique on the GPU, from 1.
  Stream(Gpu& gpu, uint32_t number);

  Gpu& gpu() const { return gpu_; }
  CommandQueue& queue() { return *queue_; }
  uint32_t number() const { return number_; }

  // For the owning thread, under the heap's lock.

  /// Stands for everything queued until the next `endOperation`.
  Ticket nextTicket() const { return issued_.load(std::memory_order_relaxed) + 1; }
  void endOperation() { issued_.store(nextTicket(), std::memory_order_release); }
  void follow(Stream& other, Ticket ticket);
  /// Points `header` at the scratch, counters and room for a result that `launch` asks for.
  void provideStorage(const abi::Launch& launch, abi::KernelHeader& header);

  /// Further queues, for copies that overlap the stream's kernels. The stream must follow what they are
  /// given.
  CommandQueue& sideQueue(size_t index);

  /// Device memory for the copies of variables that the next launch uses.
  std::byte* roomForVariables(size_t bytes) {
    reserve(variables_, bytes);
    return static_cast<std::byte*>(variables_.data);
  }

  /// For the owning thread, after a launch with a result: returns as soon as that has arrived.
  void receiveResult(std::span<std::byte> result);

  /// For the owning thread: other code may queue work on the stream that this returns, as part of the next
  /// operation, which the next `endSharing` ends at the latest.
  void* share() {
    isShared_ = hasBeenShared_ = true;
    return queue_->share();
  }
  void endSharing() {
    if (std::exchange(isShared_, false)) endOperation();
  }
  /// After a call to C, which may have kept the stream.
  void resumeSharing() { isShared_ = hasBeenShared_; }

  /// For the owning thread: whether a launch since the last time of asking could fail.
  bool takeRisk() { return std::exchange(hasRisk_, false); }
  /// After a kernel's failure, when no stream has work.
  void distrustCounters() { dirtyCounterBytes_ = counters_.bytes; }

  // For any thread. These report no failure.

  void waitFor(Ticket ticket);
  void wait() { waitFor(issued_.load(std::memory_order_acquire)); }

 private:
  struct Buffer {
    void* data = nullptr;
    size_t bytes = 0;
  };

  /// True if it had to grow, and so lost its contents.
  bool reserve(Buffer& buffer, size_t bytes);

  Gpu& gpu_;
  const uint32_t number_;
  const std::unique_ptr<CommandQueue> queue_;
  std::vector<std::unique_ptr<CommandQueue>> sideQueues_;
  std::atomic<Ticket> issued_ = 0;
  std::atomic<Ticket> finished_ = 0;
  /// How far this stream already waits for each other, by number.
  std::vector<Ticket> followed_;
  bool hasRisk_ = false;
  bool isShared_ = false;
  bool hasBeenShared_ = false;
  Buffer scratch_;
  Buffer variables_;
  Buffer counters_;
  size_t dirtyCounterBytes_ = 0;
  Buffer result_;
};

}  // namespace toy
