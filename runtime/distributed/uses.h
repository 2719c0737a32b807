#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/distributed/distributed_array.h"
#include "runtime/nodes/address_space.h"

namespace toy {

/// Which index of a distribution's space each of a loop's iterations has.
struct Placement {
  static constexpr int64_t kNoAxis = abi::UseDimension::kNoAxis;

  const Distribution* distribution;
  /// For each dimension of the space: the loop's dimension that moves along it, and the index for each count.
  PerDimension<int64_t> axes{};
  PerDimension<Progression> indices{};

  /// Whether every dimension of the loop moves along one.
  bool spans(const Box& iterations) const;
};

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

  /// Whether it can go to the pieces of a distributed array, of which each target has one box.
  bool hasBoxedPieces() const {
    return array_ != nullptr && !isPinned_ && !array_->isReplicated() && array_->partition().isBoxed();
  }

  /// Whether an iteration uses just one element.
  bool isRegular() const;

  /// The points of `whole` that these iterations may use.
  Box footprint(const Box& iterations) const;
  /// Of the iterations, the largest box whose footprint is between the ends of `limit`, if that has all of
  /// it.
  Box iterationsWithin(Box iterations, const Box& limit) const;
  /// Some of the iterations for which it lies past an end of the array, as most do for a use that wraps
  /// around.
  Box iterationsOutside(Box iterations) const;
  /// `tile` holds the footprint.
  abi::View viewOf(const Tile& tile, const Box& iterations) const;

  /// Puts each iteration with its element, if that is one of a distributed array at a regular position.
  std::optional<Placement> placement(const Box& iterations) const;

  bool sharesMemoryWith(const LoopUse& other) const;
  /// Whether an iteration's two uses are known to name different elements.
  bool avoids(const LoopUse& other) const;
  /// Whether no iteration's use names an element that any iteration's other use does.
  bool isApartFrom(const LoopUse& other, const Box& iterations) const;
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
