#include "gpu_lower/schedule/schedule.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/kernel/device_code.h"
#include "gpu_lower/kernel/mapping.h"
#include "gpu_lower/kernel/scan.h"
#include "gpu_lower/scalar/usage.h"
#include "gpu_lower/schedule/addresses.h"
#include "gpu_lower/schedule/divide.h"
#include "gpu_lower/schedule/hoist_checks.h"
#include "gpu_lower/schedule/privatize_atomics.h"
#include "gpu_lower/schedule/registers.h"
#include "gpu_lower/schedule/separate_arrays.h"
#include "gpu_lower/schedule/specialize.h"
#include "gpu_lower/schedule/speculate.h"
#include "gpu_lower/schedule/split_body.h"
#include "gpu_lower/schedule/spread_reductions.h"
#include "gpu_lower/schedule/tiles.h"
#include "gpu_lower/schedule/traits.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A larger body is not worth compiling twice.
constexpr size_t kLargestTuned = 20000;

/// Runs a transformation unless it is disabled. Returns whether it changed the draft.
bool attempt(Pass& pass, Draft& draft, llvm::function_ref<size_t(Draft&)> transform, const char* remark) {
  const size_t changes = pass.isEnabled ? transform(draft) : 0;
  if (changes == 0) return false;
  pass.fired += changes;
  draft.version.remarks.emplace_back(remark);
  return true;
}

void finish(Draft& draft, std::vector<Version>& versions) {
  formAddresses(draft);
  if (llvm::none_of(draft.version.conditions, [](const Expr* condition) { return condition->isConstant(0); }))
    versions.push_back(std::move(draft.version));
}

}  // namespace

Scheduler::Scheduler(PassRunner& runner)
    : program_(runner.program),
      tuning_(runner.choice("tune-kernels")),
      checks_(runner.choice("hoist-checks")),
      division_(runner.choice("divide-by-multiplying")),
      specialization_(runner.choice("specialize-kernels")),
      registers_(runner.choice("keep-in-registers")),
      privatization_(runner.choice("privatize-atomics")),
      spreading_(runner.choice("spread-reductions")),
      speculation_(runner.choice("speculate-on-ranges")),
      jamming_(runner.choice("jam-iterations")),
      staging_(runner.choice("stage-operands")),
      prefetching_(runner.choice("prefetch-objects")),
      alternation_(runner.choice("alternate-direction")) {}

std::vector<Version> Scheduler::schedule(const Offload& offload, Stmt& parallel, bool isRepeated) {
  Versions versions;
  const ParallelLoop& loop = *parallel.loop;
  const bool isAsWritten = loop.isFallback || loop.minBlocks != 0 || loop.scan;
  if (tuning_.isEnabled && !isAsWritten && estimateSize(parallel.blocks[kBody]) <= kLargestTuned)
    tune(offload, parallel, isRepeated, versions);
  tuning_.fired += versions.size();

  serializeNestedLoops(program_, parallel);
  Version& plain = versions.emplace_back();
  plain.minBlocks = loop.minBlocks;
  loop.scan ? mapScan(offload, parallel, plain) : mapToThreads(offload, parallel, false, plain);
  return versions;
}

void Scheduler::tune(const Offload& offload, Stmt& parallel, bool isRepeated, Versions& versions) {
  const Block& body = parallel.blocks[kBody];
  isRepeated = isRepeated || anyStmt(body, isLoop) || anyStmt(body, isAtomic);
  if (!isRepeated && parallel.operands.size() == 1) return;

  Draft draft(offload, parallel);
  attempt(checks_, draft, hoistChecks, "checks became one test at launch");
  if (separateArrays(draft) != 0) draft.version.remarks.emplace_back("arrays that it only reads are loaded as read-only");
  draft.simplify();

  std::vector<Draft> variants;
  if (isRepeated && specialization_.isEnabled) variants = specializeOnClasses(draft);
  specialization_.fired += variants.size();
  if (variants.empty()) return addVersions(draft, isRepeated, versions);
  for (Draft& variant : variants) {
    // Each variant gets only its most general kernel, so that versions do not multiply.
    variant.version.remarks.push_back("a kernel for each of " + std::to_string(variants.size()) +
                                      " targets of a call, chosen at launch");
    Versions own;
    addVersions(variant, isRepeated, own);
    if (!own.empty()) versions.push_back(std::move(own.back()));
  }
}

