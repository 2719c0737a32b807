// Words what the runtime does as the profile's activities: the functions named `profile...`.

#include <iterator>

#include "runtime/device/gpu.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/process/program.h"
#include "runtime/process/threads.h"
#include "runtime/profile/cpu_samples.h"
#include "runtime/profile/profile.h"
#include "runtime/profile/records.h"
#include "runtime/profile/traffic.h"
#include "runtime/services.h"

namespace toy {
namespace {

struct Allocation {
  Address end;
  int32_t site;
};

/// The latest array at each address. The lock of the records guards it.
using Allocations = std::map<Address, Allocation>;

/// What a wait is said to be for.
thread_local const abi::Kernel* lastKernel = nullptr;

Activity activityAt(int32_t site, std::string what) {
  if (site == kNoSite) return {.what = std::move(what)};
  return {{program().sites[site].file, program().sites[site].line}, std::move(what)};
}

bool isLibrarys(const abi::Kernel& kernel) { return kernel.loops == nullptr || *kernel.loops == kNoSite; }

/// A kernel that does the work of several loops is charged to the first.
Activity activityOf(const abi::Kernel& kernel) {
  Activity activity =
      activityAt(isLibrarys(kernel) ? kernel.site : *kernel.loops, std::string("kernel ") + kernel.name);
  for (const int32_t* loop = kernel.loops; !isLibrarys(kernel) && *loop != kNoSite; ++loop) {
    const SourceLine line = activityAt(*loop, {}).place;
    if (line != activity.place) activity.otherLines.insert(line);
  }
  return activity;
}

std::string describeData(Address address) {
  const Region* region = heap().find(address);
  if (region == nullptr) return "a variable";
  if (region->family.contents == Contents::Objects)
    return std::string("objects of class '") + program().classes[region->family.id].name + "'";
  return region->family.holdsArrays() ? describeArray(profiledSite(address)) : "strings";
}

Activity activityOf(const Cause& cause) {
  const std::string data = describeData(cause.subject);
  const int32_t site = cause.kind == Cause::Kernel ? cause.site : profiledSite(cause.subject);
  switch (cause.kind) {
    case Cause::Kernel:
      return activityAt(site, "kernel uses " + data);
    case Cause::HostRead:
      return activityAt(site, "host reads " + data);
    case Cause::HostWrite:
      return activityAt(site, "host writes " + data);
    case Cause::Assignment:
      return activityAt(site, "assignment to " + data);
    case Cause::Eviction:
      break;
  }
  return activityAt(site, "GPU lacks room for " + data);
}

}  // namespace

void profileAllocation(Span span, int32_t site) {
  const std::lock_guard lock(records().mutex);
  auto& allocations = immortal<Allocations>();
  allocations.erase(allocations.lower_bound(span.begin), allocations.lower_bound(span.end));
  allocations[span.begin] = {span.end, site};
}

int32_t profiledSite(Address address) {
  const std::lock_guard lock(records().mutex);
  const auto& allocations = immortal<Allocations>();
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return kNoSite;
  const Allocation& allocation = std::prev(next)->second;
  return address < allocation.end ? allocation.site : kNoSite;
}

KernelTimer profileLaunch(const abi::Launch& launch, const Stream& stream) {
  const abi::Kernel& kernel = *launch.kernel;
  lastKernel = &kernel;
  const double bytes = estimateTraffic(launch);
  const double peak = peakBandwidth(stream.gpu().locale());
  // A launch in waves moves its data once.
  const auto& header = *static_cast<const abi::KernelHeader*>(launch.parameters);
  const Totals totals = {.launches = 1,
                         .traffic = header.firstThread == 0 ? bytes : 0,
                         .secondsAtPeak = header.firstThread == 0 && peak > 0 ? bytes / peak : 0};
  return [&kernel, &stream, totals, stack = isLibrarys(kernel) ? captureCallStack() : CallStack()](
             double start, double seconds) {
    // More than the cache holds cannot have moved faster than the peak: the kernel used only some of its
    // arrays.
    const auto cacheBytes = static_cast<double>(stream.gpu().device().traits().cacheBytes);
    const bool isOverestimate = totals.secondsAtPeak > seconds && totals.traffic > cacheBytes;
    Totals timed = isOverestimate ? Totals{.launches = 1} : totals;
    timed.gpuSeconds = seconds;
    record(stream.gpu().locale(), stream.number(), {activityOf(kernel), stack}, start, timed);
  };
}

void profileCopy(Direction direction, size_t bytes, const Cause& cause, double start) {
  Totals totals{.copies = 1, .hostSeconds = secondsNow() - start};
  if (direction == Direction::ToDevice) totals.bytesToDevice = static_cast<int64_t>(bytes);
  if (direction == Direction::ToHost) totals.bytesToHost = static_cast<int64_t>(bytes);
  dropCpuSamplesSince(start);
  record(abi::kHostLocale, threadId(), {activityOf(cause), captureCallStack()}, start, totals, bytes);
}

void profileFarAccess(Address address, size_t bytes, double start) {
  const std::shared_ptr<const DistributedArray> array = arrayAround(address);
  const Activity activity =
      array != nullptr
          ? activityAt(array->site(), "host fetches pages of " + describeArray(array->site()))
          : Activity{.what = "host fetches pages of locale " + std::to_string(holderOf(address))};
  record(abi::kHostLocale, threadId(), {activity, captureCallStack()}, start,
         {.copies = 1, .bytesToHost = static_cast<int64_t>(bytes), .hostSeconds = secondsNow() - start},
         bytes);
}

void profileFarAtomic(int32_t node, double start) {
  record(abi::kHostLocale, threadId(),
         {{.what = "atomic operation on locale " + std::to_string(node)}, captureCallStack()}, start,
         {.waits = 1, .hostSeconds = secondsNow() - start});
}

void profileDeclinedLaunch(int32_t site, const char* reason, double start) {
  record(abi::kHostLocale, threadId(), {activityAt(site, std::string("loop runs on the CPU: it ") + reason)},
         start, {.hostSeconds = secondsNow() - start});
}

void profileShipment(int32_t site, size_t bytes, double start) {
  record(abi::kHostLocale, threadId(), {activityAt(site, "loop receives elements from other locales")}, start,
         {.copies = 1, .bytesToHost = static_cast<int64_t>(bytes), .hostSeconds = secondsNow() - start},
         bytes);
}

void profilePart(int32_t site, double start) {
  if (records().keepsEvents) {
    record(abi::kHostLocale, threadId(), {activityAt(site, "part of a distributed loop")}, start,
           {.hostSeconds = secondsNow() - start});
  }
}

void profileSetUp(const char* what, double start) {
  dropCpuSamplesSince(start);
  record(abi::kHostLocale, threadId(), {{.what = what}, captureCallStack()}, start,
         {.hostSeconds = secondsNow() - start});
}

void profileWait(double start) {
  const Totals totals{.waits = 1, .hostSeconds = secondsNow() - start};
  Activity activity = lastKernel != nullptr ? activityOf(*lastKernel) : Activity{.what = "copies"};
  activity.what.insert(0, "wait for ");
  activity.otherLines.clear();
  dropCpuSamplesSince(start);
  record(abi::kHostLocale, threadId(), {activity, captureCallStack()}, start, totals);
}

}  // namespace toy
