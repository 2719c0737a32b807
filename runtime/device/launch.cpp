// A launch, from making its data current to collecting what it leaves.

#include "runtime/device/launch.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/device/events.h"
#include "runtime/device/gpu.h"
#include "runtime/device/kernel_trials.h"
#include "runtime/device/local_pool.h"
#include "runtime/device/reach.h"
#include "runtime/device/staged_ranges.h"
#include "runtime/device/streamed_arrays.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/exposure.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/host_access.h"
#include "runtime/memory/loans.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/kernel_copies.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

using abi::AccessKind;

/// Lists what the launch needs, and puts memory behind it. False if there is not enough.
bool findRoom(Gpu& gpu, const abi::Launch& launch, const StagedRanges& staged, const LocalPool& locals,
              std::vector<Part>& parts) {
  const auto restart = [&] {
    parts.clear();
    if (locals.exists()) parts.push_back(locals.part());
  };
  restart();
  listWholeParts(launch, parts);
  if (ensureBacking(gpu, parts, Evicting::Copies)) return true;
  restart();
  listReachableParts(launch, staged.variables(), parts);
  return ensureBacking(gpu, parts, Evicting::Anything);
}

bool acquireAll(Stream& stream, const abi::Launch& launch, std::span<const Part> parts) {
  // Overwrites go last, or they would discard what an overlapping access has yet to copy in.
  for (const bool overwrites : {false, true}) {
    for (const auto& [region, span, intent] : parts) {
      if ((intent == Intent::Overwrite) != overwrites) continue;
      if (!acquireForDevice(stream, *region, span, intent, {Cause::Kernel, span.begin, launch.kernel->site}))
        return false;
      if ((launch.kernel->flags & abi::kStoresPointers) != 0) expose(*region, span);
    }
  }
  return true;
}

template <typename Visit>
void forEachLeasedClass(const abi::Launch& launch, Visit visit) {
  for (const abi::Access& access : accessesOf(launch)) {
    if (access.kind == AccessKind::NewObjects) visit(access.id);
  }
}

bool usesLog(const abi::Launch& launch) {
  const auto makesGarbage = [](const abi::Access& access) {
    return access.kind == AccessKind::NewObjects ||
           (access.kind == AccessKind::Strings && (access.mode & abi::kWrite) != 0);
  };
  return (launch.kernel->flags & abi::kPrints) != 0 ||
         std::any_of(launch.accesses, launch.accesses + launch.accessCount, makesGarbage);
}

struct Outcome {
  bool hasLoans = false;
  /// If it was not queued: how much the GPU would have had to hold.
  size_t neededBytes = 0;
};

Outcome enqueue(Stream& stream, const abi::Launch& launch, StreamedArrays* streamed = nullptr) {
  Gpu& gpu = stream.gpu();
  auto& header = *static_cast<abi::KernelHeader*>(launch.parameters);
  header = {.heapOffset = gpu.heapOffset(),
            .literals = static_cast<int64_t>(addressOf(abi::toy_literals)),
            .state = gpu.state(),
            .tag = stream.number() * kTagsPerStream,
            .locale = localeOn(thisNode, gpu.locale())};
  StagedRanges staged(launch);
  LocalPool locals(gpu, launch);
  std::unique_lock lock(heap().mutex());
  stream.provideStorage(launch, header);
  std::byte* room = stream.roomForVariables(staged.bytes());
  thread_local std::vector<Part> parts;
  while (!findRoom(gpu, launch, staged, locals, parts) || !acquireAll(stream, launch, parts)) {
    const size_t bytes = backingBytesFor(parts);
    lock.unlock();
    if (!locals.shrink()) return {.neededBytes = std::max<size_t>(bytes, 1)};
    lock.lock();
  }
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().renew(stream, classId); });
  // Last, so that the copies hold whatever the host wrote before the kernel took its pages.
  staged.lendTo(stream, room, header);
  if ((launch.kernel->flags & abi::kRecurses) != 0) header.stackBytes = gpu.device().enableRecursion();
  const auto start = [&](const abi::Launch& own, Wave wave) {
    stream.queue().launch(own, wave, withTrial(isProfiling() ? profileLaunch(own, stream) : nullptr));
  };
  // A kernel that uses the log may wait for a thread that needs the heap's lock.
  const bool hasRun = streamed != nullptr && !usesLog(launch) && streamed->runInParts(stream, start);
  if (!hasRun && !locals.exists()) start(launch, Wave::Only);
  while (!hasRun && locals.exists() && locals.beginWave(header))
    start(launch, header.firstThread == 0 ? Wave::First : Wave::Later);
  stream.endOperation();
  return {.hasLoans = hasLoans(stream)};
}

