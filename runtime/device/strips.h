#pragma once

#include <vector>

#include "runtime/memory/span.h"

namespace toy {

/// Rows of bytes that one copy can move. They do not overlap.
struct Strip {
  Address begin = 0;
  size_t bytes = 0;
  size_t count = 1;
  size_t pitch = 0;

  size_t size() const { return bytes * count; }
  /// Its bytes that lie in `limit`, as three strips at most.
  std::vector<Strip> within(Span limit) const;
};

/// Covers the same bytes, and perhaps others where that moves no more, in fewer strips.
std::vector<Strip> joined(std::vector<Strip> strips);

}  // namespace toy
