#include "gpu_lower/placement/complaints.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/diagnostic_codes.h"
#include "gpu_lower/model/runtime_use.h"
#include "gpu_lower/placement/wording.h"

namespace toyc::lower {
namespace {

std::string nounOf(const Placement& placement) { return std::string(nounFor(placement.loop->loop->origin)); }

std::vector<Note> chainFromLoop(const Placement& placement, const Reason& reason) {
  std::vector<Note> notes = chainOf(reason, "the " + nounOf(placement));
  const ir::Function* function = placement.function;
  if (!function->instantiation.empty() && !isFolded(function))
    notes.push_back({function->span, "the " + nounOf(placement) + " is in " + describe(function)});
  return notes;
}

/// The copies of one loop in the source, such as a generic proc has, share a diagnostic.
std::vector<Note> notesFor(const std::vector<const Placement*>& copies) {
  std::vector<std::pair<const Placement*, const Reason*>> reasons;
  for (const Placement* placement : copies) {
    for (const Reason& reason : placement->reasons) {
      const auto isSame = [&](const auto& known) {
        return known.second->site() == reason.site() && known.second->blocker.code == reason.blocker.code;
      };
      if (llvm::none_of(reasons, isSame)) reasons.emplace_back(placement, &reason);
    }
  }
  std::vector<Note> notes;
  size_t number = 0;
  for (const auto& [placement, reason] : reasons) {
    const std::string heading =
        "reason " + std::to_string(++number) + " of " + std::to_string(reasons.size());
    notes.push_back({reason->site(), heading + ": " + statementOf(*reason), reason->blocker.code});
    llvm::append_range(notes, chainFromLoop(*placement, *reason));
    notes.back().help = helpFor(*reason);
  }
  return notes;
}

Diagnostic complaintAbout(const std::vector<const Placement*>& copies) {
  const Placement& first = *copies.front();
  const std::string subject = "this " + nounOf(first);
  Diagnostic complaint{.code = &codes::kFallback, .span = first.loop->span, .notes = notesFor(copies)};
  if (const ir::GpuDemand demand = first.loop->loop->demand; demand != ir::GpuDemand::None) {
    const char* attribute = demand == ir::GpuDemand::AssertOnGpu ? "@assertOnGpu" : "@gpu.assertEligible";
    complaint.code = &codes::kIneligible;
    complaint.message = subject + " is marked " + attribute + " but cannot run on a GPU";
  } else if (llvm::all_of(copies, [](const Placement* copy) { return copy->launchTest != nullptr; })) {
    complaint.message =
        subject + " falls back to the CPU whenever it is given a target that a GPU cannot run";
  } else {
    complaint.message = subject + " cannot run on a GPU, so it falls back to the CPU inside an 'on' for one";
  }
  return complaint;
}

void reportWaivedCalls(const Placement& placement, Diagnostics& diagnostics) {
  for (const Reason& reason : placement.reasons) {
    Diagnostic warning{.code = &codes::kHostCall,
                       .span = reason.site(),
                       .message = statementOf(reason) + "; the program halts if a GPU thread gets here",
                       .notes = chainFromLoop(placement, reason),
                       .help = helpFor(reason)};
    diagnostics.report(std::move(warning));
  }
}

}  // namespace

void reportIneligibleLoops(const ir::Program& program, const Sources& sources,
                           llvm::ArrayRef<Placement> placements, Diagnostics& diagnostics) {
  const unsigned gpuLocales = namesGpus(program) ? kOnGpu | kOnAnyLocale : kOnGpu;
  while (!placements.empty()) {
    const ir::Stmt& first = *placements.front().loop;
    const auto sameSource =
        placements.take_while([&](const Placement& other) { return other.loop->span == first.span; });
    placements = placements.drop_front(sameSource.size());
    std::vector<const Placement*> copies;
    for (const Placement& placement : sameSource) {
      const bool isMarked = placement.loop->loop->demand != ir::GpuDemand::None;
      const bool matters = isMarked || (isWrittenByUser(*placement.loop, sources) &&
                                        (placement.surroundings & gpuLocales) != 0);
      if (!matters || placement.eligibility == Eligibility::Eligible) continue;
      if (placement.eligibility == Eligibility::Waived) {
        reportWaivedCalls(placement, diagnostics);
      } else {
        copies.insert(isMarked ? copies.begin() : copies.end(), &placement);
      }
    }
    if (!copies.empty()) diagnostics.report(complaintAbout(copies));
  }
}

void reportGpuOnlyCalls(const Instance& entry, const DispatchTargets& targets, Diagnostics& diagnostics) {
  for (const Reason& reason : ReasonFinder(targets).find(&entry)) {
    diagnostics.report({.code = &codes::kGpuOnly,
                        .span = reason.site(),
                        .message = statementOf(reason),
                        .notes = chainOf(reason, {}),
                        .help = helpFor(reason)});
  }
}

}  // namespace toyc::lower
