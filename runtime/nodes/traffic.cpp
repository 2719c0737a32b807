#include "runtime/nodes/traffic.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>

#include "runtime/nodes/visits.h"

namespace toy {
namespace {

constinit std::atomic<bool> isCounting = false;
constinit std::atomic<bool> isVerbose = false;
constinit std::array<std::atomic<uint64_t>, static_cast<size_t>(Traffic::Bytes) + 1> counts{};

}  // namespace

void countTraffic(Traffic kind, size_t amount) {
  if (isCounting) counts[static_cast<size_t>(kind)] += amount;
}

void noteOperation(Traffic kind, int32_t node, size_t bytes) {
  constexpr std::array kNames = {"get", "put", "amo", "executeOn", "non-blocking executeOn"};
  countTraffic(kind);
  if (!isVerbose) return;
  std::printf("%d: remote %s, node %d, %zu bytes\n", thisNode, kNames[static_cast<size_t>(kind)], node,
              bytes);
  std::fflush(stdout);
}

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

void toy_count_traffic(int32_t node, bool enabled) {
  askNode(node, [enabled] { isCounting = enabled; });
}

void toy_trace_traffic(int32_t node, bool enabled) {
  askNode(node, [enabled] { isVerbose = enabled; });
}

void toy_reset_traffic(int32_t node) {
  askNode(node, [] { std::fill(counts.begin(), counts.end(), 0); });
}

uint64_t toy_traffic(int32_t node, int32_t kind) {
  return askNode(node, [kind] { return counts[kind].load(); });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
