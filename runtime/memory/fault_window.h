#pragma once

#include <algorithm>

#include "runtime/memory/span.h"

namespace toy {

/// Chooses how much to fetch for a fault: one page for a lone access, and ever more for a pass over the data,
/// in either direction, or for many scattered accesses.
class FaultWindow {
 public:
  Span next(Address address) {
    const Address page = roundDown(address, kPageBytes);
    const size_t reach = last_.size();
    const size_t scattered = kPageBytes << std::min(faults_++ / kFaultsToDouble, kMaxDoublings);
    const size_t sequential = std::max(scattered, std::min(reach * kGrowth, kPageBytes << kMaxDoublings));
    if (Span{last_.end, last_.end + reach}.contains(address)) {
      last_ = {last_.end, last_.end + sequential};
    } else if (Span{last_.begin - reach, last_.begin}.contains(address)) {
      last_ = {last_.begin - sequential, last_.begin};
    } else {
      last_ = Span{page, page + kPageBytes}.expanded(scattered);
    }
    return last_;
  }

 private:
  static constexpr size_t kGrowth = 8;
  static constexpr unsigned kFaultsToDouble = 4;
  static constexpr unsigned kMaxDoublings = 16;

  Span last_;
  unsigned faults_ = 0;
};

}  // namespace toy
