#include "runtime/nodes/kernel_copies.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device/events.h"
#include "runtime/device/launch.h"
#include "runtime/device/reach.h"
#include "runtime/device/staged_ranges.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/allocator.h"
#include "runtime/memory/changed_bytes.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"

namespace toy {
namespace {

using abi::AccessKind;

/// A copy keeps its original's alignment up to this.
constexpr size_t kAlignment = 256;

struct Copy {
  Span original;
  bool isWritten = false;
  void* memory = nullptr;
  std::vector<std::byte> before = {};

  std::byte* data() const { return static_cast<std::byte*>(memory) + (original.begin % kAlignment); }
};

std::optional<Span> farRangeOf(const abi::Launch& launch, const abi::Access& access) {
  if (!hasPointer(access)) return std::nullopt;
  const Address pointer = pointerOf(launch, access);
  if (!isFar(pointer)) return std::nullopt;
  const std::shared_ptr<const DistributedArray> array = arrayAround(pointer);
  // An index may reach an array's fluff, which is outside its range.
  if (array != nullptr && (array->hasFluff() || access.kind == AccessKind::Allocation))
    return array->elements();
  const Span range = rangeOf(launch, access);
  if (range.isEmpty()) return Span{pointer, pointer};
  return Span{std::min(range.begin, pointer), std::max(range.end, pointer)};
}

/// In order, and apart.
std::vector<Copy> listCopies(const abi::Launch& launch) {
  std::vector<Copy> ranges;
  for (const abi::Access& access : accessesOf(launch)) {
    if (const std::optional<Span> range = farRangeOf(launch, access))
      ranges.push_back({*range, (access.mode & abi::kWrite) != 0});
  }
  std::ranges::sort(ranges, {}, [](const Copy& copy) { return copy.original.begin; });
  std::vector<Copy> copies;
  for (const Copy& range : ranges) {
    if (copies.empty() || range.original.begin > copies.back().original.end) copies.push_back(range);
    copies.back().original.end = std::max(copies.back().original.end, range.original.end);
    copies.back().isWritten |= range.isWritten;
  }
  return copies;
}

/// A launch with no far ranges may still be led to far memory by what it loads.
bool launchUnlessLedAfar(const abi::Launch& launch) {
  // On one node only the elements of distributed arrays are far.
  const auto mayLeadAfar = [](const abi::Access& access) {
    return nodeCount > 1 ? !hasPointer(access)
                         : access.kind == AccessKind::Group || access.kind == AccessKind::Arrays;
  };
  if (std::ranges::any_of(accessesOf(launch), mayLeadAfar)) {
    const std::vector<Span> variables = StagedRanges(launch).variables();
    const std::lock_guard lock(heap().mutex());
    if (reachesFarMemory(launch, variables)) return false;
  }
  launchOnOwnMemory(launch);
  return true;
}

bool launchOnCopies(const abi::Launch& launch, std::vector<Copy>& copies) {
  for (Copy& copy : copies) {
    const size_t bytes = copy.original.size();
    // Any allocation this large has the alignment.
    copy.memory = allocateArray(bytes + (4 * kAlignment), abi::kHostLocale, launch.kernel->site);
    std::memcpy(copy.data(), pointerTo(copy.original.begin), bytes);
    if (copy.isWritten) copy.before.assign(copy.data(), copy.data() + bytes);
  }
  const auto* given = static_cast<const std::byte*>(launch.parameters);
  std::vector parameters(given, given + launch.parameterBytes);
  abi::Launch redirected = launch;
  redirected.parameters = parameters.data();
  for (const abi::Access& access : accessesOf(launch)) {
    if (!farRangeOf(launch, access)) continue;
    const Address pointer = pointerOf(launch, access);
    const Copy& copy =
        *std::ranges::find_if(copies, [&](Copy& each) { return pointer <= each.original.end; });
    setPointer(redirected, access.parameter, addressOf(copy.data()) + (pointer - copy.original.begin));
  }
  const bool hasRun = launchUnlessLedAfar(redirected);
  abi::toy_wait();
  for (const Copy& copy : copies) {
    storeChangedBytes(pointerTo(copy.original.begin), copy.before.data(), copy.data(), copy.before.size());
    deallocate(copy.memory);
  }
  return hasRun;
}

/// Returns what keeps the kernel from running, or null if it has been launched.
const char* attempt(const abi::Launch& launch) {
  const auto hasUnknownExtent = [&](const abi::Access& access) {
    if (access.kind != AccessKind::Allocation) return false;
    const Address pointer = pointerOf(launch, access);
    return isFar(pointer) && arrayAround(pointer) == nullptr;
  };
  if (std::ranges::any_of(accessesOf(launch), hasUnknownExtent))
    return "uses a c_ptr to another locale's memory";
  std::vector<Copy> copies = listCopies(launch);
  // What a copy has counted cannot be merged with what the holder has meanwhile.
  if ((launch.flags & abi::kHasAtomics) != 0 && std::ranges::any_of(copies, &Copy::isWritten))
    return "has atomic operations and writes another locale's memory";
  const bool hasRun = copies.empty() ? launchUnlessLedAfar(launch) : launchOnCopies(launch, copies);
  return hasRun ? nullptr : "follows a reference to another locale's memory";
}

}  // namespace

void launchNearFarMemory(const abi::Launch& launch) {
  if (const char* obstacle = attempt(launch)) {
    fail(launch.kernel->site, std::string("this loop must run on the GPU, but ") + obstacle +
                                  ", which a kernel cannot; give it data of the locale that has the GPU");
  }
}

bool abi::toy_try_launch(const Launch* launch) {
  if (!toy_has_far_memory) {
    launchOnOwnMemory(*launch);
    return true;
  }
  const double start = isProfiling() ? secondsNow() : 0;
  const char* obstacle = attempt(*launch);
  if (obstacle != nullptr && isProfiling()) profileDeclinedLaunch(launch->kernel->site, obstacle, start);
  return obstacle == nullptr;
}

}  // namespace toy
