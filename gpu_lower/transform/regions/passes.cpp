#include "gpu_lower/transform/regions/passes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

#include <map>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/transform/blocking/panels.h"
#include "gpu_lower/transform/blocking/wavefronts.h"
#include "gpu_lower/transform/hoist_checks.h"
#include "gpu_lower/transform/regions/dead_arrays.h"
#include "gpu_lower/transform/regions/device_scalars.h"
#include "gpu_lower/transform/regions/findings.h"
#include "gpu_lower/transform/regions/forward_elements.h"
#include "gpu_lower/transform/regions/fuse_columns.h"
#include "gpu_lower/transform/regions/fuse_loops.h"
#include "gpu_lower/transform/regions/fuse_rows.h"
#include "gpu_lower/transform/regions/recompute.h"
#include "gpu_lower/transform/regions/reshape.h"
#include "gpu_lower/transform/regions/runs.h"
#include "gpu_lower/transform/regions/sink_loads.h"
#include "gpu_lower/transform/regions/slices.h"
#include "gpu_lower/transform/regions/versions.h"
#include "gpu_lower/transform/time_tiles/alternating_rows.h"
#include "gpu_lower/transform/time_tiles/strided_sweeps.h"
#include "gpu_lower/transform/time_tiles/time_tiles.h"
#include "gpu_lower/transform/wraps.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// The optimizations, by their names on the command line.
struct Choices {
  explicit Choices(PassRunner& passes)
      : acrossCalls(passes.choice("fuse-across-calls")),
        deadInitialization(passes.choice("dead-initialization")),
        fuseLoops(passes.choice("fuse-loops")),
        fuseRows(passes.choice("fuse-rows")),
        fuseColumns(passes.choice("fuse-columns")),
        recompute(passes.choice("recompute")),
        temporaries(passes.choice("remove-temporaries")),
        unflatten(passes.choice("unflatten")),
        timeTiles(passes.choice("time-tiles")),
        wavefronts(passes.choice("tile-wavefronts")),
        pivots(passes.choice("block-pivots")),
        composeSteps(passes.choice("compose-steps")),
        deviceScalars(passes.choice("device-scalars")) {}

  /// Whether to look only for loops whose steps can run ahead of the host.
  bool runsAhead = false;
  Pass& acrossCalls;
  Pass& deadInitialization;
  Pass& fuseLoops;
  Pass& fuseRows;
  Pass& fuseColumns;
  Pass& recompute;
  Pass& temporaries;
  Pass& unflatten;
  Pass& timeTiles;
  Pass& wavefronts;
  Pass& pivots;
  Pass& composeSteps;
  Pass& deviceScalars;
};

/// Whether a reduction stands in the block or its callees, and in no loop there.
bool reducesInEachStep(const Block& block, int depth = 0) {
  constexpr int kDeepestCall = 4;
  return llvm::any_of(block, [&](const Stmt* stmt) {
    if (isLoop(*stmt)) return isParallel(stmt) && stmt->loop->offloads && !stmt->loop->reductions.empty();
    if (stmt->kind == StmtKind::Call)
      return depth < kDeepestCall && reducesInEachStep(stmt->function->body, depth + 1);
    return llvm::any_of(stmt->blocks, [&](const Block& inner) { return reducesInEachStep(inner, depth); });
  });
}

bool mayConverge(const Stmt& stmt) {
  return isLoop(stmt) && !isParallel(&stmt) && reducesInEachStep(stmt.blocks[0]);
}

/// Finds and optimizes the regions of one function.
class Optimizer {
 public:
  Optimizer(Program& program, const Choices& choices, RunFinder& finder, Findings& findings,
            const Substitution& globals)
      : program_(program), choices_(choices), finder_(finder), findings_(findings) {
    outer_.globals = globals;
  }

  /// Returns how many regions it changed.
  size_t run(Block& body) {
    usages_ = findUsages(body);
    choices_.runsAhead ? visitSteps(body) : visit(body);
    return regions_;
  }

 private:
  void visitSteps(Block& block) {
    const llvm::SaveAndRestore scope(outer_.arrays);
    for (Stmt* stmt : std::exchange(block, {})) {
      const Block replacement = mayConverge(*stmt) ? runAhead(*stmt) : Block();
      llvm::append_range(block, replacement.empty() ? Block{stmt} : replacement);
      regions_ += replacement.empty() ? 0 : 1;
      define(*stmt);
      if (!replacement.empty() || isParallel(stmt)) continue;
      for (Block& inner : stmt->blocks) visitSteps(inner);
    }
  }

