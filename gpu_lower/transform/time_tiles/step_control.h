#pragma once

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/transform/regions/region.h"

namespace toyc::lower {

/// The host's part of a loop of steps that reduce, as one that runs until convergence does. Its launches need
/// nothing of that part, so several steps can run ahead of it. It then goes through their totals, and accepts
/// the steps before the first that would end the loop. The loop itself runs the rest, which is at least that
/// step.
class StepControl {
 public:
  /// Takes a copy of a For or a Loop apart, if the host only computes with the totals, tests them and prints.
  static std::optional<StepControl> separate(ir::Program& program, ir::Stmt& loop, EffectAnalysis& effects);

  /// A For of the launches alone, for a Region.
  ir::Stmt& work() { return *work_; }

  /// Makes an iteration of the region as many steps as bring swapped arrays back to their names, with no
  /// swaps. False if the steps cannot run ahead.
  bool writeOutSwaps(Region& region);

  /// The variables that an iteration of the region reduces into.
  const std::vector<ir::Variable*>& totals() const { return totals_; }

  /// The value of `totals()[total]` in an iteration, which is counted from the first of those that ran ahead.
  using TotalIn = llvm::function_ref<const ir::Expr*(size_t total, Value iteration)>;
  /// Appends the host's part of those of the next `iterations` that it accepts, and returns how many they
  /// are.
  Value accept(Emitter& build, Value iterations, TotalIn totalIn) const;

  /// What takes the place of the loop, given the code that runs steps ahead.
  ir::Block resumeAfter(const ir::Block& ahead);

 private:
  StepControl(ir::Program& program, ir::Stmt& loop);

  bool rotate(ir::Stmt& copy);
  bool divide(ir::Stmt& copy, EffectAnalysis& effects);
  bool takeLaunch(ir::Stmt& launch, const llvm::DenseSet<const ir::Variable*>& unsteady, ir::Block& work);
  void makeTotal(ir::Reduction& reduction);

  Emitter build_;
  ir::Stmt* loop_;
  ir::Stmt* work_ = nullptr;
  /// What comes before the first step, in a Scope with the label `scope_`; and the variables of the totals.
  ir::Block prologue_;
  uint32_t scope_ = 0;
  ir::Block declarations_;
  /// How many steps the loop has at most, and how many have been accepted.
  const ir::Expr* count_ = nullptr;
  const ir::Expr* done_ = nullptr;
  /// The host's part of one step. It leaves by `exit_` wherever the loop ends.
  ir::Block control_;
  uint32_t exit_ = 0;
  ir::Variable* counter_ = nullptr;
  /// Those of each step of an iteration in turn.
  std::vector<ir::Variable*> totals_;
  int64_t period_ = 1;
  /// How many loops of the first step come before it can end, and how many swaps it has.
  size_t certainLoops_ = 0;
  bool hasEnded_ = false;
  int64_t swaps_ = 0;
};

}  // namespace toyc::lower
