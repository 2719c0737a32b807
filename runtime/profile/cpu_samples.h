#pragma once

#include <map>

#include "runtime/profile/call_stack.h"

/// Where the CPU's time goes, found by interrupting the threads that use it.
namespace toy {

void startCpuSamples();
/// This thread's time since `start` has gone to a copy or a wait, which the profile counts as such.
void dropCpuSamplesSince(double start);
/// Stops sampling, and returns the seconds that each stack took, on all threads together.
std::map<CallStack, double> takeCpuSamples();

}  // namespace toy
