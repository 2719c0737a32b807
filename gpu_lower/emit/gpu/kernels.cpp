#include "gpu_lower/emit/gpu/kernels.h"

#include "gpu_lower/emit/gpu/groups.h"
#include "gpu_lower/emit/gpu/mapping.h"
#include "gpu_lower/emit/gpu/scan.h"
#include "gpu_lower/emit/gpu/sorted.h"
#include "gpu_lower/emit/gpu/tiles.h"
#include "gpu_lower/model/own_globals.h"
#include "gpu_lower/transform/kernels/addresses.h"
#include "gpu_lower/transform/kernels/defer_checks.h"
#include "gpu_lower/transform/kernels/local_arrays.h"
#include "gpu_lower/transform/kernels/pair_sines.h"
#include "gpu_lower/transform/kernels/unroll.h"

namespace toyc::lower {

using namespace ir;

std::vector<Version> KernelWriter::write(std::vector<Candidate>& candidates) {
  std::vector<Version> versions;
  for (Candidate& candidate : candidates) {
    Draft& draft = candidate.draft;
    const Schedule& schedule = candidate.schedule;
    if (draft.assumptions.areContradictory()) continue;
    Version version{
        .sharedBytes = draft.sharedBytes, .rounding = candidate.rounding, .isFallback = candidate.isFallback};
    map(candidate, version);
    const bool isUntiled = schedule.mapping == Mapping::Threads || schedule.mapping == Mapping::Groups ||
                           schedule.mapping == Mapping::Sorted;
    if (isUntiled && choices_.innerChecks.isEnabled &&
        deferChecks(draft, version.code, schedule.groups.areRagged) != 0) {
      ++choices_.innerChecks.fired;
      draft.remarks.emplace_back("an inner loop's checks are made before or after it");
    }
    if (choices_.pairing.isEnabled) choices_.pairing.fired += pairSines(program_, version.code);
    markUnrolling(version.code);
    version.localBytes = poolLocalArrays(draft, version.code);
    if (schedule.mapping != Mapping::Plain) formAddresses(draft, version.code);
    if (draft.assumptions.areContradictory()) continue;

    LaunchValues& launch = draft.launch();
    version.condition = draft.assumptions.emit(
        launch.host, [&](const Expr* test) -> const Expr* { return launch.pin(test); });
    version.remarks = std::move(draft.remarks);
    if (candidates.size() > 1) {
      version.name = nameOf(schedule);
      version.remarks.push_back("kernel '" + version.name + "': " + describe(schedule));
    }
    versions.push_back(std::move(version));
  }
  return versions;
}

void KernelWriter::map(Candidate& candidate, Version& version) {
  Draft& draft = candidate.draft;
  const Schedule& schedule = candidate.schedule;
  switch (schedule.mapping) {
    case Mapping::Plain:
      version.minBlocks = draft.parallel.loop->minBlocks;
      if (draft.parallel.loop->scan) return mapScan(draft.offload, draft.parallel, version);
      [[fallthrough]];
    case Mapping::Threads:
      return mapToThreads(draft, schedule, version);
    case Mapping::Jammed:
      return mapToJammedTiles(draft, std::move(*candidate.fastBody), schedule,
                              schedule.alternates != nullptr ? direction() : nullptr, version);
    case Mapping::Staged:
      return mapToStagedTiles(draft, schedule, version);
    case Mapping::Groups:
      return mapToGroups(draft, schedule.groups, version);
    case Mapping::Sorted:
      return mapToSorted(draft, version);
  }
}

Variable* KernelWriter::direction() {
  if (direction_ == nullptr) direction_ = makeOwnGlobal(program_, program_.types.boolean());
  return direction_;
}

}  // namespace toyc::lower
