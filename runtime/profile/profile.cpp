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
#include <utility>
#include <vector>

#include "runtime/device/gpu.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/failure.h"
#include "runtime/process/threads.h"
#include "runtime/profile/cpu_samples.h"
#include "runtime/profile/report.h"
#include "runtime/profile/traffic.h"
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
  /// With its node.
  int32_t locale;
  uint32_t track;
  /// On this node's clock.
  double start;
  double seconds;
  size_t bytes;
};

struct Profile {
  std::atomic<bool> keepsEvents = false;

  // On the first node alone.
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

void record(int32_t locale, uint32_t track, Origin origin, double start, const Totals& totals,
            size_t bytes = 0) {
  Profile& state = profile();
  const std::lock_guard lock(state.mutex);
  auto& [key, sum] = *state.totals.try_emplace(std::move(origin)).first;
  sum += totals;
  if (state.keepsEvents)
    state.events.push_back(
        {&key, localeOn(thisNode, locale), track, start, totals.gpuSeconds + totals.hostSeconds, bytes});
}

std::map<const Origin*, Activity> locateActivities(const std::map<Origin, Totals>& totals) {
  std::set<Address> instructions;
  for (const auto& [origin, sum] : totals) instructions.insert(origin.stack.begin(), origin.stack.end());
  const std::map<Address, SourceFrame> lines = findSourceFrames(instructions);
  std::map<const Origin*, Activity> activities;
  for (const auto& [origin, sum] : totals) {
    Activity& activity = activities[&origin] = origin.activity;
    const auto frame = std::find_if(origin.stack.begin(), origin.stack.end(),
                                    [&](Address at) { return lines.contains(at); });
    if (frame != origin.stack.end()) activity.place = lines.at(*frame).line;
  }
  return activities;
}

void recordOnEveryNode(bool isOn) {
  const auto apply = [isOn, keepsEvents = profile().timelineFile != nullptr] {
    profile().keepsEvents = keepsEvents;
    profileIsOn = isOn;
  };
  for (int32_t node = 0; node < nodeCount; ++node) askNode(node, apply);
}

void putLine(Message& message, const SourceLine& line) {
  message.putText(line.file);
  message.put(line.line);
}

SourceLine takeLine(Message& message) { return {message.takeText(), message.take<int32_t>()}; }

void putActivity(Message& message, const Activity& activity) {
  putLine(message, activity.place);
  message.putText(activity.what);
  message.put(activity.otherLines.size());
  for (const SourceLine& line : activity.otherLines) putLine(message, line);
}

Activity takeActivity(Message& message) {
  Activity activity{takeLine(message), message.takeText()};
  for (size_t count = message.take<size_t>(); count > 0; --count)
    activity.otherLines.insert(takeLine(message));
  return activity;
}

void sendRecords(Message& question) {
  Message answer = answerTo(question);
  Profile& state = profile();
  const std::lock_guard lock(state.mutex);
  answer.put(state.totals.size());
  for (const auto& [origin, sum] : state.totals) {
    putActivity(answer, origin.activity);
    answer.putArray(std::span(origin.stack));
    answer.put(sum);
    answer.put(&origin);
  }
  answer.putArray(std::span(std::as_const(state.events)));
  send(question.sender, std::move(answer));
}

/// What to add to a time on another node's clock. The quickest of a few answers errs the least.
double clockOffsetOf(int32_t node) {
  constexpr int kTries = 8;
  std::map<double, double> offsets;
  for (int i = 0; i < kTries; ++i) {
    const double asked = secondsNow();
    const double theirs = askNode(node, [] { return secondsNow(); });
    const double answered = secondsNow();
    offsets[answered - asked] = ((asked + answered) / 2) - theirs;
  }
  return offsets.begin()->second;
}

void collectRecordsOf(int32_t node) {
  const double offset = clockOffsetOf(node);
  Question question(sendRecords);
  question.ask(node);
  Message answer = question.awaitAnswer();
  Profile& state = profile();
  const std::lock_guard lock(state.mutex);
  std::map<const Origin*, const Origin*> ownOrigins;
  for (size_t count = answer.take<size_t>(); count > 0; --count) {
    const Activity activity = takeActivity(answer);
    const std::span<const Address> stack = answer.takeArray<Address>();
    auto& [origin, sum] = *state.totals.try_emplace({activity, {stack.begin(), stack.end()}}).first;
    sum += answer.take<Totals>();
    ownOrigins[answer.take<const Origin*>()] = &origin;
  }
  for (Event event : answer.takeArray<Event>()) {
    event.origin = ownOrigins.at(event.origin);
    event.start += offset;
    state.events.push_back(event);
  }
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
  recordOnEveryNode(true);
  if (profile().timelineFile == nullptr && !isLibrary) startCpuSamples();
}

void reportProfile() {
  Profile& state = profile();
  if (!state.isForWholeRun && state.timelineFile == nullptr) return;
  endPhase();
  for (int32_t node = 1; node < nodeCount; ++node) collectRecordsOf(node);
  const std::lock_guard lock(state.mutex);
  for (const auto& [stack, seconds] : takeCpuSamples())
    state.totals[{{.what = "code on the CPU"}, stack}].hostSeconds += seconds;
  const std::map<const Origin*, Activity> activities = locateActivities(state.totals);
  if (state.timelineFile == nullptr) {
    std::map<Activity, Totals> rows;
    for (const auto& [origin, sum] : state.totals) rows[activities.at(&origin)] += sum;
    std::fputs(renderTable(rows).c_str(), stderr);
    return;
  }
  Timeline timeline(nodeCount);
  for (const Event& event : state.events)
    timeline.add(event.locale, event.track, activities.at(event.origin), event.start - state.start,
                 event.seconds, static_cast<int64_t>(event.bytes));
  if (std::fputs(timeline.render().c_str(), state.timelineFile) < 0 || std::fflush(state.timelineFile) != 0)
    abortWithSystemError("cannot write the profile");
}

void toy_begin_timeline(const abi::String* path) {
  if (thisNode != 0) return runOn(0, [path] { toy_begin_timeline(path); });
  if (profile().isForWholeRun) return;
  openTimeline(std::string(view(path)));
  profile().start = secondsNow();
}

void toy_begin_phase(const abi::String* name) {
  if (thisNode != 0) return runOn(0, [name] { toy_begin_phase(name); });
  toy_end_phase();
  profile().phase = view(name);
  profile().phaseStart = secondsNow();
  recordOnEveryNode(true);
}

void toy_end_phase() {
  if (thisNode != 0) return runOn(0, [] { toy_end_phase(); });
  abi::toy_wait();
  endPhase();
  recordOnEveryNode(profile().isForWholeRun);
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
    Totals timed = totals;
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
  if (profile().keepsEvents) {
    record(abi::kHostLocale, threadId(), {activityAt(site, "part of a distributed loop")}, start,
           {.hostSeconds = secondsNow() - start});
  }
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
