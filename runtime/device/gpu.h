#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device/device.h"
#include "runtime/device/kernel_log.h"
#include "runtime/device/object_leases.h"
#include "runtime/device/spare_room.h"
#include "runtime/device/stream.h"

namespace toy {

/// A device that the program uses, and what the runtime keeps for it.
class Gpu {
 public:
  Gpu(int32_t locale, std::unique_ptr<Device> device);
  /// Gives kernels what they all need. The caller holds the heap's lock.
  void prepare();
  /// For a library, after a failure: waits for all work, and lets kernels run again.
  void recover();

  int32_t locale() const { return locale_; }
  Device& device() { return *device_; }
  size_t capacity() const { return device_->totalBytes(); }
  KernelLog& log() { return log_; }
  ObjectLeases& leases() { return leases_; }
  SpareRoom& spareRoom() { return spareRoom_; }
  /// The address on the device.
  abi::DeviceState* state() const { return state_; }
  int64_t heapOffset() const { return heapOffset_; }
  std::byte* mirrorOf(Address address) const;
  /// The part of `span`, which lies in one region, that may be copied. It is less than all only around a
  /// caller's buffer.
  Span mirroredPart(Span span) const;

  /// The calling thread's.
  Stream& stream();
  /// For a thread that ends.
  void keepForAnotherThread(Stream& stream);
  /// Held, before the heap's lock, from the start to the end of a launch that uses the log or the leases.
  std::mutex& exclusiveLaunch() { return exclusiveLaunch_; }

 private:
  const int32_t locale_;
  const std::unique_ptr<Device> device_;
  const int64_t heapOffset_;
  KernelLog log_;
  ObjectLeases leases_;
  SpareRoom spareRoom_{*device_};
  abi::DeviceState* state_ = nullptr;
  std::mutex exclusiveLaunch_;
  std::mutex streamsMutex_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<Stream*> spareStreams_;
};

/// Opens the GPU at first use, which the holder of the heap's lock must not cause.
Gpu& gpuAt(int32_t locale);
/// Null if the GPU has not been used.
Gpu* gpuIfOpen(int32_t locale);
/// No GPU beyond this locale has been used.
int32_t lastOpenLocale();

/// The calling task's stream on `gpu`, once its work on any other GPU is over: failures keep their order.
Stream& beginUsing(Gpu& gpu);
/// The one that `beginUsing` last gave this thread, or null.
Stream* streamInUse();
/// As `toy_wait`, but reports no failure.
void waitForOwnStream();

}  // namespace toy
