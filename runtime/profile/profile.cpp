#include "runtime/profile/profile.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "runtime/nodes/visits.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/profile/cpu_samples.h"
#include "runtime/profile/records.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// On the first node alone.
struct Profile {
  /// Null for the table.
  std::FILE* timelineFile = nullptr;
  double start = 0;
  /// Whether TOY_PROFILE asked for it, and it therefore lasts for the whole run.
  bool isForWholeRun = false;
  /// The name of the part of the run that is under way, and when it began.
  std::optional<std::string> phase;
  double phaseStart = 0;
};

Profile& profile() { return immortal<Profile>(); }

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
    records().keepsEvents = keepsEvents;
    profileIsOn = isOn;
  };
  for (int32_t node = 0; node < nodeCount; ++node) askNode(node, apply);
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
  Records& all = records();
  const std::lock_guard lock(all.mutex);
  for (const auto& [stack, seconds] : takeCpuSamples())
    all.totals[{{.what = "code on the CPU"}, stack}].hostSeconds += seconds;
  const std::map<const Origin*, Activity> activities = locateActivities(all.totals);
  if (state.timelineFile == nullptr) {
    std::map<Activity, Totals> rows;
    for (const auto& [origin, sum] : all.totals) rows[activities.at(&origin)] += sum;
    std::fputs(renderTable(rows).c_str(), stderr);
    return;
  }
  Timeline timeline(nodeCount);
  for (const Event& event : all.events)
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

}  // namespace toy
