#pragma once

#include <set>
#include <string>

namespace toyc::lower {

struct Options {
  /// A call that only the CPU can make is a warning in a marked loop, and a halt if a thread reaches it.
  bool allowHostCalls = false;
  /// Threads in a block, for loops that do not choose; 0 leaves it to the scheduler.
  unsigned blockSize = 0;
  /// Allows optimizations that change floating-point results.
  bool fastFloat = false;
  /// Keeps the procs and variables of host code as they were written, for a debugger.
  bool debugInfo = false;
  /// Loops that are on a GPU keep their code for the CPU, which a machine with no GPU then runs. `lower`
  /// sets this.
  bool cpuFallback = false;
  /// Kernels report their uses of memory to the emulated device, the only one that can then run them.
  bool checksRaces = false;
  /// Optimizations to leave out; "all" stands for every one.
  std::set<std::string, std::less<>> disabledPasses;
  /// The pass after which to print the IR; "all" prints it after each.
  std::string dumpAfter;
  /// Fills `Lowering::timings`.
  bool timePasses = false;
  /// Fills `Lowering::report`.
  bool reportGpu = false;
};

}  // namespace toyc::lower
