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
  /// Whether its outcome is to run on a GPU, as a kernel or within one.
  bool needsGpu = false;
  /// Such as "this forall", and "runs on the GPU".
  std::string subject;
  std::string outcome;
  /// The first reason why it cannot run on a GPU, in a few words; or empty.
  std::string obstacle;
  /// What it captures, reads and writes, or why it stays on the CPU: a line each.
  std::vector<std::string> details;

  std::string summary() const { return subject + " " + outcome; }
  bool operator==(const LoopVerdict&) const = default;
};

}  // namespace toyc::lower
