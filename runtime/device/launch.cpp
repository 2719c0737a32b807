// A launch, from making its data current to collecting what it leaves.

#include <algorithm>
#include <mutex>
#include <span>
#include <string>

#include "runtime/device/events.h"
#include "runtime/device/gpu.h"
#include "runtime/device/staged_ranges.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_access.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

using abi::AccessKind;

std::span<const abi::Access> accessesOf(const abi::Launch& launch) {
  return {launch.accesses, static_cast<size_t>(launch.accessCount)};
}

/// Calls `visit(region, span)` for all that `access` stands for.
template <typename Visit>
void forEachPart(const abi::Launch& launch, const abi::Access& access, Visit visit) {
  const auto visitFamily = [&](Family family) {
    for (Region* region : heap().members(family)) visit(*region, region->used());
  };
  switch (access.kind) {
    case AccessKind::Range:
    case AccessKind::Allocation: {
      const bool isRange = access.kind == AccessKind::Range;
      const Address pointer = pointerOf(launch, access);
      const Span range = isRange ? rangeOf(launch, access) : Span{};
      Region* region = heap().find(pointer);
      // A staged pointer may lie outside the copy of its range.
      if (isRange && (region == nullptr || range.within(region->used()).isEmpty()))
        region = heap().find(range.begin);
      if (region == nullptr || region->family.contents == Contents::Literals) return;
      return visit(*region, isRange ? range.within(region->used()) : region->allocationAround(pointer));
    }
    case AccessKind::Group:
      return visitFamily({Contents::NestedArrays, access.id});
    case AccessKind::Objects:
    case AccessKind::NewObjects:
      return visitFamily({Contents::Objects, access.id});
    case AccessKind::Strings:
      return visitFamily({Contents::Strings});
    case AccessKind::Arrays:
      for (Region* region : heap().regions()) {
        if (region->family.holdsArrays()) visit(*region, region->used());
      }
  }
}

Intent intentOf(const abi::Access& access) {
  if (access.kind == AccessKind::NewObjects) return Intent::Write;
  if ((access.mode & abi::kWrite) == 0) return Intent::Read;
  return (access.mode & abi::kOverwrite) != 0 ? Intent::Overwrite : Intent::Write;
}

/// Returns the size of a part that did not fit, or 0.
size_t acquireAll(Stream& stream, const abi::Launch& launch) {
  size_t missing = 0;
  // Overwrites go last, or they would discard what an overlapping access has yet to copy in.
  for (const bool overwrites : {false, true}) {
    for (const abi::Access& access : accessesOf(launch)) {
      const Intent intent = intentOf(access);
      if ((intent == Intent::Overwrite) != overwrites) continue;
      forEachPart(launch, access, [&](Region& region, Span span) {
        if (missing == 0 && !span.isEmpty() &&
            !acquireForDevice(stream, region, span, intent, {Cause::Kernel, span.begin, launch.kernel->site}))
          missing = span.size();
      });
    }
  }
  return missing;
}

template <typename Visit>
void forEachLeasedClass(const abi::Launch& launch, Visit visit) {
  for (const abi::Access& access : accessesOf(launch)) {
    if (access.kind == AccessKind::NewObjects) visit(access.id);
  }
}

void enqueue(Stream& stream, const abi::Launch& launch) {
  Gpu& gpu = stream.gpu();
  auto& header = *static_cast<abi::KernelHeader*>(launch.parameters);
  header = {.heapOffset = gpu.heapOffset(),
            .literals = static_cast<int64_t>(addressOf(abi::toy_literals)),
            .state = gpu.state(),
            .tag = stream.number() * kTagsPerStream,
            .locale = gpu.locale()};
  std::unique_lock lock(heap().mutex());
  if (const size_t missing = acquireAll(stream, launch); missing != 0) {
    lock.unlock();
    fail(launch.kernel->site,
         describeShortage(gpu.locale(), "data that this loop uses", std::to_string(missing)));
  }
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().renew(stream, classId); });
  stream.provideStorage(launch, header);
  if ((launch.kernel->flags & abi::kRecurses) != 0) header.stackBytes = gpu.device().enableRecursion();
  stream.queue().launch(launch, isProfiling() ? profileLaunch(*launch.kernel, stream) : nullptr);
  stream.endOperation();
}

bool usesLog(const abi::Launch& launch) {
  const auto makesGarbage = [](const abi::Access& access) {
    return access.kind == AccessKind::NewObjects ||
           (access.kind == AccessKind::Strings && (access.mode & abi::kWrite) != 0);
  };
  return (launch.kernel->flags & abi::kPrints) != 0 ||
         std::any_of(launch.accesses, launch.accesses + launch.accessCount, makesGarbage);
}

void runExclusively(Stream& stream, const abi::Launch& launch) {
  Gpu& gpu = stream.gpu();
  const std::lock_guard lock(gpu.exclusiveLaunch());
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().recycle(stream, classId); });
  enqueue(stream, launch);
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().settle(stream, classId); });
  stream.wait();
  gpu.log().deliver();
}

}  // namespace

void abi::toy_launch(const Launch* launch) {
  if (launch->grid[0] == 0 || launch->grid[1] == 0 || launch->grid[2] == 0) return;
  Stream& stream = beginUsing(gpuAt(currentTask.locale));
  StagedRanges staged(*launch, currentTask.locale);
  noteLaunch(currentTask.locale, *launch);
  if (usesLog(*launch)) {
    runExclusively(stream, *launch);
  } else {
    enqueue(stream, *launch);
  }
  if (launch->resultBytes > 0)
    stream.receiveResult({static_cast<std::byte*>(launch->result), static_cast<size_t>(launch->resultBytes)});
  // Without this, a loop that only launches would outlive its failure.
  reportKernelFailure();
  staged.bringBackChanges();
  showToDebugger();
}

int32_t abi::toy_resident_blocks(const Kernel* kernel, int32_t threads, int32_t sharedBytes) {
  return gpuAt(currentTask.locale).device().residentBlocks(*kernel, threads, sharedBytes);
}

}  // namespace toy
