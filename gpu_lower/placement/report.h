#pragma once

#include <map>
#include <string>
#include <vector>

#include "gpu_lower/placement/verdict.h"

namespace toyc::ir {
class Program;
}  // namespace toyc::ir

namespace toyc::lower {

/// What `--report-gpu` tells.
struct Report {
  std::vector<LoopVerdict> verdicts;
  /// What passes have done, by the span of the loop.
  std::map<Span, std::vector<std::string>> remarks;

  /// Adds the remarks that are not there yet. A later pass may remove the loop that holds them.
  void collectRemarks(const ir::Program& program);
  /// For a program that gets no code for a GPU.
  void noteMissingToolkit();
  /// The short form has a line for each loop.
  std::string text(const Sources& sources, bool isShort) const;
};

}  // namespace toyc::lower
