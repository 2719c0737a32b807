#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "runtime/profile/call_stack.h"

namespace toy {

/// A row of the profile: something that a line of the source did.
struct Activity {
  SourceLine place;
  std::string what;

  auto operator<=>(const Activity&) const = default;
};

struct Totals {
  int64_t launches = 0;
  double gpuSeconds = 0;
  int64_t copies = 0;
  int64_t bytesToDevice = 0;
  int64_t bytesToHost = 0;
  int64_t waits = 0;
  /// In copies and waits.
  double hostSeconds = 0;

  Totals& operator+=(const Totals& other);
};

std::string renderTable(const std::map<Activity, Totals>& rows);

/// Builds a file in the Trace Event format, which Perfetto opens.
class Timeline {
 public:
  /// Shows the host of each node, however little it did.
  explicit Timeline(int32_t nodes);

  /// `locale` includes its node. `track` is one of the locale's threads or streams.
  void add(int32_t locale, uint32_t track, const Activity& activity, double start, double seconds,
           int64_t bytes);
  std::string render() const;

 private:
  int32_t nodes_;
  std::string events_;
  std::set<int32_t> locales_;
};

}  // namespace toy
