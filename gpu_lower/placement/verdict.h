#pragma once

#include <string>
#include <vector>

#include "frontend/source.h"

namespace toyc::lower {

/// Where one parallel construct in the user's source runs.
struct LoopVerdict {
  Span span;
  /// Whether it can become a kernel.
  bool offloads = false;
  /// One line, such as "runs on the GPU".
  std::string summary;
  /// The first reason why it cannot run on a GPU, in a few words; or empty.
  std::string obstacle;
  /// What it captures, reads and writes, or why it stays on the CPU: a line each.
  std::vector<std::string> details;
};

}  // namespace toyc::lower
