#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/memory/span.h"

namespace toy {

/// Instructions in the executable, innermost first, by their addresses in its file. In a fault's handler,
/// they continue with the one that faulted.
using CallStack = std::vector<Address>;

CallStack captureCallStack();

struct SourceLine {
  std::string file;
  int32_t line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

/// The line of each instruction that is in the user's source, if the program was compiled with `-g`.
std::map<Address, SourceLine> findSourceLines(const std::set<Address>& instructions);

}  // namespace toy
