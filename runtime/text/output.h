#pragma once

#include <string>

namespace toy {

/// As `toy_output_take_string`, outside the shared heap.
std::string takeCollectedText();

/// Writes out what this thread's output statements have produced so far, before a failure cuts them short.
void flushUnfinishedOutput();

}  // namespace toy
