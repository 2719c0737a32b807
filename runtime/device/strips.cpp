#include "runtime/device/strips.h"

#include <algorithm>
#include <optional>

namespace toy {
namespace {

/// `later` does not begin before `first`.
std::optional<Strip> hullOf(const Strip& first, const Strip& later) {
  const size_t distance = later.begin - first.begin;
  if (first.count == 1 && later.count == 1)
    return Strip{first.begin, std::max(first.bytes, distance + later.bytes)};
  if (first.count == 1 || later.count == 1 || first.pitch != later.pitch) return std::nullopt;
  const size_t row = (distance + (first.pitch / 2)) / first.pitch;
  const Address level = later.begin - (row * first.pitch);
  const Address begin = std::min(first.begin, level);
  const size_t bytes = std::max(first.begin + first.bytes, level + later.bytes) - begin;
  if (bytes > first.pitch) return std::nullopt;
  return Strip{begin, bytes, std::max(first.count, row + later.count), first.pitch};
}

}  // namespace

std::vector<Strip> Strip::within(Span limit) const {
  std::vector<Strip> parts;
  const auto addRow = [&](size_t row) {
    const Span span = limit.within({begin + (row * pitch), begin + (row * pitch) + bytes});
    if (!span.isEmpty()) parts.push_back({span.begin, span.size()});
  };
  if (count == 1) {
    addRow(0);
    return parts;
  }
  const size_t first = limit.begin > begin ? std::min(count, roundUp(limit.begin - begin, pitch) / pitch) : 0;
  const size_t past =
      limit.end < begin + bytes ? first : std::clamp(((limit.end - begin - bytes) / pitch) + 1, first, count);
  if (first > 0) addRow(first - 1);
  if (past > first) parts.push_back({begin + (first * pitch), bytes, past - first, pitch});
  if (past < count) addRow(past);
  return parts;
}

std::vector<Strip> joined(std::vector<Strip> strips) {
  std::ranges::sort(strips, {}, &Strip::begin);
  std::vector<Strip> result;
  for (const Strip& strip : strips) {
    const std::optional<Strip> hull = result.empty() ? std::nullopt : hullOf(result.back(), strip);
    if (hull && hull->size() <= result.back().size() + strip.size()) {
      result.back() = *hull;
    } else {
      result.push_back(strip);
    }
  }
  return result;
}

}  // namespace toy