  Block runAhead(Stmt& loop) {
    if (!choices_.timeTiles.isEnabled) return {};
    std::optional<StepControl> control = StepControl::separate(program_, loop, effects_);
    const std::optional<RunFinder::Extent> extent =
        control ? finder_.measure(control->work().blocks[0]) : std::nullopt;
    if (!control || !extent) return {};
    Versions versions(program_, control->work());
    Region region(program_, versions.copy(), outer_);
    if (!control->writeOutSwaps(region) ||
        tileAnySpelling(region, extent->hasFlatGrids && choices_.unflatten.isEnabled, true, &*control) ==
            nullptr ||
        region.assumptions.areContradictory())
      return {};
    llvm::append_range(findings_.remarks, region.remarks);
    return control->resumeAfter(versions.attempt(region));
  }

  void visit(Block& block) {
    Block result;
    for (size_t done = 0; done < block.size();) {
      const auto first = block.begin() + static_cast<ptrdiff_t>(done);
      auto next = first;
      RunFinder::Extent total;
      size_t launchers = 0;
      for (; next != block.end(); ++next) {
        const std::optional<RunFinder::Extent> extent = finder_.measure(**next);
        if (!extent || !(total += *extent).isBounded()) break;
        launchers += extent->loops != 0 ? 1 : 0;
      }
      if (next == first) ++next;
      const Block original(first, next);
      done += original.size();
      const Block frees =
          launchers >= 2 ? findLateFrees(original, llvm::ArrayRef(block).drop_front(done), usages_) : Block{};
      Block run = original;
      llvm::append_range(run, frees);
      // What lies within one callee is that function's to optimize.
      Block replacement = launchers >= 2 ? optimizeRun(run) : optimizeLoop(*run.front());
      if (replacement.empty()) {
        for (Stmt* stmt : original) enter(*stmt);
      } else {
        ++regions_;
        forEachStmt(original, [&](Stmt& stmt) {
          choices_.acrossCalls.fired += stmt.kind == StmtKind::Call && launches(stmt) ? 1 : 0;
        });
        block.erase(std::remove_if(next, block.end(),
                                   [&](const Stmt* stmt) { return llvm::is_contained(frees, stmt); }),
                    block.end());
        for (const Stmt* stmt : replacement) define(*stmt);
      }
      llvm::append_range(result, replacement.empty() ? original : replacement);
    }
    block = std::move(result);
  }

  bool launches(Stmt& stmt) { return finder_.measure(stmt).value_or(RunFinder::Extent{}).loops != 0; }

  void enter(Stmt& stmt) {
    define(stmt);
    if (stmt.kind == StmtKind::Parallel) return;
    for (Block& inner : stmt.blocks) {
      const llvm::SaveAndRestore scope(outer_.arrays);
      visit(inner);
    }
  }

  /// A task must not come to use more of its creator's constants than it does.
  void define(const Stmt& stmt) {
    if (!isTimelessConstant(stmt) || usages_.lookup(stmt.variable).entersTask) return;
    outer_.definitions[stmt.variable] = stmt.operands[0];
    if (stmt.variable->type->isHeapArray()) outer_.arrays.push_back(stmt.variable);
  }

  Block optimizeRun(const Block& run) {
    Versions versions(program_, run, usages_);
    Region region(program_, versions.copy(), outer_);
    const Block removed = choices_.deadInitialization.isEnabled ? removeDeadInitializations(region) : Block{};
    choices_.deadInitialization.fired += removed.size();
    const Premises assumptions = region.assumptions;
    const Remarks remarks = region.remarks;
    size_t changes = simplifyLoops(region);
    changes += apply(choices_.deadInitialization, initializeOnlyBorders, region);
    changes += apply(choices_.deviceScalars, keepScalarsOnDevice, region);
    if (changes + fuseNests(region) != 0) return commit(versions, region, nullptr);
    if (removed.empty()) return {};
    // That much needs no second version of the other loops.
    region.assumptions = assumptions;
    llvm::append_range(findings_.remarks, remarks);
    return versions.skip(region, removed);
  }

