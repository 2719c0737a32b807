#include "runtime/distributed/cut_loop.h"

#include <algorithm>
#include <numeric>

namespace toy {
namespace {

template <typename T>
std::span<const T> takeRecords(const int64_t*& words, int64_t count) {
  const std::span records(reinterpret_cast<const T*>(words), count);
  words += records.size_bytes() / sizeof(int64_t);
  return records;
}

/// Neighbouring uses of a stencil need much the same elements.
void addShipment(std::vector<CutLoop::Shipment>& shipments, const CutLoop::Shipment& added) {
  for (CutLoop::Shipment& known : shipments) {
    if (known.memory != added.memory) continue;
    const Box hull = known.box.joined(added.box);
    if (hull.size() > known.box.size() + added.box.size() || !known.source.box.contains(hull)) continue;
    known.box = hull;
    return;
  }
  shipments.push_back(added);
}

}  // namespace

CutLoop::CutLoop(const int64_t* description, int32_t caller) : caller_(caller) {
  const int64_t* words = description;
  const abi::LoopShape& shape = takeRecords<abi::LoopShape>(words, 1)[0];
  const std::span<const Progression> indices = takeRecords<Progression>(words, shape.rank);
  iterations_.rank = shape.rank;
  for (int64_t d = 0; d < shape.rank; ++d) iterations_.lines[d] = {0, 1, indices[d].count};
  uses_.reserve(shape.useCount);
  while (std::ssize(uses_) < shape.useCount) {
    const abi::ArrayUse& header = takeRecords<abi::ArrayUse>(words, 1)[0];
    uses_.emplace_back(header, takeRecords<abi::UseDimension>(words, header.rank));
  }
  description_ = {description, words};
  for (const LoopUse& use : uses_) {
    isEntangled_.push_back(std::ranges::any_of(uses_, [&](const LoopUse& other) {
      return other.writes() && use.sharesMemoryWith(other) &&
             (use.writes() || !(use.avoids(other) || use.isApartFrom(other, iterations_)));
    }));
  }
  const std::optional<Placement> leader = placementOfLeader(indices);
  const std::optional<Placement> data = placementOfData(leader.has_value());
  if (const std::optional<Placement>& chosen = data ? data : leader) {
    partition_.emplace(*chosen->distribution, chosen->indices.data());
    axes_ = chosen->axes;
  }
}

std::optional<Placement> CutLoop::placementOfLeader(std::span<const Progression> indices) const {
  if (shape().distribution == 0) return std::nullopt;
  const Distribution& leader = distributionNumbered(shape().distribution);
  if (leader.isTrivial() || (leader.kind == Distribution::Kind::Replicated && !has(abi::kInitializes)))
    return std::nullopt;
  Placement placement{&leader};
  std::iota(placement.axes.begin(), placement.axes.end(), 0);
  std::ranges::copy(indices, placement.indices.begin());
  return placement;
}

/// Reads travel in bulk and writes do not, so iterations go to what they write. With no leader and nothing
/// written, they go to what they read.
std::optional<Placement> CutLoop::placementOfData(bool hasLeader) const {
  if (!has(abi::kRunsAnywhere) || has(abi::kEndsEarly) || has(abi::kInitializes)) return std::nullopt;
  const int64_t written = std::ranges::count_if(uses_, &LoopUse::writes);
  const auto isNear = [](const LoopUse& use) {
    return (use.array() == nullptr && use.writes()) ||
           (use.array() != nullptr && use.array()->isReplicated());
  };
  if ((hasLeader && written != 1) || std::ranges::any_of(uses_, isNear)) return std::nullopt;
  for (const LoopUse& use : uses_) {
    const std::optional<Placement> placement =
        use.writes() || written == 0 ? use.placement(iterations_) : std::nullopt;
    if (placement && (placement->spans(iterations_) || (use.writes() && !hasLeader))) return placement;
  }
  return std::nullopt;
}

Box CutLoop::iterationsAt(const Box& positions) const {
  if (positions.isEmpty()) return {iterations_.rank};
  Box box = iterations_;
  for (int64_t d = 0; d < positions.rank; ++d) {
    if (axes_[d] != Placement::kNoAxis) box.lines[axes_[d]] = positions.lines[d];
  }
  return box;
}

bool CutLoop::copies(int64_t part, size_t use) const {
  const LoopUse& used = uses_[use];
  if (used.isPinned() || used.writes() || isEntangled(use) || (isDistributed() && !partition_->isBoxed()) ||
      (used.array() != nullptr && !used.hasBoxedPieces()))
    return false;
  if (used.isRegular()) return true;
  // A few accesses that might be anywhere in a large array are better served a page at a time.
  constexpr int64_t kBytesWorthAFault = int64_t{1} << 16;
  const Box box = boxOf(part);
  return used.footprint(box).size() * used.elementBytes() / kBytesWorthAFault <= box.size();
}

template <typename Visit>
void CutLoop::forEachPiece(const LoopUse& use, std::optional<int32_t> node, Visit visit) const {
  const DistributedArray* array = use.array();
  if (array == nullptr) {
    const std::optional<int32_t> holder = sharedHolderOf(addressOf(use.whole().data));
    if (holder && node.value_or(*holder) == *holder) visit(use.whole(), *holder);
    return;
  }
  const std::multimap<int32_t, int64_t>& targets = array->distribution().targetsByNode;
  const auto [first, end] = node ? targets.equal_range(*node) : std::pair(targets.begin(), targets.end());
  for (auto next = first; next != end; ++next) visit(array->pieceOf(next->second), next->first);
}

std::vector<CutLoop::Shipment> CutLoop::shipments(int64_t part, int32_t node) const {
  std::vector<Shipment> found;
  const Box iterations = boxOf(part);
  for (size_t use = 0; use < uses_.size(); ++use) {
    if (!copies(part, use)) continue;
    const Box wanted = uses_[use].footprint(iterations);
    forEachPiece(uses_[use], node, [&](const Tile& piece, int32_t) {
      if (const Box box = wanted.within(piece.box); !box.isEmpty())
        addShipment(found, {memoryOf(use), piece, box});
    });
  }
  return found;
}

std::vector<int32_t> CutLoop::suppliersOf(int64_t part) const {
  std::vector<int32_t> nodes;
  for (size_t use = 0; nodeCount > 1 && use < uses_.size(); ++use) {
    if (!copies(part, use)) continue;
    const Box wanted = uses_[use].footprint(boxOf(part));
    forEachPiece(uses_[use], std::nullopt, [&](const Tile& piece, int32_t node) {
      if (node != nodeOf(part) && std::ranges::count(nodes, node) == 0 && !wanted.within(piece.box).isEmpty())
        nodes.push_back(node);
    });
  }
  return nodes;
}

size_t CutLoop::memoryOf(size_t use) const {
  const Tile& own = uses_[use].whole();
  const auto isSame = [&](const LoopUse& other) {
    const Tile& theirs = other.whole();
    return own.data == theirs.data && own.steps == theirs.steps && own.box.rank == theirs.box.rank &&
           own.box.size() == theirs.box.size() && own.box.contains(theirs.box) &&
           uses_[use].elementBytes() == other.elementBytes();
  };
  const auto first = std::find_if(uses_.begin(), uses_.begin() + static_cast<ptrdiff_t>(use), isSame);
  return first - uses_.begin();
}

}  // namespace toy
