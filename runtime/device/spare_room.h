#pragma once

#include <span>
#include <utility>

#include "runtime/device/device.h"

namespace toy {

/// Device memory outside the heap that one loop has finished with, kept for the next: to free it would wait
/// for all of the GPU's work. The caller holds the heap's lock.
class SpareRoom {
 public:
  explicit SpareRoom(Device& device) : device_(device) {}

  size_t bytes() const { return room_.size(); }
  /// Empty if it has less than this.
  std::span<std::byte> take(size_t least) {
    return bytes() >= least ? std::exchange(room_, {}) : std::span<std::byte>();
  }

  /// Frees what it had.
  void keep(std::span<std::byte> room) {
    if (!room_.empty()) device_.release(room_.data());
    room_ = room;
  }
  void release() { keep({}); }

 private:
  Device& device_;
  std::span<std::byte> room_;
};

}  // namespace toy
