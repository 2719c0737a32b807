#include "gpu_lower/lower.h"

#include "gpu_lower/emit/cpu/passes.h"
#include "gpu_lower/emit/gpu/cpu_fallback.h"
#include "gpu_lower/emit/gpu/loop_origins.h"
#include "gpu_lower/emit/gpu/passes.h"
#include "gpu_lower/nodes/passes.h"
#include "gpu_lower/pass_runner.h"
#include "gpu_lower/placement/analyze.h"
#include "gpu_lower/placement/c_pointers.h"
#include "gpu_lower/placement/halts.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/scalar/split_functions.h"
#include "gpu_lower/transform/blocking/stages.h"
#include "gpu_lower/transform/regions/passes.h"
#include "gpu_lower/transform/resident_steps.h"
#include "gpu_lower/transform/separate_scans.h"
#include "gpu_lower/transform/serial_code.h"
#include "gpu_lower/transform/slice_copies.h"
#include "gpu_lower/transform/small_loops.h"
#include "gpu_lower/transform/step_loops.h"
#include "gpu_lower/transform/swaps.h"

namespace toyc::lower {
namespace {

/// A larger program is verified only at the end, unless passes are being dumped: all else waits meanwhile.
constexpr size_t kMostFunctionsVerifiedOften = 1000;

/// The passes that follow the analyses, in order.
void transform(PassRunner& passes) {
  // First, since fusion's tests turn addresses into integers.
  passes.require("drop-address-notes", [&] { dropAddressNotes(passes.program); });
  runDistributionPasses(passes);
  passes.optimizes = !passes.options.debugInfo;
  runScalarPasses(passes);
  passes.require("separate-scans", [&] { separateScans(passes.program); });
  passes.optimize("count-steps", [&] { return countSteps(passes.program); });
  passes.optimize("unroll-phases", [&] { return unrollPhases(passes.program); });
  passes.optimize("resident-steps", [&] { return keepStepsResident(passes.program); });
  // It needs the swaps as they are written.
  runStepsAhead(passes);
  // These two leave a time loop with nothing but parallel loops in it, which is what fusion needs.
  passes.optimize("rename-swaps", [&] { return renameSwaps(passes.program); });
  passes.optimize("offload-serial-code", [&] { return offloadSerialCode(passes.program); });
  // Fusion needs the loops whole, with the host's code between them.
  runFusionPasses(passes);
  passes.optimize("block-stages", [&] { return blockStages(passes.program); });
  passes.optimize("launch-slice-copies", [&] { return launchSliceCopies(passes.program); });
  passes.optimize("merge-small-loops", [&] { return mergeSmallLoops(passes.program); });
  passes.optimize("small-loops-on-host", [&] { return keepSmallLoopsOnHost(passes.program); });
  passes.optimizes = true;
  runKernelPasses(passes, mayHaveFarMemory(passes.program));
  // Every loop that is left runs on the CPU.
  passes.require("assert-on-gpu", [&] { failAssertedLoopsOnCpu(passes.program); });
  // A debugger should stop in the procs that a loop calls, and these would inline them.
  passes.optimizes = !passes.options.debugInfo;
  runCpuPasses(passes);
  passes.optimizes = true;
  runNodePasses(passes);
  SplitLimits limits;
  // A debugger should find a proc's variables by name, and unoptimized code compiles in linear time.
  if (passes.options.debugInfo) limits.host = SIZE_MAX;
  passes.optimize("split-long-procs", [&] { return splitLongFunctions(passes.program, limits); });
}

}  // namespace

std::vector<LoopVerdict> check(ir::Program& program, const Sources& sources, const Options& options,
                               Diagnostics& diagnostics) {
  Options reporting = options;
  reporting.reportGpu = true;
  PassRunner passes(program, sources, reporting);
  passes.verifies = false;
  return runAnalysisPasses(passes, diagnostics);
}

Lowering lower(ir::Program& program, const Sources& sources, const Options& options,
               Diagnostics& diagnostics) {
  Options suited = options;
  suited.cpuFallback = !options.checksRaces && !watchesDevices(program);
  PassRunner passes(program, sources, suited);
  passes.verifies = program.functions.size() <= kMostFunctionsVerifiedOften || !options.dumpAfter.empty();
  Report report;
  if (options.reportGpu) passes.observer = [&] { report.collectRemarks(program); };

  // Sema's output is verified and can be printed like any pass's.
  passes.require("sema", [] {});
  // Eligibility is decided on the program as written, so that no optimization changes the answer.
  report.verdicts = runAnalysisPasses(passes, diagnostics);
  const LoopOrigins origins(program, sources);
  if (!diagnostics.hasErrors()) transform(passes);

  Lowering lowering{.kernelLoops = origins.ofKernels(program),
                    .report = std::move(report),
                    .dump = passes.dump(),
                    .internalError = passes.fault(),
                    .hasCpuFallback = suited.cpuFallback};
  if (options.timePasses) lowering.timings = passes.timings();
  if (!diagnostics.hasErrors()) lowering.usageError = passes.usageError();
  return lowering;
}

}  // namespace toyc::lower
