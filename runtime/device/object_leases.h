#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "runtime/kernel_support/device_state.h"
#include "runtime/memory/pool.h"

namespace toy {

class Gpu;
class Stream;

/// Memory cannot be mapped while a kernel runs, so before each launch that creates objects the host leases
/// the GPU room for as many as a loop may create. Used under the GPU's lock for exclusive launches.
class ObjectLeases {
 public:
  explicit ObjectLeases(Gpu& gpu) : gpu_(gpu) {}

  // These need the heap's lock too.

  /// `DeviceState::leases`.
  ObjectLease* createTable();
  void renew(Stream& stream, int32_t classId);

  /// Before the heap's lock is taken: offers kernels the leased slots that the host has freed.
  void recycle(Stream& stream, int32_t classId);
  /// After the launch: learns how many slots it took.
  void settle(Stream& stream, int32_t classId);

 private:
  struct Lease {
    std::unique_ptr<Pool> pool;
    Region* region = nullptr;
    /// As on the device, between launches.
    ObjectLease state{};
    uint64_t* recycled = nullptr;
    size_t recycledCapacity = 0;
  };

  Lease& leaseOf(int32_t classId);
  /// Makes room for `bytes` of new objects. False if there is none.
  bool extend(Stream& stream, Lease& lease, size_t bytes);

  Gpu& gpu_;
  ObjectLease* table_ = nullptr;
  std::map<int32_t, Lease> leases_;
};

}  // namespace toy
