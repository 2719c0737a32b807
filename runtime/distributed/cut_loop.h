#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/distributed/uses.h"

namespace toy {

/// A loop that is cut into parts, one for each target of a distribution, or else into one part. The
/// distribution is its leader's, unless nothing could tell that it follows an array instead. From the loop's
/// description, each node works out by itself what every part needs of it, so none has to ask.
class CutLoop {
 public:
  /// Elements of one use's memory that a part needs from another locale.
  struct Shipment {
    /// See `memoryOf`.
    size_t memory;
    /// Has `data` on its own node.
    Tile source;
    Box box;
  };

  /// `caller` is the locale that reached the loop.
  CutLoop(const int64_t* description, int32_t caller);

  int32_t caller() const { return caller_; }
  std::span<const int64_t> description() const { return description_; }
  const abi::LoopShape& shape() const {
    return *reinterpret_cast<const abi::LoopShape*>(description_.data());
  }
  bool has(abi::LoopFlag flag) const { return (shape().flags & flag) != 0; }
  bool isDistributed() const { return partition_.has_value(); }
  const std::vector<LoopUse>& uses() const { return uses_; }
  const Box& iterations() const { return iterations_; }

  int64_t partCount() const { return isDistributed() ? partition_->targetCount() : 1; }
  int32_t localeOf(int64_t part) const {
    return isDistributed() ? partition_->distribution().locales[part] : caller_;
  }
  int32_t nodeOf(int64_t part) const { return nodeOfLocale(localeOf(part)); }
  int64_t neighboursOf(int64_t part) const { return isDistributed() ? partition_->neighboursOf(part) : 0; }
  /// The first of the part's boxes, which is empty only if the part is.
  Box boxOf(int64_t part) const {
    return isDistributed() ? iterationsAt(partition_->boxOf(part)) : iterations_;
  }

  template <typename Visit>
  void forEachBox(int64_t part, Visit visit) const {
    if (!isDistributed()) return visit(iterations_);
    partition_->forEachBox(part, [&](const Box& positions) { visit(iterationsAt(positions)); });
  }

  /// The first use that has the same `whole` as this one.
  size_t memoryOf(size_t use) const;
  /// Whether the use must see what the loop itself writes, which rules out a copy.
  bool isEntangled(size_t use) const { return isEntangled_[use]; }
  /// Whether the part reads the use from a copy, where it does not hold the elements.
  bool copies(int64_t part, size_t use) const;
  /// What `node` holds of those copies.
  std::vector<Shipment> shipments(int64_t part, int32_t node) const;
  /// The other nodes that hold any.
  std::vector<int32_t> suppliersOf(int64_t part) const;

 private:
  std::optional<Placement> placementOfLeader(std::span<const Progression> indices) const;
  std::optional<Placement> placementOfData(bool hasLeader) const;
  Box iterationsAt(const Box& positions) const;
  /// Visits each piece of a use's memory, with its node.
  template <typename Visit>
  void forEachPiece(const LoopUse& use, std::optional<int32_t> node, Visit visit) const;

  std::span<const int64_t> description_;
  int32_t caller_;
  Box iterations_;
  std::optional<Partition> partition_;
  /// As in `Placement`.
  PerDimension<int64_t> axes_{};
  std::vector<LoopUse> uses_;
  std::vector<bool> isEntangled_;
};

}  // namespace toy
