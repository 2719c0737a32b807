#include "runtime/distributed/uses.h"

#include <algorithm>
#include <cstdlib>

namespace toy {
namespace {

using abi::UseDimension;

bool hasOneRest(const UseDimension& given) { return given.least == given.greatest && given.divisor == 1; }

/// What `stride` times the counter is, for these iterations.
Progression multiplesOf(const UseDimension& given, const Box& iterations) {
  if (given.axis == UseDimension::kNoAxis) return {0, 0, 1};
  return membersAt({0, given.stride, 0}, iterations.lines[given.axis]);
}

/// In elements from the tile's `data`: its lowest, and the one after its highest.
std::pair<int64_t, int64_t> reachOf(const Tile& tile) {
  std::pair<int64_t, int64_t> reach{0, 1};
  for (int64_t d = 0; d < tile.box.rank; ++d)
    (tile.steps[d] < 0 ? reach.first : reach.second) += (tile.box.lines[d].count - 1) * tile.steps[d];
  return reach;
}

Span spanOf(const Tile& tile, int64_t elementBytes) {
  const auto [first, end] = reachOf(tile);
  return {addressOf(tile.data) + (first * elementBytes), addressOf(tile.data) + (end * elementBytes)};
}

}  // namespace

bool Placement::spans(const Box& iterations) const {
  const auto own = std::span(axes).first(distribution->rank());
  return std::ssize(own) - std::ranges::count(own, kNoAxis) == iterations.rank;
}

LoopUse::LoopUse(const abi::ArrayUse& header, std::span<const UseDimension> dimensions)
    : header_(header),
      array_(arrayAround(header.data)),
      isPinned_((header.flags & abi::kHasUnknownAlias) != 0) {
  axes_.reserve(dimensions.size());
  for (const UseDimension& given : dimensions) axes_.push_back({given});
  if (array_ != nullptr && placeIn(*array_)) return;
  // Such as the rows of a matrix taken for one vector, which only the window can serve.
  isPinned_ |= isInWindow(header.data);
  whole_ = {{header.rank}, pointerTo(header.data)};
  origin_ = {};
  for (int64_t d = 0; d < header.rank; ++d) {
    axes_[d] = {dimensions[d], d, 1};
    whole_.box.lines[d] = {0, 1, dimensions[d].size};
    whole_.steps[d] = dimensions[d].step;
  }
}

bool LoopUse::placeIn(const DistributedArray& array) {
  whole_ = array.window();
  const auto data = static_cast<Address>(header_.data);
  if (array.elementBytes() != elementBytes() || (data - array.elements().begin) % elementBytes() != 0)
    return false;
  origin_ = array.positionOf(data);
  const int64_t rank = whole_.box.rank;
  bool isEntire = header_.rank == rank;
  for (int64_t d = 0; isEntire && d < rank; ++d) {
    const int64_t fluff = array.distribution().dimensions[d].fluff;
    axes_[d] = {axes_[d].given, d, 1, fluff};
    isEntire = origin_[d] == fluff && axes_[d].given.step == whole_.steps[d] &&
               axes_[d].given.size + (2 * fluff) == whole_.box.lines[d].count;
  }
  if (isEntire) return true;
  PerDimension<bool> isTaken{};
  for (Axis& axis : axes_) {
    axis = {axis.given};
    if (axis.given.size <= 1) continue;
    int64_t d = 0;
    while (d < rank && whole_.steps[d] > std::abs(axis.given.step)) ++d;
    if (d == rank || axis.given.step % whole_.steps[d] != 0 || std::exchange(isTaken[d], true)) return false;
    axis.dimension = d;
    axis.stride = axis.given.step / whole_.steps[d];
    const int64_t last = lastOf({origin_[d], axis.stride, axis.given.size});
    if (last < 0 || last >= whole_.box.lines[d].count) return false;
  }
  return true;
}

Progression LoopUse::positionsOf(const Axis& axis, const Box& iterations) {
  const UseDimension& given = axis.given;
  const Progression multiples = ascending(multiplesOf(given, iterations));
  const int64_t low = -axis.fluff;
  const int64_t high = given.size - 1 + axis.fluff;
  if (hasOneRest(given)) {
    return membersIn({multiples.first + given.least, multiples.step, multiples.count}, {low, high});
  }
  const int64_t first = std::max(floorDivide(multiples.first + given.least, given.divisor), low);
  const int64_t last = std::min(floorDivide(lastOf(multiples) + given.greatest, given.divisor), high);
  return {first, 1, std::max<int64_t>(last - first + 1, 0)};
}

Box LoopUse::footprint(const Box& iterations) const {
  Box box{whole_.box.rank};
  for (int64_t d = 0; d < box.rank; ++d) box.lines[d] = {origin_[d], 1, 1};
  for (const Axis& axis : axes_) {
    const Progression positions = positionsOf(axis, iterations);
    if (positions.count == 0 || iterations.isEmpty()) return {box.rank};
    if (axis.dimension >= 0)
      box.lines[axis.dimension] = ascending(membersAt({origin_[axis.dimension], axis.stride, 0}, positions));
  }
  return box;
}

Box LoopUse::iterationsWithin(Box iterations, const Box& limit) const {
  for (const Axis& axis : axes_) {
    const UseDimension& given = axis.given;
    if (axis.dimension < 0 || given.axis == UseDimension::kNoAxis) continue;
    const Progression bounds = limit.lines[axis.dimension];
    const Progression allowed = positionsIn(
        {origin_[axis.dimension] - (axis.fluff * axis.stride), axis.stride, given.size + (2 * axis.fluff)},
        {bounds.first, lastOf(bounds)});
    // What lies past the array's own ends is never used.
    IntegerSet multiples;
    if (allowed.first > 0 || allowed.count == 0)
      multiples.low = ((allowed.first - axis.fluff) * given.divisor) - given.least;
    if (lastOf(allowed) + 1 < given.size + (2 * axis.fluff))
      multiples.high = ((lastOf(allowed) - axis.fluff + 1) * given.divisor) - 1 - given.greatest;
    Progression& line = iterations.lines[given.axis];
    line = membersAt(line, positionsIn(multiplesOf(given, iterations), multiples));
  }
  return limit.contains(footprint(iterations)) ? iterations : Box{iterations.rank};
}

Box LoopUse::iterationsOutside(Box iterations) const {
  for (const Axis& axis : axes_) {
    const UseDimension& given = axis.given;
    if (given.axis == UseDimension::kNoAxis) continue;
    for (const IntegerSet side : {IntegerSet{.high = (-axis.fluff * given.divisor) - 1 - given.greatest},
                                  {.low = ((given.size + axis.fluff) * given.divisor) - given.least}}) {
      const Progression positions = positionsIn(multiplesOf(given, iterations), side);
      if (positions.count == 0) continue;
      iterations.lines[given.axis] = membersAt(iterations.lines[given.axis], positions);
      return iterations;
    }
  }
  return {iterations.rank};
}

abi::View LoopUse::viewOf(const Tile& tile, const Box& iterations) const {
  const Box used = footprint(iterations);
  if (used.isEmpty()) return {};
  const Tile part = tile.part(used, elementBytes());
  const auto [lowest, end] = reachOf(part);
  abi::View view{.data = static_cast<int64_t>(addressOf(part.data)) + (lowest * elementBytes()),
                 .size = end - lowest,
                 .origin = -lowest};
  for (size_t index = 0; index < axes_.size(); ++index) {
    const Axis& axis = axes_[index];
    if (axis.dimension < 0) continue;
    const Progression positions = positionsOf(axis, iterations);
    const Progression multiples =
        axis.given.divisor == 1 ? multiplesOf(axis.given, iterations) : Progression{};
    // The elements from one of `positions` to the next, the first of which may be the last of the part's.
    const int64_t step = axis.stride > 0 ? part.steps[axis.dimension] : -part.steps[axis.dimension];
    const int64_t start = axis.stride > 0 ? positions.first : lastOf(positions);
    const int64_t rest = hasOneRest(axis.given) ? axis.given.least : 0;
    view.origin += (multiples.first + rest - start) / positions.step * step;
    view.perCounter[index] = multiples.step / positions.step * step;
    view.perRest[index] = hasOneRest(axis.given) ? 0 : step;
  }
  return view;
}

std::optional<Placement> LoopUse::placement(const Box& iterations) const {
  if (!hasBoxedPieces() || footprint(iterations).isEmpty()) return std::nullopt;
  Placement placement{&array_->distribution()};
  placement.axes.fill(Placement::kNoAxis);
  PerDimension<Progression> positions{};
  for (int64_t d = 0; d < whole_.box.rank; ++d) positions[d] = {origin_[d], 1, 1};
  for (const Axis& axis : axes_) {
    const UseDimension& given = axis.given;
    if (axis.dimension < 0) continue;
    const Progression multiples = multiplesOf(given, iterations);
    const bool moves = given.axis != UseDimension::kNoAxis;
    // A rest may vary where one target has the whole dimension, as for the columns of rows.
    const bool isShared = array_->distribution().dimensions[axis.dimension].targets > 1;
    if ((moves && std::ranges::count(placement.axes, given.axis) != 0) || (isShared && !hasOneRest(given)))
      return std::nullopt;
    if (!hasOneRest(given)) continue;
    placement.axes[axis.dimension] = given.axis;
    positions[axis.dimension] = membersAt({origin_[axis.dimension], axis.stride, 0},
                                          {multiples.first + given.least, multiples.step, multiples.count});
  }
  for (int64_t d = 0; d < whole_.box.rank; ++d)
    placement.indices[d] = membersAt(array_->partition().indicesOf(d), positions[d]);
  return placement;
}

bool LoopUse::isRegular() const {
  return std::ranges::all_of(axes_, [](const Axis& axis) { return hasOneRest(axis.given); });
}

bool LoopUse::sharesMemoryWith(const LoopUse& other) const {
  if (array_ != nullptr || other.array_ != nullptr) return array_ == other.array_;
  return !spanOf(whole_, elementBytes()).within(spanOf(other.whole_, other.elementBytes())).isEmpty();
}

bool LoopUse::avoids(const LoopUse& other) const {
  if (header_.data != other.header_.data || header_.rank != other.header_.rank) return false;
  bool isApart = false;
  for (size_t index = 0; index < axes_.size(); ++index) {
    const UseDimension& own = axes_[index].given;
    const UseDimension& theirs = other.axes_[index].given;
    if (own.step != theirs.step || own.size != theirs.size) return false;
    isApart |= own.axis == theirs.axis && own.stride == theirs.stride && own.divisor == 1 &&
               theirs.divisor == 1 && (own.greatest < theirs.least || theirs.greatest < own.least);
  }
  return isApart;
}

bool LoopUse::isApartFrom(const LoopUse& other, const Box& iterations) const {
  return array_ != nullptr && array_ == other.array_ && !isPinned_ && !other.isPinned_ &&
         footprint(iterations).within(other.footprint(iterations)).isEmpty();
}

bool LoopUse::coversArray(const Box& iterations) const {
  const auto isInOrder = [](const Axis& axis) {
    return axis.given.axis == axis.dimension && axis.given.stride == 1 && axis.given.divisor == 1 &&
           axis.stride == 1;
  };
  return array_ != nullptr && !isPinned_ && !array_->isReplicated() &&
         std::ranges::all_of(axes_, isInOrder) && footprint(iterations).size() == whole_.box.size();
}

}  // namespace toy
