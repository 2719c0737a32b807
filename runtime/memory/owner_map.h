#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "runtime/abi.h"
#include "runtime/memory/span.h"

namespace toy {

/// The locales that hold the current bytes of a page, a bit to each. With none, the bytes do not matter.
using Owners = uint64_t;

constexpr Owners only(int32_t locale) { return Owners{1} << locale; }
inline constexpr Owners kNobody = 0;
inline constexpr Owners kHost = only(abi::kHostLocale);
inline constexpr int32_t kMaxGpus = 63;

/// The owners of every page of a span, as maximal runs.
class OwnerMap {
 public:
  struct Run {
    Span span;
    Owners owners;
  };

  explicit OwnerMap(Span span) : starts_{{span.begin, kNobody}, {span.end, kNobody}} {}

  /// The longest prefix of `span` with the same owners.
  Run firstRun(Span span) const {
    const auto next = firstAfter(span.begin);
    return {{span.begin, std::min(span.end, next->address)}, next[-1].owners};
  }

  /// `visit` may assign to the run that it is given.
  template <typename Visit>
  void forEachRun(Span span, Visit visit) const {
    while (!span.isEmpty()) {
      const Run run = firstRun(span);
      visit(run);
      span.begin = run.span.end;
    }
  }

  void assign(Span span, Owners owners);
  size_t runCount() const { return starts_.size() - 1; }

 private:
  struct Start {
    Address address;
    Owners owners;
  };

  std::vector<Start>::const_iterator firstAfter(Address address) const {
    return std::partition_point(starts_.begin(), starts_.end(),
                                [&](const Start& start) { return start.address <= address; });
  }

  /// The last entry only marks the end.
  std::vector<Start> starts_;
};

}  // namespace toy
