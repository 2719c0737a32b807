#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/profile/report.h"

/// What a node has noted for the profile.
namespace toy {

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

struct Records {
  std::atomic<bool> keepsEvents = false;
  /// Guards the rest, and is the last lock taken.
  std::mutex mutex;
  std::map<Origin, Totals> totals;
  /// For the timeline alone.
  std::vector<Event> events;
};

Records& records();

void record(int32_t locale, uint32_t track, Origin origin, double start, const Totals& totals,
            size_t bytes = 0);

/// Adds another node's records to this one's.
void collectRecordsOf(int32_t node);

}  // namespace toy
