#include "runtime/nodes/kernel_copies.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device/staged_ranges.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/library/monitor.h"
#include "runtime/memory/allocator.h"
#include "runtime/memory/changed_bytes.h"
#include "runtime/memory/region.h"
#include "runtime/nodes/address_space.h"
#include "runtime/services.h"
#include "runtime/nodes/visits.h"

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

[[noreturn]] void refuse(const abi::Launch& launch, const char* what) {
  fail(launch.kernel->site, std::string("this loop uses ") + what +
                                " of another locale, which a kernel cannot reach; make a copy of it on the "
                                "locale that has the GPU");
}

/// A word that is no reference may look like one, so its class must be one that the kernel uses.
void refuseFarObjects(const abi::Launch& launch) {
  const std::span words(static_cast<const uint64_t*>(launch.parameters),
                        launch.parameterBytes / sizeof(uint64_t));
  for (const abi::Access& access : std::span(launch.accesses, launch.accessCount)) {
    if (access.kind != AccessKind::Objects && access.kind != AccessKind::NewObjects) continue;
    for (const uint64_t word : words.subspan(sizeof(abi::KernelHeader) / sizeof(uint64_t))) {
      if (word >> abi::kClassShift == static_cast<uint64_t>(access.id) && isFar(withoutClass(word)))
        refuse(launch, "an object");
    }
  }
}

std::optional<Span> farRangeOf(const abi::Launch& launch, const abi::Access& access) {
  if (access.kind != AccessKind::Range && access.kind != AccessKind::Allocation) return std::nullopt;
  const Address pointer = pointerOf(launch, access);
  if (!isFar(pointer)) return std::nullopt;
  const std::shared_ptr<const DistributedArray> array = arrayAround(pointer);
  // An index may reach an array's fluff, which is outside its range.
  if (array != nullptr && (array->hasFluff() || access.kind == AccessKind::Allocation))
    return array->elements();
  if (access.kind == AccessKind::Allocation) refuse(launch, "a c_ptr to memory");
  const Span range = rangeOf(launch, access);
  if (range.isEmpty()) return Span{pointer, pointer};
  return Span{std::min(range.begin, pointer), std::max(range.end, pointer)};
}

/// In order, and apart.
std::vector<Copy> listCopies(const abi::Launch& launch) {
  std::vector<Copy> ranges;
  for (const abi::Access& access : std::span(launch.accesses, launch.accessCount)) {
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

void runOnCopies(abi::Launch launch, std::vector<Copy>& copies) {
  for (Copy& copy : copies) {
    const size_t bytes = copy.original.size();
    // Any allocation this large has the alignment.
    copy.memory = allocateArray(bytes + (4 * kAlignment), abi::kHostLocale, launch.kernel->site);
    std::memcpy(copy.data(), pointerTo(copy.original.begin), bytes);
    if (copy.isWritten) copy.before.assign(copy.data(), copy.data() + bytes);
  }
  const auto* given = static_cast<const std::byte*>(launch.parameters);
  std::vector parameters(given, given + launch.parameterBytes);
  for (const abi::Access& access : std::span(launch.accesses, launch.accessCount)) {
    if (!farRangeOf(launch, access)) continue;
    const Address pointer = pointerOf(launch, access);
    const Copy& copy =
        *std::ranges::find_if(copies, [&](Copy& each) { return pointer <= each.original.end; });
    const Address redirected = addressOf(copy.data()) + (pointer - copy.original.begin);
    std::memcpy(&parameters[access.parameter], &redirected, sizeof redirected);
  }
  launch.parameters = parameters.data();
  abi::toy_launch(&launch);
  abi::toy_wait();
  for (const Copy& copy : copies) {
    storeChangedBytes(pointerTo(copy.original.begin), copy.before.data(), copy.data(), copy.before.size());
    deallocate(copy.memory);
  }
}

}  // namespace

bool launchOnCopiesOfFarMemory(const abi::Launch& launch) {
  refuseFarObjects(launch);
  std::vector<Copy> copies = listCopies(launch);
  if (copies.empty()) return false;
  // Atomic updates to two copies of one variable could not be merged, so such kernels take turns.
  const bool takesTurns = (launch.flags & abi::kHasAtomics) != 0;
  constexpr Address kTurn = 1;
  if (takesTurns) runOn(0, [] { toy_monitor_enter(kTurn); });
  runOnCopies(launch, copies);
  if (takesTurns) runOn(0, [] { toy_monitor_leave(kTurn); });
  return true;
}

}  // namespace toy
