#include "gpu_lower/placement/eligibility.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "gpu_lower/model/runtime_use.h"
#include "gpu_lower/placement/launch_choice.h"
#include "ir/domain_maps.h"

namespace toyc::lower {
namespace {

constexpr unsigned kMayBeGpu = kOnAnyLocale | kOnGpu;

unsigned surroundingsUnder(const ir::Stmt& on) {
  switch (on.locale) {
    case ir::LocaleKind::Host:
      return kOnHost;
    case ir::LocaleKind::Gpu:
      return kOnGpu;
    case ir::LocaleKind::Unknown:
      return kOnAnyLocale;
  }
  return kOnAnyLocale;
}

/// What the CPU's version of a loop meets, when the kernel takes every turn on a GPU.
unsigned insideOffloaded(unsigned outside) {
  unsigned inside = outside & ~kMayBeGpu;
  if ((outside & kOnAnyLocale) != 0) inside |= kOnHost;
  if ((outside & kMayBeGpu) != 0) inside |= kInKernel;
  return inside;
}

/// Whether a halt can stand for each blocker that the kernels reach.
bool reachesOnlyCalls(llvm::ArrayRef<const Instance*> kernels) {
  llvm::SetVector<const Instance*> reached(kernels.begin(), kernels.end());
  for (size_t done = 0; done < reached.size(); ++done) {
    for (const Event& event : reached[done]->events) {
      if (event.blocker && !event.blocker->isCall()) return false;
      if (event.inner != nullptr && event.inner->isBlocked) reached.insert(event.inner);
    }
  }
  return true;
}

class Placer {
 public:
  Placer(ir::Program& program, const Sources& sources, const Options& options, const DispatchTargets& targets,
         EffectAnalysis& effects)
      : program_(program), sources_(sources), options_(options), targets_(targets), effects_(effects) {}

  std::vector<Placement> place(const Instance& entry) {
    enter(&entry, kOnHost);
    while (!pending_.empty()) visit(pending_.pop_back_val());

    ReasonFinder finder(targets_);
    std::vector<Placement> placements;
    for (auto& [stmt, loop] : loops_) {
      Placement& placement = placements.emplace_back(std::move(loop.placement));
      const auto& kernels = placement.meetsGpu() ? loop.kernelsOnGpu : loop.kernels;
      placement.kernels.assign(kernels.begin(), kernels.end());
      decide(placement, finder);
    }
    for (const Placement& placement : placements)
      placement.loop->loop->offloads =
          placement.meetsGpu() && placement.eligibility != Eligibility::Ineligible;
    return placements;
  }

 private:
  struct Loop {
    Placement placement;
    llvm::SetVector<const Instance*> kernels;
    /// Those that a GPU's locale can reach.
    llvm::SetVector<const Instance*> kernelsOnGpu;
    /// The instances of its function.
    llvm::SetVector<const Instance*> holders;
    /// Its CPU version may run with a GPU's locale current, so that loops inside it can offload.
    bool fallsBack = false;
  };

  void enter(const Instance* instance, unsigned surroundings) {
    unsigned& known = surroundings_[instance];
    if ((surroundings & ~known) == 0) return;
    known |= surroundings;
    pending_.insert(instance);
  }

  void visit(const Instance* instance) {
    const unsigned inherited = surroundings_.lookup(instance);
    for (const Event& event : instance->events) {
      if (event.inner == nullptr) continue;
      unsigned around = event.on != nullptr ? surroundingsUnder(*event.on) : inherited;
      if (distributesOverGpus_ && event.kernel != nullptr && ir::placementOfLoop(*event.stmt) != nullptr)
        around |= kOnAnyLocale;
      enter(event.inner, event.kernel != nullptr ? visitLoop(*instance, event, around) : around);
    }
  }

  bool isWaived(const ir::Stmt& loop, llvm::ArrayRef<const Instance*> kernels) const {
    return options_.allowHostCalls && isWrittenByUser(loop, sources_) && reachesOnlyCalls(kernels);
  }

  /// Returns the surroundings of the loop's CPU version.
  unsigned visitLoop(const Instance& holder, const Event& event, unsigned around) {
    Loop& loop = loops_[event.stmt];
    loop.placement.loop = event.stmt;
    loop.placement.function = holder.function;
    loop.placement.surroundings |= around;
    loop.holders.insert(&holder);
    loop.kernels.insert(event.kernel);
    const bool isNewOnGpu = (around & kMayBeGpu) != 0 && loop.kernelsOnGpu.insert(event.kernel);
    if (isNewOnGpu && !loop.fallsBack && event.kernel->isBlocked && !isWaived(*event.stmt, event.kernel)) {
      loop.fallsBack = true;
      pending_.insert(loop.holders.begin(), loop.holders.end());
    }
    return loop.fallsBack ? around : insideOffloaded(around);
  }

  void decide(Placement& placement, ReasonFinder& finder) {
    ir::Stmt& loop = *placement.loop;
    if (llvm::none_of(placement.kernels, [](const Instance* kernel) { return kernel->isBlocked; })) return;
    placement.reasons = finder.find(placement.kernels);
    if (isWaived(loop, placement.kernels)) {
      placement.eligibility = Eligibility::Waived;
      return;
    }
    if (loop.loop->demand == ir::GpuDemand::None && placement.meetsGpu())
      placement.launchTest = findLaunchTest(program_, loop, placement.kernels, targets_, effects_);
    placement.eligibility =
        placement.launchTest != nullptr ? Eligibility::ChosenAtLaunch : Eligibility::Ineligible;
  }

  ir::Program& program_;
  const Sources& sources_;
  const Options& options_;
  const DispatchTargets& targets_;
  EffectAnalysis& effects_;
  const bool distributesOverGpus_ = namesGpus(program_) && callsRuntime(program_, "toy_check_target");
  llvm::DenseMap<const Instance*, unsigned> surroundings_;
  llvm::SetVector<const Instance*> pending_;
  llvm::MapVector<ir::Stmt*, Loop> loops_;
};

}  // namespace

bool isWrittenByUser(const ir::Stmt& loop, const Sources& sources) {
  const ir::LoopOrigin origin = loop.loop->origin;
  return !sources.isLibrary(loop.span) && origin != ir::LoopOrigin::Initialization &&
         origin != ir::LoopOrigin::Copy;
}

std::vector<Placement> placeLoops(ir::Program& program, const Sources& sources, const Options& options,
                                  const Instance& entry, const DispatchTargets& targets,
                                  EffectAnalysis& effects) {
  return Placer(program, sources, options, targets, effects).place(entry);
}

}  // namespace toyc::lower
