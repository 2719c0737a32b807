#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/distributed/distributed_array.h"
#include "runtime/nodes/address_space.h"

namespace toy {

/// Where a loop indexes an array, in terms of the memory behind that: a distributed array, of which the
/// program may have given a slice, or else the ordinary array itself. Every node finds the same.
class LoopUse {
 public:
  LoopUse(const abi::ArrayUse& header, std::span<const abi::UseDimension> dimensions);

  /// Null for an ordinary array.
  const DistributedArray* array() const { return array_.get(); }
  bool isFar() const { return toy::isFar(static_cast<Address>(header_.data)); }
  /// The elements at the program's own addresses.
  const Tile& whole() const { return whole_; }
  int64_t elementBytes() const { return header_.elementBytes; }
  bool writes() const { return (header_.flags & abi::kWritesElements) != 0; }
  /// Whether only `whole` may be used.
  bool isPinned() const { return isPinned_; }

  /// The points of `whole` that these iterations may use.
  Box footprint(const Box& iterations) const;
  /// Of the iterations, the largest box whose footprint is between the ends of `limit`, if that has all of
  /// it.
  Box iterationsWithin(Box iterations, const Box& limit) const;
  /// `tile` holds the footprint.
  abi::View viewOf(const Tile& tile, const Box& iterations) const;

  bool sharesMemoryWith(const LoopUse& other) const;
  /// Whether an iteration's two uses are known to name different elements.
  bool avoids(const LoopUse& other) const;
  /// Whether iteration for iteration it names each element of a distributed array, in the array's own order.
  bool coversArray(const Box& iterations) const;

 private:
  /// How one of the program's dimensions lies in `whole`.
  struct Axis {
    abi::UseDimension given;
    /// Negative if it has only one position.
    int64_t dimension = -1;
    int64_t stride = 0;
    /// How far past its ends a position may be.
    int64_t fluff = 0;
  };

  bool placeIn(const DistributedArray& array);
  /// In the program's dimension, within its bounds.
  static Progression positionsOf(const Axis& axis, const Box& iterations);

  abi::ArrayUse header_;
  std::vector<Axis> axes_;
  std::shared_ptr<const DistributedArray> array_;
  Tile whole_;
  /// Where the program's first element is.
  PerDimension<int64_t> origin_{};
  bool isPinned_;
};

}  // namespace toy
