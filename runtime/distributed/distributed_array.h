#pragma once

#include <memory>
#include <vector>

#include "runtime/distributed/distribution.h"
#include "runtime/memory/span.h"
#include "runtime/nodes/homes.h"

namespace toy {

/// The same on every node, and never used for another array.
struct ArrayName {
  Address window;
  uint64_t serial;

  auto operator<=>(const ArrayName&) const = default;
};

/// To the program, an ordinary array whose elements lie in a window. They are in truth in *pieces*: a dense
/// array for each target, in the memory of its locale. Every node has one of these for each such array.
///
/// Positions count from 0 here at the first of the fluff.
class DistributedArray {
 public:
  struct Shape {
    int64_t distribution;
    /// With the fluff.
    PerDimension<Progression> indices;
    int64_t elementBytes;
    int32_t site;
    ArrayName name;
  };

  /// Allocates this node's pieces.
  explicit DistributedArray(const Shape& shape);
  DistributedArray(const DistributedArray&) = delete;
  DistributedArray& operator=(const DistributedArray&) = delete;
  ~DistributedArray();

  const Partition& partition() const { return partition_; }
  const Distribution& distribution() const { return partition_.distribution(); }
  bool hasFluff() const { return distribution().hasFluff(); }
  bool isReplicated() const { return distribution().kind == Distribution::Kind::Replicated; }
  int64_t elementBytes() const { return shape_.elementBytes; }
  ArrayName name() const { return shape_.name; }
  int32_t site() const { return shape_.site; }

  /// All its elements, in the window.
  const Tile& window() const { return window_; }
  Span elements() const;
  PerDimension<int64_t> positionOf(Address address) const;

  /// The elements around a position that lie in one piece with regular steps. They have `data` only on their
  /// own node. A replicated array is all on this one.
  std::pair<Tile, int32_t> tileAround(const PerDimension<int64_t>& position) const;
  /// For a partition that is boxed.
  Tile pieceOf(int64_t target) const { return Tile::dense(partition_.boxOf(target), pieces_[target]); }
  /// From `address` on.
  Extent extentAt(Address address) const;

  bool hasLayoutOf(const DistributedArray& other) const;
  /// The pieces are not part of the array's identity, so this changes only its elements.
  void exchangePieces(const DistributedArray& other) const { pieces_.swap(other.pieces_); }

 private:
  Shape shape_;
  Partition partition_;
  Tile window_;
  /// By target; null for those of other nodes. A replicated array has one.
  mutable std::vector<std::byte*> pieces_;
  /// By target and dimension, for those of this node: how many positions come before each run, and in all.
  std::vector<PerDimension<std::vector<int64_t>>> runStarts_;
};

/// Null unless the address is in the window of one.
std::shared_ptr<const DistributedArray> arrayAround(Address address);

/// For memory of another node, or in a window.
void deallocateFar(Address address);

}  // namespace toy
