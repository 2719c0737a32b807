#include "runtime/distributed/box.h"

#include <algorithm>
#include <utility>

#include "runtime/abi.h"

namespace toy {
namespace {

__extension__ using Wide = __int128;

Wide floorOf(Wide dividend, Wide divisor) {
  const Wide quotient = dividend / divisor;
  return quotient * divisor != dividend && (dividend < 0) != (divisor < 0) ? quotient - 1 : quotient;
}

Wide modulo(Wide value, Wide modulus) { return value - (floorOf(value, modulus) * modulus); }

/// The greatest common divisor, and the factor by which `value` is congruent to that.
std::pair<Wide, Wide> extendedGcd(Wide value, Wide modulus) {
  std::pair<Wide, Wide> older{modulus, 0};
  for (std::pair<Wide, Wide> newer{modulo(value, modulus), 1}; newer.first != 0;) {
    const Wide quotient = older.first / newer.first;
    older = std::exchange(newer,
                          {older.first - (quotient * newer.first), older.second - (quotient * newer.second)});
  }
  return older;
}

}  // namespace

int64_t floorDivide(int64_t dividend, int64_t divisor) {
  return divisor == 1 ? dividend : static_cast<int64_t>(floorOf(dividend, divisor));
}

Progression positionsIn(Progression line, const IntegerSet& set) {
  constexpr Progression kNone{0, 1, 0};
  if (line.count <= 1 || line.step == 0) {
    const bool isMember = set.low <= line.first && line.first <= set.high &&
                          (set.modulus == 1 || modulo(Wide{line.first} - set.residue, set.modulus) == 0);
    return isMember ? Progression{0, 1, line.count} : kNone;
  }
  Wide near = Wide{line.step > 0 ? set.low : set.high} - line.first;
  Wide far = Wide{line.step > 0 ? set.high : set.low} - line.first;
  if (line.step != 1) {
    near = -floorOf(-near, line.step);
    far = floorOf(far, line.step);
  }
  Wide first = std::max<Wide>(near, 0);
  const Wide last = std::min<Wide>(far, line.count - 1);
  Wide period = 1;
  if (set.modulus != 1) {
    const auto [divisor, factor] = extendedGcd(line.step, set.modulus);
    const Wide distance = modulo(Wide{set.residue} - line.first, set.modulus);
    if (distance % divisor != 0) return kNone;
    period = set.modulus / divisor;
    first += modulo((distance / divisor * factor) - first, period);
  }
  if (first > last) return kNone;
  const auto step = static_cast<int64_t>(period);
  return {static_cast<int64_t>(first), step, (static_cast<int64_t>(last - first) / step) + 1};
}

Box Box::within(const Box& other) const {
  Box common{rank};
  if (other.isEmpty()) return common;
  for (int64_t d = 0; d < rank; ++d) {
    const Progression limit = other.lines[d];
    common.lines[d] = membersIn(lines[d], {limit.first, lastOf(limit), limit.step, limit.first});
    if (common.lines[d].count == 0) break;
  }
  return common;
}

Box Box::joined(const Box& other) const {
  Box hull{rank};
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t first = std::min(lines[d].first, other.lines[d].first);
    hull.lines[d] = {first, 1, std::max(lastOf(lines[d]), lastOf(other.lines[d])) - first + 1};
  }
  return hull;
}

Tile Tile::dense(const Box& box, std::byte* data) {
  Tile tile{box, data};
  for (int64_t d = box.rank, step = 1; d-- > 0; step *= box.lines[d].count) tile.steps[d] = step;
  return tile;
}

Tile Tile::part(const Box& inner, int64_t elementBytes) const {
  Tile result{inner, data};
  for (int64_t d = 0; d < box.rank; ++d) {
    const Progression own = box.lines[d];
    result.data += (inner.lines[d].first - own.first) / own.step * steps[d] * elementBytes;
    result.steps[d] = inner.lines[d].count > 1 ? inner.lines[d].step / own.step * steps[d] : steps[d];
  }
  return result;
}

void copyCommonPoints(const Tile& target, const Tile& source, int64_t elementBytes) {
  const Box common = target.box.within(source.box);
  if (common.isEmpty()) return;
  const Tile to = target.part(common, elementBytes);
  const Tile from = source.part(common, elementBytes);
  PerDimension<int64_t> sizes{};
  for (int64_t d = 0; d < common.rank; ++d) sizes[d] = common.lines[d].count;
  const abi::ArrayRegion targetRegion{to.data, to.steps.data()};
  const abi::ArrayRegion sourceRegion{from.data, from.steps.data()};
  abi::toy_copy_array(&targetRegion, &sourceRegion, sizes.data(), static_cast<int32_t>(common.rank),
                      elementBytes);
}

}  // namespace toy
