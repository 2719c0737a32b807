#pragma once

#include <map>
#include <vector>

#include "runtime/distributed/box.h"

namespace toy {

/// Gives each index of a space to one of a grid of locales, its *targets*, which count in row-major order.
struct Distribution {
  /// Module Distribution knows these numbers.
  enum class Kind : uint8_t { Block, BlockCyclic, Replicated };

  struct Dimension {
    /// Of the grid.
    int64_t targets;
    /// Block: the bounding box's low bound and size. BlockCyclic: where a cycle starts, and a block's size.
    int64_t start;
    int64_t extent;
    /// How far a periodic array reaches past its domain.
    int64_t fluff;
  };

  Kind kind = Kind::Block;
  std::vector<Dimension> dimensions;
  std::vector<int32_t> locales;
  std::multimap<int32_t, int64_t> targetsByNode;

  int64_t rank() const { return std::ssize(dimensions); }
  /// The grid's coordinate for an index, in one dimension.
  int64_t ownerOf(int64_t dimension, int64_t index) const;
  /// The positions in `indices` that have this coordinate, in order.
  std::vector<Progression> positionsOf(int64_t dimension, int64_t coordinate, Progression indices) const;
  bool hasFluff() const;
  /// Where this node keeps its copy of a replicated array.
  int32_t replicaLocale() const;
  /// Whether its arrays can be ordinary ones.
  bool isTrivial() const;
};

/// `number` is what a domain holds, on any node.
const Distribution& distributionNumbered(int64_t number);

/// The positions of one domain's indices that each target has: in each dimension, some *runs*.
class Partition {
 public:
  Partition(const Distribution& distribution, const Progression* indices);

  const Distribution& distribution() const { return distribution_; }
  int64_t targetCount() const { return std::ssize(distribution_.locales); }
  const std::vector<Progression>& runsOf(int64_t target, int64_t dimension) const {
    return runs_[dimension][target / gridSteps_[dimension] % distribution_.dimensions[dimension].targets];
  }
  Progression indicesOf(int64_t dimension) const { return indices_[dimension]; }
  int64_t targetAt(const PerDimension<int64_t>& position) const;
  /// How many targets are next to this one in the grid.
  int64_t neighboursOf(int64_t target) const;
  /// Whether every target's positions are one box.
  bool isBoxed() const { return isBoxed_; }
  /// The first of its boxes, or an empty one.
  Box boxOf(int64_t target) const;

  template <typename Visit>
  void forEachBox(int64_t target, Visit visit) const {
    Box box{distribution_.rank()};
    visitBoxes(target, 0, box, visit);
  }

 private:
  template <typename Visit>
  void visitBoxes(int64_t target, int64_t dimension, Box& box, Visit& visit) const {
    if (dimension == box.rank) return visit(box);
    for (const Progression run : runsOf(target, dimension)) {
      box.lines[dimension] = run;
      visitBoxes(target, dimension + 1, box, visit);
    }
  }

  const Distribution& distribution_;
  PerDimension<Progression> indices_{};
  PerDimension<int64_t> gridSteps_{};
  /// By dimension and coordinate.
  PerDimension<std::vector<std::vector<Progression>>> runs_;
  bool isBoxed_ = true;
};

}  // namespace toy
