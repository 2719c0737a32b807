#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

#include "runtime/device/device.h"

namespace toy {

/// Does nothing until somebody waits, and then runs on that thread.
class DeferredQueue final : public CommandQueue {
 public:
  /// The queues of a device take turns on its `engine`.
  explicit DeferredQueue(std::mutex& engine) : engine_(engine) {}

  void launch(const abi::Launch& launch, Wave wave, KernelTimer timer) override;
  void upload(void* target, const void* source, size_t bytes) override;
  void download(void* target, const void* source, size_t bytes) override;
  void downloadPinned(void* target, const void* source, size_t bytes) override;
  void copy(void* target, const void* source, const Rows& rows, Direction direction) override;
  void clear(void* target, size_t bytes) override;
  void follow(CommandQueue& other) override;
  void* share() override;
  void finish() override;
  bool poll() override;

 private:
  void push(std::function<void()> operation);
  uint64_t pushedCount();
  /// The caller holds the engine.
  void runUntil(uint64_t count);

  std::mutex& engine_;
  uint32_t launchCount_ = 0;
  /// Guards the rest.
  std::mutex mutex_;
  std::deque<std::function<void()>> operations_;
  uint64_t startedCount_ = 0;
};

}  // namespace toy
