#include "runtime/memory/host_access.h"

#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/process/debugger.h"
#include "runtime/tasks/tasks.h"

namespace toy {

bool resolveFault(const void* pointer, bool writes) {
  const Address address = addressOf(pointer);
  Region* region = heap().find(address);
  if (region == nullptr) return isFar(address) && resolveFarFault(address, writes);
  awaitWriters(*region);
  const std::lock_guard lock(heap().mutex());
  const Owners owners = region->owners.firstRun({address, address + 1}).owners;
  // A read faults on a readable page only if another thread has fetched it meanwhile, so not twice running.
  thread_local constinit Address lastExcused = 0;
  const bool isRepeated = std::exchange(lastExcused, 0) == address;
  if (owners == kHost) return true;
  if (!writes && (owners & kHost) != 0) {
    if (!isRepeated) {
      lastExcused = address;
      return true;
    }
    writes = true;
  }
  FaultHistory& faults = region->faults;
  const Span limit = Span{region->span.begin, std::max(region->used().end, address + 1)}.expanded(kPageBytes);
  acquireForHost(*region, (writes ? faults.writes : faults.reads).next(address).within(limit),
                 writes ? Intent::Write : Intent::Read,
                 {writes ? Cause::HostWrite : Cause::HostRead, address});
  faults.lastTime = std::chrono::steady_clock::now();
  faults.lastThread = std::this_thread::get_id();
  return true;
}

void awaitWriters(const Region& region) {
  if (isOnlyThread()) return;
  waitForOwnStream();
  std::unique_lock lock(heap().mutex());
  const std::vector<Use> uses = region.uses;
  lock.unlock();
  for (const Use& use : uses) use.stream->waitFor(use.lastWrite);
}

void showToDebugger() {
  if (!isBeingDebugged()) return;
  abi::toy_wait();
  const std::lock_guard lock(heap().mutex());
  for (Region* region : heap().regions())
    acquireForHost(*region, region->used(), Intent::Write, {Cause::HostWrite, region->start});
}

}  // namespace toy
