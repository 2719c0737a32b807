#include "gpu_lower/placement/analyze.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/placement/complaints.h"
#include "gpu_lower/placement/describe_loops.h"
#include "gpu_lower/placement/halts.h"
#include "gpu_lower/placement/launch_choice.h"
#include "gpu_lower/placement/local_arrays.h"
#include "gpu_lower/placement/races.h"
#include "gpu_lower/placement/shared_memory.h"

namespace toyc::lower {
namespace {

auto sourceOrder(const Placement& placement) {
  return std::tuple(placement.loop->span, placement.function->id, placement.loop->loop->indices.front()->id);
}

std::vector<LoopVerdict> decideEligibility(PassRunner& passes, const DispatchTargets& targets,
                                           Diagnostics& diagnostics) {
  ir::Program& program = passes.program;
  const Sources& sources = passes.sources;
  EffectAnalysis effects;
  std::deque<Instance> instances = findInstances(program, sources);
  std::vector<Placement> placements =
      placeLoops(program, sources, passes.options, instances.front(), targets, effects);
  if (localizeArrays(program, placements)) {
    instances = findInstances(program, sources);
    placements = placeLoops(program, sources, passes.options, instances.front(), targets, effects);
  }
  llvm::sort(placements,
             [](const Placement& a, const Placement& b) { return sourceOrder(a) < sourceOrder(b); });

  reportIneligibleLoops(program, sources, placements, diagnostics);
  reportGpuOnlyCalls(instances.front(), targets, diagnostics);
  reportLargeSharedArrays(placements, effects, diagnostics);
  for (const Placement& placement : placements) {
    if (isWrittenByUser(*placement.loop, sources))
      reportRaces(program, sources, *placement.loop, effects, diagnostics);
  }
  std::vector<LoopVerdict> verdicts;
  if (passes.options.reportGpu) verdicts = describeLoops(sources, placements, targets, effects);

  haltAtWaivedCalls(program, placements, instances);
  // Inner loops first, so that the copy of an outer one has their choices too.
  for (const Placement& placement : llvm::reverse(placements)) {
    if (placement.launchTest != nullptr)
      chooseAtLaunch(program, *placement.function, *placement.loop, placement.launchTest);
  }
  return verdicts;
}

}  // namespace

std::vector<LoopVerdict> runAnalysisPasses(PassRunner& passes, Diagnostics& diagnostics) {
  DispatchTargets targets;
  std::vector<LoopVerdict> verdicts;
  passes.require("dispatch", [&] { targets = resolveDispatch(passes.program, passes.sources); });
  passes.require("eligibility", [&] { verdicts = decideEligibility(passes, targets, diagnostics); });
  return verdicts;
}

}  // namespace toyc::lower
