#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/nodes/nodes_abi.h"

/// Sets of integers with a regular shape, and memory that holds an element for each point of one.
namespace toy {

using abi::Progression;

template <typename T>
using PerDimension = std::array<T, abi::kMostDistributedDimensions>;

constexpr int64_t lastOf(Progression line) { return line.first + ((line.count - 1) * line.step); }
int64_t floorDivide(int64_t dividend, int64_t divisor);

/// The integers from `low` to `high` that leave `residue` when divided by `modulus`.
struct IntegerSet {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
  int64_t modulus = 1;
  int64_t residue = 0;
};

/// The positions, from 0, at which `line` has a member of `set`. They ascend, whether or not the line does.
Progression positionsIn(Progression line, const IntegerSet& set);
/// The members of `line` at those positions.
constexpr Progression membersAt(Progression line, Progression positions) {
  return {line.first + (positions.first * line.step), positions.step * line.step, positions.count};
}
/// The same integers, with a step that is positive.
constexpr Progression ascending(Progression line) {
  if (line.count <= 1 || line.step == 0) return {line.first, 1, std::min<int64_t>(line.count, 1)};
  return line.step > 0 ? line : Progression{lastOf(line), -line.step, line.count};
}
/// The members of `line`, which ascends, that are in `set`.
inline Progression membersIn(Progression line, const IntegerSet& set) {
  if (line.step != 1 || set.modulus != 1) return membersAt(line, positionsIn(line, set));
  const int64_t first = std::max(line.first, set.low);
  const int64_t last = std::min(lastOf(line), set.high);
  return first <= last ? Progression{first, 1, last - first + 1} : Progression{line.first, 1, 0};
}

/// Its progressions ascend.
struct Box {
  int64_t rank = 0;
  PerDimension<Progression> lines{};

  int64_t size() const {
    int64_t product = 1;
    for (int64_t d = 0; d < rank; ++d) product *= lines[d].count;
    return product;
  }
  bool isEmpty() const { return size() == 0; }
  Box within(const Box& other) const;
  bool contains(const Box& other) const { return other.within(*this).size() == other.size(); }
  /// The least box with steps of 1 that holds both.
  Box joined(const Box& other) const;
};

struct Tile {
  Box box;
  /// Of the box's first point.
  std::byte* data = nullptr;
  /// In elements, from one point to the next.
  PerDimension<int64_t> steps{};

  static Tile dense(const Box& box, std::byte* data);
  /// The same memory, for some of the points.
  Tile part(const Box& inner, int64_t elementBytes) const;
};

/// Copies the points that both have, between any of this node's devices.
void copyCommonPoints(const Tile& target, const Tile& source, int64_t elementBytes);

}  // namespace toy
