#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/memory/span.h"

namespace toy {

/// Instructions in the executable, innermost first, by their addresses in its file. In a signal's handler,
/// they continue with the one that was interrupted; in a task, with the code that started it.
using CallStack = std::vector<Address>;

inline constexpr size_t kUsualFrames = 32;

CallStack captureCallStack(size_t mostFrames = kUsualFrames);
/// Allocates nothing. Returns how many there are.
size_t captureCallStack(std::span<Address> frames);

/// For the `origin` of a task that this one starts: the present stack, kept for good, if a failure or the
/// profile may ask for it. Otherwise null.
const CallStack* originForTask();

struct SourceLine {
  std::string file;
  int32_t line = 0;

  /// `FILE:LINE`, or empty.
  std::string text() const { return file.empty() ? "" : file + ':' + std::to_string(line); }
  auto operator<=>(const SourceLine&) const = default;
};

struct SourceFrame {
  SourceLine line;
  std::string function;
};

/// Those of the instructions that are in the user's source, if the program has `-g` or `--profile`.
std::map<Address, SourceFrame> findSourceFrames(const std::set<Address>& instructions);

}  // namespace toy
