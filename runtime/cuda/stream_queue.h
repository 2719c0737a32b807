#pragma once

#include <atomic>
#include <mutex>

#include "runtime/cuda/kernel_clock.h"
#include "runtime/cuda/launcher.h"
#include "runtime/device/device.h"

namespace toy::cuda {

/// A CUDA stream.
class StreamQueue final : public CommandQueue {
 public:
  StreamQueue(Device& device, CUcontext context, const Module& module);

  void launch(const abi::Launch& launch, Wave wave, KernelTimer timer) override;
  void upload(void* target, const void* source, size_t bytes) override;
  void download(void* target, const void* source, size_t bytes) override;
  void downloadPinned(void* target, const void* source, size_t bytes) override;
  void copy(void* target, const void* source, const Rows& rows, Direction direction) override;
  void clear(void* target, size_t bytes) override;
  void follow(CommandQueue& other) override;
  void* share() override;
  void joinStream(void* stream) override;
  void leaveStream() override;
  void finish() override;
  bool poll() override;

  /// Never blocks.
  void startDelayedWork();

 private:
  /// Starts the launches that are held back: what the caller queues comes after them.
  void catchUp();
  void moveTo(CUstream stream);
  void order(CUstream leader, CUstream follower);
  /// Pinned memory that no queued copy uses.
  std::byte* stage(size_t bytes);
  void synchronize() const;
  bool isIdle() const;

  Device& device_;
  CUcontext context_;
  CUstream ownStream_;
  std::atomic<CUstream> stream_;
  /// Used by the owning thread alone.
  CUevent leaderEvent_ = nullptr;
  std::byte* staging_ = nullptr;
  size_t stagedBytes_ = 0;
  /// Guards the rest.
  std::mutex mutex_;
  Launcher launcher_;
  LaunchBatcher batcher_{launcher_};
  KernelClock clock_;
};

}  // namespace toy::cuda
