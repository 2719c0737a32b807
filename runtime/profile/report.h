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
  /// Of the other loops that a kernel does the work of.
  std::set<SourceLine> otherLines = {};

  auto operator<=>(const Activity&) const = default;
};

struct Totals {
  int64_t launches = 0;
  double gpuSeconds = 0;
  /// The bytes that the kernels moved, and how long their GPU's memory needs for that many.
  double traffic = 0;
  double secondsAtPeak = 0;
  int64_t copies = 0;
  int64_t bytesToDevice = 0;
  int64_t bytesToHost = 0;
  int64_t waits = 0;
  /// In copies, in waits, or in code on the CPU.
  double hostSeconds = 0;

  Totals& operator+=(const Totals& other);
};

/// The costliest first.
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
