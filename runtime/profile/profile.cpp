#include "runtime/profile/profile.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/device/gpu.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/process/failure.h"
#include "runtime/process/threads.h"
#include "runtime/profile/report.h"
#include "runtime/services.h"

namespace toy {
namespace {

struct Allocation {
  Address end;
  int32_t site;
};

/// An activity happens on the line of the innermost frame that has one, and otherwise where it says.
struct Origin {
  Activity activity;
  CallStack stack;

  auto operator<=>(const Origin&) const = default;
};

struct Event {
  const Origin* origin;
  int32_t locale;
  uint32_t track;
  double start;
  double seconds;
  size_t bytes;
};

struct Profile {
  /// Null for the table.
  std::FILE* timelineFile = nullptr;
  double start = 0;
  /// Whether TOY_PROFILE asked for it, and it therefore lasts for the whole run.
  bool isForWholeRun = false;
  /// The name of the part of the run that is under way, and when it began.
  std::optional<std::string> phase;
  double phaseStart = 0;

  /// Guards the rest, and is the last lock taken.
  std::mutex mutex;
  /// The latest array at each address.
  std::map<Address, Allocation> allocations;
  std::map<Origin, Totals> totals;
  /// For the timeline alone.
  std::vector<Event> events;
};

Profile& profile() { return immortal<Profile>(); }

/// What a wait is said to be for.
thread_local const abi::Kernel* lastKernel = nullptr;

Activity activityAt(int32_t site, std::string what) {
  if (site == kNoSite) return {.what = std::move(what)};
  return {{program().sites[site].file, program().sites[site].line}, std::move(what)};
}

Activity activityOf(const abi::Kernel& kernel) {
  return activityAt(kernel.site, std::string("kernel ") + kernel.name);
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

void record(int32_t locale, uint32_t track, Origin origin, double start, const Totals& totals,
            size_t bytes = 0) {
  Profile& state = profile();
  const std::lock_guard lock(state.mutex);
  auto& [key, sum] = *state.totals.try_emplace(std::move(origin)).first;
  sum += totals;
  if (state.timelineFile != nullptr)
    state.events.push_back(
        {&key, locale, track, start - state.start, totals.gpuSeconds + totals.hostSeconds, bytes});
}

std::map<const Origin*, Activity> locateActivities(const std::map<Origin, Totals>& totals) {
  std::set<Address> instructions;
  for (const auto& [origin, sum] : totals) instructions.insert(origin.stack.begin(), origin.stack.end());
  const std::map<Address, SourceLine> lines = findSourceLines(instructions);
  std::map<const Origin*, Activity> activities;
  for (const auto& [origin, sum] : totals) {
    Activity& activity = activities[&origin] = origin.activity;
    const auto frame = std::find_if(origin.stack.begin(), origin.stack.end(),
                                    [&](Address at) { return lines.contains(at); });
    if (frame != origin.stack.end()) activity.place = lines.at(*frame);
  }
  return activities;
}

void openTimeline(const std::string& path) {
  profile().timelineFile = std::fopen(path.c_str(), "we");
  if (profile().timelineFile == nullptr) abortWithSystemError("cannot write the profile to '" + path + "'");
}

/// Phases are on the host's track 0, which is no thread's.
void endPhase() {
  Profile& state = profile();
  if (state.phase && state.timelineFile != nullptr) {
    record(abi::kHostLocale, 0, {{.what = *state.phase}}, state.phaseStart,
           {.hostSeconds = secondsNow() - state.phaseStart});
  }
  state.phase.reset();
}

}  // namespace

void startProfile() {
  const char* value = std::getenv("TOY_PROFILE");
  const std::string setting = value != nullptr ? value : "";
  if (setting.empty() || setting == "0") return;
  if (setting.ends_with(".json")) {
    openTimeline(setting);
  } else if (setting != "1") {
    abortProgram("TOY_PROFILE must be 0, 1 or the name of a .json file, but is '" + setting + "'");
  }
  profile().start = secondsNow();
  profile().isForWholeRun = true;
  profileIsOn = true;
}

void reportProfile() {
  Profile& state = profile();
  if (!state.isForWholeRun && state.timelineFile == nullptr) return;
  endPhase();
  const std::lock_guard lock(state.mutex);
  const std::map<const Origin*, Activity> activities = locateActivities(state.totals);
  if (state.timelineFile == nullptr) {
    std::map<Activity, Totals> rows;
    for (const auto& [origin, sum] : state.totals) rows[activities.at(&origin)] += sum;
    std::fputs(renderTable(rows).c_str(), stderr);
    return;
  }
  Timeline timeline;
  for (const Event& event : state.events)
    timeline.add(event.locale, event.track, activities.at(event.origin), event.start, event.seconds,
                 static_cast<int64_t>(event.bytes));
  if (std::fputs(timeline.render().c_str(), state.timelineFile) < 0 || std::fflush(state.timelineFile) != 0)
    abortWithSystemError("cannot write the profile");
}

void toy_begin_timeline(const abi::String* path) {
  if (profile().isForWholeRun) return;
  openTimeline(std::string(view(path)));
  profile().start = secondsNow();
}

void toy_begin_phase(const abi::String* name) {
  toy_end_phase();
  profile().phase = view(name);
  profile().phaseStart = secondsNow();
  profileIsOn = true;
}

void toy_end_phase() {
  abi::toy_wait();
  endPhase();
  profileIsOn = profile().isForWholeRun;
}

void profileAllocation(Span span, int32_t site) {
  const std::lock_guard lock(profile().mutex);
  std::map<Address, Allocation>& allocations = profile().allocations;
  allocations.erase(allocations.lower_bound(span.begin), allocations.lower_bound(span.end));
  allocations[span.begin] = {span.end, site};
}

int32_t profiledSite(Address address) {
  const std::lock_guard lock(profile().mutex);
  const auto next = profile().allocations.upper_bound(address);
  if (next == profile().allocations.begin()) return kNoSite;
  const Allocation& allocation = std::prev(next)->second;
  return address < allocation.end ? allocation.site : kNoSite;
}

KernelTimer profileLaunch(const abi::Kernel& kernel, const Stream& stream) {
  lastKernel = &kernel;
  return [&kernel, &stream](double start, double seconds) {
    record(stream.gpu().locale(), stream.number(), {activityOf(kernel)}, start,
           {.launches = 1, .gpuSeconds = seconds});
  };
}

void profileCopy(Direction direction, size_t bytes, const Cause& cause, double start) {
  Totals totals{.copies = 1, .hostSeconds = secondsNow() - start};
  if (direction == Direction::ToDevice) totals.bytesToDevice = static_cast<int64_t>(bytes);
  if (direction == Direction::ToHost) totals.bytesToHost = static_cast<int64_t>(bytes);
  const Origin origin{activityOf(cause), cause.kind == Cause::Kernel ? CallStack() : captureCallStack()};
  record(abi::kHostLocale, threadId(), origin, start, totals, bytes);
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

void profileShipment(int32_t site, size_t bytes, double start) {
  record(abi::kHostLocale, threadId(), {activityAt(site, "loop receives elements from other locales")}, start,
         {.copies = 1, .bytesToHost = static_cast<int64_t>(bytes), .hostSeconds = secondsNow() - start},
         bytes);
}

void profileWait(double start) {
  const Totals totals{.waits = 1, .hostSeconds = secondsNow() - start};
  Activity activity = lastKernel != nullptr ? activityOf(*lastKernel) : Activity{.what = "copies"};
  activity.what.insert(0, "wait for ");
  record(abi::kHostLocale, threadId(), {activity, captureCallStack()}, start, totals);
}

}  // namespace toy
