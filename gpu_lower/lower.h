#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontend/diagnostics.h"
#include "gpu_lower/options.h"
#include "gpu_lower/placement/report.h"

namespace toyc::ir {
class Program;
struct Function;
}  // namespace toyc::ir

namespace toyc::lower {

/// Runs the analyses alone, and reports what they find. Returns the verdicts in source order. The program
/// must be free of errors, and is of no use afterwards.
std::vector<LoopVerdict> check(ir::Program& program, const Sources& sources, const Options& options,
                               Diagnostics& diagnostics);

struct Lowering {
  /// The loops of the source that each kernel does the work of.
  std::map<const ir::Function*, std::vector<Span>> kernelLoops;
  /// Empty without `Options::reportGpu`.
  Report report;
  /// The text of `--dump-after`.
  std::string dump;
  /// The text of `--time-passes`: each pass's time, and how often it changed something.
  std::string timings;
  /// Not empty if an option names no pass: a wrong command line.
  std::string usageError;
  /// Not empty if a pass left faulty IR: a bug in the compiler.
  std::string internalError;
  /// Whether the CPU can run the GPU's loops in its place: not if kernels or copies are watched or checked.
  bool hasCpuFallback = false;
};

/// Runs the analyses and, unless they report an error, every pass: the program is then ready for codegen.
Lowering lower(ir::Program& program, const Sources& sources, const Options& options,
               Diagnostics& diagnostics);

}  // namespace toyc::lower
