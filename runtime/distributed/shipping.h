#pragma once

#include <deque>

#include "runtime/distributed/cut_loop.h"

/// Brings each part of a loop the elements that it reads from other nodes. They go from GPU to GPU where MPI
/// can take device memory, and otherwise in one message from each supplier. `subject` names a run of the
/// loop.
namespace toy {

/// Mail for a part on another node, with what this node holds of its copies.
Message packShipments(const CutLoop& loop, uint64_t subject, int64_t part);

/// What a part has received, which is then on its own device.
class Deliveries {
 public:
  /// Elements of the memory that `CutLoop::memoryOf` names.
  struct Goods {
    size_t memory;
    Tile tile;
  };

  Deliveries() = default;
  Deliveries(const Deliveries&) = delete;
  Deliveries& operator=(const Deliveries&) = delete;
  ~Deliveries();

  /// Waits for the supplier's.
  void receive(const CutLoop& loop, uint64_t subject, int64_t part, int32_t supplier);
  const std::vector<Goods>& goods() const { return goods_; }

 private:
  std::vector<Goods> goods_;
  std::deque<Message> messages_;
  std::vector<void*> arrays_;
};

}  // namespace toy