  Block optimizeLoop(Stmt& loop) {
    if (loop.kind != StmtKind::For || loop.label != 0 || loop.operands[0]->type != program_.types.integer())
      return {};
    Block rest = loop.blocks[0];
    const bool loads = std::erase_if(rest, [](const Stmt* stmt) { return loadsElement(*stmt); }) != 0;
    const std::optional<RunFinder::Extent> extent = finder_.measure(rest);
    if (!extent || extent->loops == 0) return {};
    if (Block tiled = tileRespelled(loop, extent->hasFlatGrids, loads); !tiled.empty() || loads) return tiled;
    if (Block blocked = blockSteps(loop); !blocked.empty()) return blocked;
    Versions versions(program_, loop);
    Region region(program_, versions.copy(), outer_);
    if (!region.assumeAtMost(1, Polynomial::atom(region.frame().operands[0]))) return {};
    // Tiles need no equal extents, and gain too much to risk on a guess that only fusion needs.
    region.mayGuess = false;
    size_t changes = simplifyLoops(region);
    region.mayGuess = true;
    const Expr* iterations = tile(region);
    const bool isTiled = iterations != nullptr;
    if (!isTiled) {
      apply(
          choices_.deadInitialization, [](Region& same) { return removeDeadInitializations(same).size(); },
          region);
      changes += simplifyLoops(region);
    }

    const auto compose = [&](Region& same) { return (iterations = composeSteps(same)) != nullptr; };
    const bool spansIterations = isTiled || apply(choices_.composeSteps, compose, region) != 0;
    const bool keepsScalars = !isTiled && apply(choices_.deviceScalars, keepScalarsOnDevice, region) != 0;
    if (!spansIterations) changes += fuseNests(region);
    const auto launchers = llvm::count_if(loop.blocks[0], [&](Stmt* stmt) { return launches(*stmt); });
    if (!spansIterations && !keepsScalars && (changes == 0 || launchers < 2)) return {};
    return commit(versions, region, iterations);
  }

  /// For steps that differ in where they work. Each pass spoils the region that it gives up on.
  Block blockSteps(Stmt& loop) {
    if (!llvm::is_contained(freeVariables(loop.blocks[0]), loop.variable)) return {};
    for (Pass* pass : {&choices_.pivots, &choices_.wavefronts}) {
      if (!pass->isEnabled) continue;
      Versions versions(program_, loop);
      Region region(program_, versions.copy(), outer_);
      lookThroughSlices(region);
      const Expr* count = region.frame().operands[0];
      const Expr* iterations = pass == &choices_.wavefronts ? tileWavefronts(region)
                               : blockPivots(region)        ? count
                                                            : nullptr;
      if (iterations == nullptr || region.assumptions.areContradictory()) continue;
      ++pass->fired;
      return commit(versions, region, iterations);
    }
    return {};
  }

  const Expr* tile(Region& region, const Borders& borders = {}, const StepControl* control = nullptr) {
    const Expr* iterations = choices_.timeTiles.isEnabled ? tileTimeSteps(region, borders, control) : nullptr;
    choices_.timeTiles.fired += iterations != nullptr ? 1 : 0;
    return iterations;
  }

  /// Finding the dimensions, the rows that alternate, the borders or the sources takes guesses, which only
  /// time tiles are worth.
  Block tileRespelled(Stmt& loop, bool hasFlatGrids, bool loads) {
    if (!choices_.timeTiles.isEnabled) return {};
    Versions versions(program_, loop);
    const Block& body = versions.copy().blocks[0];
    const bool isFlat = choices_.unflatten.isEnabled && hasFlatGrids;
    if (!isFlat && !loads && !takesParity(body) && !mayLimitSubscripts(body) && !mayHaveStrides(body))
      return {};
    Region region(program_, versions.copy(), outer_);
    if (loads) {
      hoistChecks(region.build, region.body(), region.analysis(), region.assumptions, Daring::Careful);
      region.update();
      if (!sinkLoads(region)) return {};
    }
    const int64_t stepsEach =
        !isFlat && takesParity(loop.blocks[0]) && separateAlternatingRows(region) ? 2 : 1;
    const Expr* iterations = tileAnySpelling(region, isFlat, loads || stepsEach != 1);
    if (iterations == nullptr) return {};
    return commit(versions, region, region.build.multiply(iterations, region.build.constant(stepsEach)));
  }

  /// Unless `isRespelled` already, gives up on a region in which it finds nothing to respell.
  const Expr* tileAnySpelling(Region& region, bool isFlat, bool isRespelled,
                              const StepControl* control = nullptr) {
    if (!region.assumeAtMost(1, Polynomial::atom(region.frame().operands[0])) ||
        (isFlat && !reshapeGrids(region)))
      return nullptr;
    if (straightenWraps(region.build, region.body(), region.analysis(), region.assumptions) != 0)
      region.update();
    const bool isHopeful = revealAccesses(region, Daring::Hopeful);
    const bool skips = fillStrides(region);
    region.mayGuess = false;
    simplifyLoops(region);
    region.mayGuess = true;
    const Premises earlier = region.assumptions;
    const std::optional<Borders> borders = straightenBorders(region);
    if (!borders) region.assumptions = earlier;
    const Expr* iterations = borders || isFlat || isRespelled || skips || isHopeful
                                 ? tile(region, borders.value_or(Borders()), control)
                                 : nullptr;
    choices_.unflatten.fired += isFlat && iterations != nullptr ? 1 : 0;
    return iterations;
  }

