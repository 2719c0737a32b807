#include "runtime/profile/traffic.h"

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/device/platform_choice.h"
#include "runtime/device/reach.h"

namespace toy {
namespace {

/// The bytes that a kernel uses in a stretch of memory, which are fewer than its size for a column, say.
struct Extent {
  Span span;
  double bytes;
};

Extent extentOf(const abi::Launch& launch, const abi::Access& access) {
  const Span span = spanUsedBy(launch, access);
  double elements = 0;
  for (const abi::Sweep& sweep : std::span(launch.sweeps, launch.sweepCount)) {
    if (sweep.heading.access != &access - launch.accesses) continue;
    double swept = std::max(static_cast<double>(sweep.greatest) - static_cast<double>(sweep.least), 0.0) + 1;
    for (const auto [step, count] : sweep.loops)
      swept *= step != 0 ? static_cast<double>(std::max<int64_t>(count, 1)) : 1;
    elements += swept;
  }
  const auto size = static_cast<double>(span.size());
  return {span, elements > 0 ? std::min(size, elements * static_cast<double>(access.elementBytes)) : size};
}

/// Counts what several of them share once.
double bytesIn(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, [](const Extent& extent) { return extent.span.begin; });
  double total = 0;
  for (auto next = extents.begin(); next != extents.end();) {
    Extent group = *next++;
    for (; next != extents.end() && next->span.begin < group.span.end; ++next)
      group = {{group.span.begin, std::max(group.span.end, next->span.end)}, group.bytes + next->bytes};
    total += std::min(group.bytes, static_cast<double>(group.span.size()));
  }
  return total;
}

}  // namespace

double estimateTraffic(const abi::Launch& launch) {
  std::vector<Extent> read;
  std::vector<Extent> written;
  for (const abi::Access& access : accessesOf(launch)) {
    if (access.kind == abi::AccessKind::Strings) continue;
    if (!hasPointer(access)) return 0;
    const Extent extent = extentOf(launch, access);
    if ((access.mode & abi::kRead) != 0) read.push_back(extent);
    if ((access.mode & abi::kWrite) != 0) written.push_back(extent);
  }
  return bytesIn(std::move(read)) + bytesIn(std::move(written));
}

double peakBandwidth(int32_t locale) {
  constexpr int32_t kMemoryKilohertz = 36;
  constexpr int32_t kBusBits = 37;
  const auto attribute = [&](int32_t number) {
    return static_cast<double>(chosenPlatform().attribute(locale - 1, number));
  };
  // The driver takes most of a millisecond to tell the clock's rate.
  thread_local std::map<int32_t, double> known;
  const auto [peak, isNew] = known.try_emplace(locale);
  // Data moves on both edges of the clock.
  if (isNew) peak->second = attribute(kMemoryKilohertz) * 1e3 * 2 * attribute(kBusBits) / 8;
  return peak->second;
}

}  // namespace toy
