#include "runtime/profile/report.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>
#include <vector>

#include "runtime/nodes/node.h"
#include "runtime/text/numbers.h"

namespace toy {
namespace {

/// The first and last are text, and the rest numbers.
using Row = std::array<std::string, 11>;

std::string fixed(double value, int decimals) {
  std::string text;
  appendReal(text, value, {.precision = decimals, .notation = Notation::Fixed});
  return text;
}

std::string countCell(int64_t count) { return count == 0 ? "-" : std::to_string(count); }
std::string millisecondsCell(double seconds) { return seconds == 0 ? "-" : fixed(seconds * 1e3, 3); }

std::string bytesCell(int64_t bytes) {
  if (bytes < 1000) return bytes == 0 ? "-" : std::to_string(bytes) + " B";
  auto scaled = static_cast<double>(bytes) / 1000;
  const char* unit = "kMGT";
  for (; scaled >= 1000 && unit[1] != '\0'; ++unit) scaled /= 1000;
  return fixed(scaled, 1) + ' ' + *unit + 'B';
}

std::string bandwidthCell(const Totals& totals) {
  return totals.traffic == 0 || totals.gpuSeconds == 0 ? "-"
                                                       : fixed(totals.traffic / totals.gpuSeconds / 1e9, 1);
}

std::string shareCell(const Totals& totals) {
  if (totals.secondsAtPeak == 0 || totals.gpuSeconds == 0) return "-";
  return fixed(100 * totals.secondsAtPeak / totals.gpuSeconds, 0) + '%';
}

std::string placesOf(const std::set<SourceLine>& lines) {
  std::string text;
  for (const SourceLine& line : lines) text += (text.empty() ? "" : ", ") + line.text();
  return text;
}

std::string describe(const Activity& activity) {
  return activity.what + (activity.otherLines.empty() ? "" : ", also for " + placesOf(activity.otherLines));
}

Row rowOf(const std::string& place, const Totals& totals, const std::string& what) {
  return {place,
          countCell(totals.launches),
          millisecondsCell(totals.gpuSeconds),
          bandwidthCell(totals),
          shareCell(totals),
          countCell(totals.copies),
          bytesCell(totals.bytesToDevice),
          bytesCell(totals.bytesToHost),
          countCell(totals.waits),
          millisecondsCell(totals.hostSeconds),
          what};
}

std::string quoted(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", c);
      json += escape;
    } else {
      json += c;
    }
  }
  return json + '"';
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
  launches += other.launches;
  gpuSeconds += other.gpuSeconds;
  traffic += other.traffic;
  secondsAtPeak += other.secondsAtPeak;
  copies += other.copies;
  bytesToDevice += other.bytesToDevice;
  bytesToHost += other.bytesToHost;
  waits += other.waits;
  hostSeconds += other.hostSeconds;
  return *this;
}

std::string renderTable(const std::map<Activity, Totals>& rows) {
  std::vector<Row> table = {{"line", "launches", "GPU ms", "GB/s", "of peak", "copies", "to GPU", "to host",
                             "waits", "host ms", "what"}};
  std::vector<std::pair<Activity, Totals>> sorted(rows.begin(), rows.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& row) { return row.second.gpuSeconds + row.second.hostSeconds; });
  Totals all;
  for (const auto& [activity, totals] : sorted) {
    table.push_back(rowOf(activity.place.text(), totals, describe(activity)));
    all += totals;
  }
  table.push_back(rowOf("total", all, ""));

  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : table) {
    text.append(row.front()).append(widths.front() - row.front().size(), ' ');
    for (size_t i = 1; i + 1 < row.size(); ++i)
      text.append(widths[i] + 2 - row[i].size(), ' ').append(row[i]);
    text += row.back().empty() ? "\n" : "  " + row.back() + '\n';
  }
  return text;
}

Timeline::Timeline(int32_t nodes) : nodes_(nodes) {
  for (int32_t node = 0; node < nodes; ++node) locales_.insert(localeOn(node, 0));
}

void Timeline::add(int32_t locale, uint32_t track, const Activity& activity, double start, double seconds,
                   int64_t bytes) {
  locales_.insert(locale);
  events_ += ",\n{\"ph\":\"X\",\"pid\":" + std::to_string(locale + 1) + ",\"tid\":" + std::to_string(track) +
             ",\"ts\":" + fixed(start * 1e6, 3) + ",\"dur\":" + fixed(seconds * 1e6, 3) +
             ",\"name\":" + quoted(activity.what) + ",\"args\":{\"line\":" + quoted(activity.place.text()) +
             (activity.otherLines.empty() ? "" : ",\"also\":" + quoted(placesOf(activity.otherLines))) +
             (bytes != 0 ? ",\"bytes\":" + std::to_string(bytes) : "") + "}}";
}

std::string Timeline::render() const {
  std::string json = "{\"traceEvents\":[";
  for (const int32_t locale : locales_) {
    const int32_t device = deviceOfLocale(locale);
    const std::string node = nodes_ > 1 ? "locale " + std::to_string(nodeOfLocale(locale)) + ' ' : "";
    json += locale == 0 ? "\n" : ",\n";
    json += R"({"ph":"M","name":"process_name","pid":)" + std::to_string(locale + 1) + R"(,"args":{"name":)" +
            quoted(node + (device == 0 ? "host" : "GPU " + std::to_string(device - 1))) + "}}";
  }
  return json + events_ + "\n]}\n";
}

}  // namespace toy