  /// Returns whether it took some check on hope.
  static bool revealAccesses(Region& region, Daring daring) {
    // Loops that cannot fail may be merged and reordered.
    const bool isHopeful =
        hoistChecks(region.build, region.body(), region.analysis(), region.assumptions, daring).isHopeful;
    region.assumptions.areGuesses |= isHopeful;
    region.update();
    lookThroughSlices(region);
    return isHopeful;
  }

  /// The passes that leave the loops ordinary. Returns how many changes they made.
  size_t simplifyLoops(Region& region) {
    revealAccesses(region, Daring::Careful);
    size_t changes = 0;
    // Recomputing removes what kept two loops apart, and fusing can leave a temporary with one reader.
    for (size_t recomputed = 1; recomputed != 0;) {
      changes += apply(choices_.fuseLoops, fuseLoops, region);
      forwardElements(region);
      changes += apply(choices_.temporaries, removeTemporaries, region);
      recomputed = apply(choices_.recompute, recomputeTemporaries, region);
      changes += recomputed + apply(choices_.temporaries, removeTemporaries, region);
    }
    if (llvm::any_of(region.steps(), [](const Nest& step) { return step.isScan(); })) {
      changes += apply(choices_.fuseLoops, fuseIntoScans, region);
      forwardElements(region);
      changes += apply(choices_.temporaries, removeTemporaries, region);
      changes += apply(choices_.temporaries, storeOnlyWhatIsRead, region);
    }
    return changes;
  }

  size_t fuseNests(Region& region) {
    const size_t changes = apply(choices_.fuseColumns, fuseColumns, region);
    return changes + apply(choices_.fuseRows, fuseRows, region);
  }

  static size_t apply(Pass& pass, llvm::function_ref<size_t(Region&)> change, Region& region) {
    const size_t changes = pass.isEnabled ? change(region) : 0;
    pass.fired += changes;
    return changes;
  }

  Block commit(Versions& versions, Region& region, const Expr* iterations) {
    Block replacement = versions.choose(region, iterations);
    llvm::append_range(findings_.remarks, region.remarks);
    llvm::append_range(findings_.fallbacks, versions.fallback());
    return replacement;
  }

  Program& program_;
  const Choices& choices_;
  RunFinder& finder_;
  Findings& findings_;
  Usages usages_;
  OuterConstants outer_;
  EffectAnalysis effects_;
  size_t regions_ = 0;
};

/// A constant global is assigned once, before any use.
Substitution findGlobalRanges(const Program& program) {
  Substitution values;
  for (const Function* function : program.functions) {
    for (const Stmt* stmt : function->body) {
      const Variable* global = stmt->kind == StmtKind::Assign ? stmt->operands[0]->variable : nullptr;
      const bool isConstant =
          global != nullptr && global->isGlobal && global->isConstant && !global->isReference;
      const Variable* variable = isConstant ? global : isTimelessConstant(*stmt) ? stmt->variable : nullptr;
      if (variable != nullptr && holds(variable->type, TypeKind::Range) &&
          !holds(variable->type, TypeKind::Pointer) && isTimeless(stmt->operands.back()))
        values[variable] = stmt->operands.back();
    }
  }
  return values;
}

size_t optimizeRegions(Program& program, const Choices& choices) {
  RunFinder finder(program, choices.acrossCalls.isEnabled);
  const Substitution globals = findGlobalRanges(program);
  Findings findings;
  size_t regions = 0;
  // Every function keeps its body until the end, since callers inline the original.
  llvm::DenseMap<Function*, Block> bodies;
  for (Function* function : findLaunchingFunctions(program)) {
    if (choices.runsAhead && !anyStmt(function->body, mayConverge)) continue;
    Substitution substitution;
    Block body = clone(program, function->body, substitution);
    const size_t changed = Optimizer(program, choices, finder, findings, globals).run(body);
    if (changed != 0) bodies[function] = std::move(body);
    regions += changed;
  }
  adoptBodies(program, std::move(bodies), findings.fallbacks);
  attachRemarks(program, findings.remarks);
  return regions;
}

}  // namespace

void runStepsAhead(PassRunner& passes) {
  Choices choices(passes);
  choices.runsAhead = true;
  if (!passes.choice("fusion").isEnabled) return;
  passes.optimize("tile-convergence", [&] { return optimizeRegions(passes.program, choices); });
}

void runFusionPasses(PassRunner& passes) {
  const Choices choices(passes);
  passes.optimize("fusion", [&] { return optimizeRegions(passes.program, choices); });
}

}  // namespace toyc::lower
