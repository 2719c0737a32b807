#include "runtime/device/streamed_arrays.h"

#include <algorithm>
#include <mutex>

#include "runtime/device/gpu.h"
#include "runtime/device/reach.h"
#include "runtime/device/staged_ranges.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/transfer.h"

namespace toy {
namespace {

using abi::AccessKind;

/// The large array that an access names, or null.
Region* arrayOf(const abi::Launch& launch, const abi::Access& access) {
  if (!hasPointer(access)) return nullptr;
  Region* region = heap().find(pointerOf(launch, access));
  return region != nullptr && region->pool == nullptr && region->family.holdsArrays() &&
                 region->family.contents != Contents::Foreign
             ? region
             : nullptr;
}

/// Whether the kernel may come to the region by a pointer that is not among its parameters.
bool mayLoadPointerTo(const abi::Launch& launch, const Region& region) {
  return (launch.kernel->flags & (abi::kRelocates | abi::kStoresPointers)) != 0 ||
         std::ranges::any_of(accessesOf(launch), [&](const abi::Access& access) {
           return access.kind == AccessKind::Arrays ||
                  (access.kind == AccessKind::Group &&
                   region.family == Family{Contents::NestedArrays, access.id});
         });
}

/// What its elements lead to is found by following them, which needs them among the launch's data.
bool mayLeadElsewhere(const abi::Launch& launch, const Region* array) {
  const auto isFollowed = [&](const abi::Access& access) {
    return arrayOf(launch, access) == array && access.ignoredWords != ~uint64_t{0};
  };
  return !std::ranges::all_of(accessesOf(launch), hasPointer) &&
         std::ranges::any_of(accessesOf(launch), isFollowed);
}

std::vector<Region*> chooseArrays(Gpu& gpu, const abi::Launch& launch, StreamedArrays::Choice choice) {
  const std::lock_guard lock(heap().mutex());
  std::vector<Region*> arrays;
  for (const abi::Access& access : accessesOf(launch)) {
    Region* array = arrayOf(launch, access);
    if (array != nullptr && !mayLoadPointerTo(launch, *array) && !mayLeadElsewhere(launch, array) &&
        std::ranges::count(arrays, array) == 0)
      arrays.push_back(array);
  }
  if (choice == StreamedArrays::Choice::All) return arrays;
  std::erase_if(arrays, [&](const Region* array) { return staysOn(gpu, *array); });
  std::ranges::sort(arrays, std::greater(),
                    [](const Region* array) { return std::pair(array->used().size(), array->start); });
  // A small array may be used many times. To copy a large one would only leave the bus idle in one direction.
  const size_t room = (gpu.device().freeBytes() + reclaimableBytes(gpu)) / 4;
  for (size_t kept = 0; arrays.size() > 1 && (kept += arrays.back()->span.size()) <= room;) arrays.pop_back();
  return arrays;
}

}  // namespace

StreamedArrays::StreamedArrays(Gpu& gpu, const abi::Launch& launch, Choice choice)
    : original_(launch), launch_(launch) {
  // To the rest of the runtime the kernel is like a C function: what it uses must stay with the host.
  abi::toy_begin_c_call(false);
  const auto* given = static_cast<const std::byte*>(launch.parameters);
  parameters_.assign(given, given + launch.parameterBytes);
  accesses_.assign(launch.accesses, launch.accesses + launch.accessCount);
  launch_.parameters = parameters_.data();
  launch_.accesses = accesses_.data();
  for (Region* array : chooseArrays(gpu, launch, choice)) {
    abi::toy_hand_to_c(pointerTo(array->start));
    const std::lock_guard lock(heap().mutex());
    if (!openToKernels(gpu, *array)) continue;
    sources_.push_back({array, {}});
    for (const abi::Access& access : accessesOf(launch)) {
      if (arrayOf(launch, access) != array) continue;
      sources_.back().accesses.push_back(&access);
      // The kernel adds its heap's offset to every pointer.
      setPointer(launch_, access.parameter, pointerOf(launch, access) - gpu.heapOffset());
      // Sweeps know accesses by their positions.
      abi::Access& own = accesses_[&access - launch.accesses];
      own.kind = AccessKind::Range;
      own.bytes = 0;
    }
  }
}

bool StreamedArrays::runInParts(Stream& stream, const PartPipeline::Start& start) {
  pipeline_ = PartPipeline::plan(stream.gpu(), original_, sources_);
  if (pipeline_) pipeline_->run(stream, launch_.parameters, start);
  return pipeline_ != nullptr;
}

StreamedArrays::~StreamedArrays() { abi::toy_end_c_call(); }

}  // namespace toy
