#include "runtime/device/object_leases.h"

#include <algorithm>

#include "runtime/device/gpu.h"
#include "runtime/memory/allocator.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/coherence.h"
#include "runtime/memory/heap.h"

namespace toy {
namespace {

constexpr int64_t kDefaultObjects = int64_t{1} << 24;
/// The room that kernels may never use takes at most this fraction of the free memory, for each class.
constexpr size_t kFreeFraction = 2;

size_t objectsPerLaunch() {
  static const size_t count = countFromEnvironment("TOY_KERNEL_OBJECTS").value_or(kDefaultObjects);
  return count;
}

}  // namespace

ObjectLease* ObjectLeases::createTable() {
  table_ =
      static_cast<ObjectLease*>(allocateOnDevice(gpu_, (program().classCount + 1) * sizeof(ObjectLease)));
  return table_;
}

ObjectLeases::Lease& ObjectLeases::leaseOf(int32_t classId) {
  Lease& lease = leases_[classId];
  if (lease.pool == nullptr) {
    lease.state.slotBytes = objectSlotBytes(classId);
    const PoolKey key{{Contents::Objects, classId}, gpu_.locale(), lease.state.slotBytes};
    lease.pool = std::make_unique<Pool>(key, true);
  }
  return lease;
}

void ObjectLeases::recycle(Stream& stream, int32_t classId) {
  Lease& lease = leaseOf(classId);
  if (lease.state.recycledCount > 0) return;
  const std::vector<Address> slots = lease.pool->takeFreed();
  if (slots.empty()) return;
  if (slots.size() > lease.recycledCapacity) {
    const std::lock_guard lock(heap().mutex());
    if (lease.recycled != nullptr) gpu_.device().release(lease.recycled);
    lease.recycledCapacity = std::max(slots.size(), 2 * lease.recycledCapacity);
    lease.recycled =
        static_cast<uint64_t*>(allocateOnDevice(gpu_, lease.recycledCapacity * sizeof(uint64_t)));
  }
  stream.queue().upload(lease.recycled, slots.data(), slots.size() * sizeof(uint64_t));
  lease.state.recycled = lease.recycled;
  lease.state.recycledCount = std::ssize(slots);
}

void ObjectLeases::renew(Stream& stream, int32_t classId) {
  Lease& lease = leaseOf(classId);
  ObjectLease& state = lease.state;
  if (state.freeLists == nullptr) {
    constexpr size_t kBytes = ObjectLease::kFreeListCount * sizeof(uint64_t);
    state.freeLists = static_cast<uint64_t*>(allocateOnDevice(gpu_, kBytes));
    stream.queue().clear(state.freeLists, kBytes);
  }
  size_t count = std::min(objectsPerLaunch(), heap().span().size() / state.slotBytes);
  const size_t remaining = (state.end - state.next) / state.slotBytes;
  if (count > remaining)
    count = std::min(count, remaining + (gpu_.device().freeBytes() / kFreeFraction / state.slotBytes));
  while (count > 0 && !extend(stream, lease, count * state.slotBytes)) count /= 2;
  state.end = state.next + (count * state.slotBytes);
  stream.queue().upload(&table_[classId], &state, sizeof state);
}

bool ObjectLeases::extend(Stream& stream, Lease& lease, size_t bytes) {
  constexpr size_t kLeasesPerRegion = 4;
  ObjectLease& state = lease.state;
  if (lease.region == nullptr || lease.region->span.end - state.next < bytes) {
    Region* region = lease.pool->addRegion(bytes * kLeasesPerRegion);
    if (region == nullptr) return false;
    lease.region = region;
    state.begin = state.next = region->start;
  }
  return acquireForDevice(stream, *lease.region, {state.next, state.next + bytes}, Intent::Overwrite,
                          {Cause::Kernel, state.next});
}

void ObjectLeases::settle(Stream& stream, int32_t classId) {
  Lease& lease = leaseOf(classId);
  stream.queue().download(&lease.state, &table_[classId], sizeof lease.state);
  lease.state.next = std::min(lease.state.next, lease.state.end);
  if (lease.region != nullptr) lease.region->top = lease.state.next;
}

}  // namespace toy