void Scheduler::addVersions(Draft& draft, bool isRepeated, Versions& versions) {
  attempt(division_, draft, divideByMultiplying, "division by a launch's constant became multiplication");
  Draft nested = draft.fork();
  serializeNestedLoops(program_, draft.parallel);
  const bool cooperates = draft.offload.effects.of(&draft.parallel).has(kBarriers | kSharedArrays);
  if (!cooperates) {
    attempt(registers_, draft, keepAccumulatorsInRegisters, "an element that an inner loop updates stays in a register");
    attempt(registers_, draft, hoistInvariantLoads, "loads moved out of inner loops");
  }
  expandOffsets(draft);
  draft.simplify();
  if (draft.offload.keepsMapping()) return isRepeated ? addUntiled(draft, versions) : void();

  const bool canTile = canSplitBody(draft.parallel);
  const std::vector<TileChoice> staged = canTile && staging_.isEnabled ? chooseStagedTiles(draft) : std::vector<TileChoice>{};
  const auto addStaged = [&](bool hasRows) {
    for (const TileChoice& choice : staged) {
      if (choice.shape.y.dimension.has_value() == hasRows) addTiled(draft, choice, true, versions);
    }
  };
  // A tile of rows and columns loads least. After that, a free order of additions beats a fixed one.
  addStaged(true);
  if (!isRepeated) return;
  const bool spreads = attempt(spreading_, nested, spreadNestedReductions, "a nested reduction is spread over a group of threads");
  if (spreads) finish(nested, versions);
  if (!spreads || llvm::any_of(staged, [](const TileChoice& choice) { return choice.shape.x.copies > 1; })) addStaged(false);

  const bool speculates = attempt(speculation_, draft, speculateOnRanges,
                                  "square roots and quotients in an inner loop run without branches");
  const size_t before = versions.size();
  if (canTile && !speculates && jamming_.isEnabled && llvm::none_of(staged, [](const TileChoice& choice) { return choice.shape.y.dimension.has_value(); })) {
    Draft jammed = draft.fork();
    attempt(privatization_, jammed, privatizeAtomics, "atomics go to each block's own copy in shared memory");
    if (const std::optional<TileChoice> choice = chooseJammedTile(jammed)) addTiled(jammed, *choice, false, versions);
  }
  const bool hasLoop = anyStmt(draft.body(), isLoop);
  if (versions.size() == before) {
    Draft privatized = draft.fork();
    if (attempt(privatization_, privatized, privatizeAtomics, "atomics go to each block's own copy in shared memory"))
      addUntiled(privatized, versions);
  }
  if (hasLoop || (versions.size() == before && staged.empty())) addUntiled(draft, versions);
}

void Scheduler::addTiled(const Draft& draft, const TileChoice& choice, bool isStaged, Versions& versions) {
  Draft tiled = draft.fork();
  tiled.require(choice.pays);
  tiled.version.remarks.push_back(choice.remark);
  ++(isStaged ? staging_ : jamming_).fired;
  if (isStaged) {
    mapToStagedTiles(tiled, choice.shape);
  } else {
    const bool streams = !anyStmt(draft.body(), isLoop) && alternation_.isEnabled;
    mapToJammedTiles(tiled, choice.shape,
                     {.prefetchesObjects = prefetching_.isEnabled, .direction = streams ? direction() : nullptr});
  }
  finish(tiled, versions);
}

void Scheduler::addUntiled(Draft& draft, Versions& versions) {
  mapToThreads(draft.offload, draft.parallel, true, draft.version);
  finish(draft, versions);
}

Variable* Scheduler::direction() {
  if (direction_ == nullptr) {
    direction_ = program_.makeVariable({}, program_.types.boolean());
    direction_->isGlobal = true;
    program_.globals.push_back(direction_);
  }
  return direction_;
}

}  // namespace toyc::lower