/// The data comes first: the pool of local arrays can make do with what is left, and frames cannot.
abi::Launch withFastestKernel(Gpu& gpu, abi::Launch launch) {
  const std::lock_guard lock(heap().mutex());
  std::vector<Part> parts;
  listWholeParts(launch, parts);
  if (ensureBacking(gpu, parts, Evicting::Copies) && gpu.device().reserveFrames(*launch.kernel->framed))
    launch.kernel = launch.kernel->framed;
  return launch;
}

void run(Stream& stream, const abi::Launch& launch) {
  Outcome outcome =
      enqueue(stream, launch.kernel->framed != nullptr ? withFastestKernel(stream.gpu(), launch) : launch);
  const size_t bytes = outcome.neededBytes;
  for (const auto choice : {StreamedArrays::Choice::Some, StreamedArrays::Choice::All}) {
    if (outcome.neededBytes == 0) break;
    StreamedArrays streamed(stream.gpu(), launch, choice);
    if (!streamed.exist()) continue;
    outcome = enqueue(stream, streamed.launch(), &streamed);
    stream.wait();
  }
  if (outcome.neededBytes != 0)
    fail(launch.kernel->site,
         describeShortage(stream.gpu().locale(), "data that this loop uses", std::to_string(bytes)));
  if (!outcome.hasLoans) return;
  if (!isOnlyThread()) stream.wait();
  const std::lock_guard lock(heap().mutex());
  settleLoans(stream, stream.nextTicket());
}

void runExclusively(Stream& stream, const abi::Launch& launch) {
  Gpu& gpu = stream.gpu();
  const std::lock_guard lock(gpu.exclusiveLaunch());
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().recycle(stream, classId); });
  run(stream, launch);
  forEachLeasedClass(launch, [&](int32_t classId) { gpu.leases().settle(stream, classId); });
  stream.wait();
  gpu.log().deliver();
}

}  // namespace

void launchOnOwnMemory(const abi::Launch& launch) {
  if (launch.grid[0] == 0 || launch.grid[1] == 0 || launch.grid[2] == 0) return;
  Stream& stream = beginUsing(gpuAt(currentTask.locale));
  noteLaunch(currentTask.locale, launch);
  if (usesLog(launch)) {
    runExclusively(stream, launch);
  } else {
    run(stream, launch);
  }
  if (launch.resultBytes > 0)
    stream.receiveResult({static_cast<std::byte*>(launch.result), static_cast<size_t>(launch.resultBytes)});
  // A failure is then found while its callers are on the stack.
  if (program().tracesCalls != 0 && (launch.kernel->flags & abi::kMayFail) != 0 && !isProfiling())
    abi::toy_wait();
  // Without this, a loop that only launches would outlive its failure.
  reportKernelFailure();
  showToDebugger();
}

void abi::toy_launch(const Launch* launch) {
  toy_has_far_memory ? launchNearFarMemory(*launch) : launchOnOwnMemory(*launch);
}

int32_t abi::toy_resident_blocks(const Kernel* kernel, int32_t threads, int32_t sharedBytes) {
  return gpuAt(currentTask.locale).device().residentBlocks(*kernel, threads, sharedBytes);
}

}  // namespace toy
