#include "runtime/profile/traffic.h"

#include <algorithm>
#include <vector>

#include "runtime/device/platform_choice.h"
#include "runtime/device/reach.h"

namespace toy {
namespace {

/// Counts what several of them share once.
int64_t bytesIn(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  Address covered = 0;
  Address bytes = 0;
  for (const Span span : spans) {
    bytes += std::max(span.end, covered) - std::max(span.begin, covered);
    covered = std::max(covered, span.end);
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

int64_t estimateTraffic(const abi::Launch& launch) {
  std::vector<Span> read;
  std::vector<Span> written;
  for (const abi::Access& access : accessesOf(launch)) {
    if (access.kind == abi::AccessKind::Strings) continue;
    if (access.kind != abi::AccessKind::Range && access.kind != abi::AccessKind::Allocation) return 0;
    const Span span = spanUsedBy(launch, access);
    if ((access.mode & abi::kRead) != 0) read.push_back(span);
    if ((access.mode & abi::kWrite) != 0) written.push_back(span);
  }
  return bytesIn(std::move(read)) + bytesIn(std::move(written));
}

double peakBandwidth(int32_t locale) {
  constexpr int32_t kMemoryKilohertz = 36;
  constexpr int32_t kBusBits = 37;
  const auto attribute = [&](int32_t number) {
    return static_cast<double>(chosenPlatform().attribute(locale - 1, number));
  };
  // Data moves on both edges of the clock.
  return attribute(kMemoryKilohertz) * 1e3 * 2 * attribute(kBusBits) / 8;
}

}  // namespace toy
