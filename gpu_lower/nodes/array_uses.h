#pragma once

#include <vector>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/effects.h"
#include "gpu_lower/model/nest.h"
#include "gpu_lower/nodes/position_cases.h"

namespace toyc::lower {

/// The places where a loop indexes arrays from outside it, in the terms of `abi::ArrayUse`. Those that always
/// name the same element are one, and one whose positions have several cases is a use for each.
class ArrayUses {
 public:
  /// The loop's arrays, and all else that it takes from outside, should be constants by now. `before`
  /// emits code that runs ahead of it.
  ArrayUses(Emitter& before, ir::Stmt& parallel, EffectAnalysis& effects);

  size_t size() const { return uses_.size(); }
  bool includes(const ir::Variable* array) const;
  /// Whether the loop does nothing but exchange the elements of its two uses.
  bool onlySwap() const;

  /// Leads the loop to its elements through `views`, a pointer to int(64)s, with what `prologue` declares.
  /// `counters` stand for the loop's indices in a part, which declares `ownArrays` itself.
  void goThroughViews(Emitter& prologue, Value views, const ir::Exprs& counters, EffectAnalysis& effects,
                      llvm::ArrayRef<const ir::Variable*> ownArrays);
  /// After that: appends their words of the loop's description.
  void describe(Emitter& build, ir::Exprs& words) const;

 private:
  struct Use {
    ir::Variable* array;
    std::vector<PositionCase> dimensions;
    int64_t flags = 0;

    const ir::Expr* view = nullptr;
    const ir::Expr* origin = nullptr;
    ir::Exprs perCounter = {};
    ir::Exprs perRest = {};
  };

  std::vector<size_t> addUses(Emitter& before, const Access& access, PositionAnalysis& analysis, size_t most);
  void declareView(Emitter& prologue, Value words, Use& use);
  const ir::Expr* redirect(const ir::Expr* expr, const ir::Exprs& counters);
  Value restOf(const PositionCase& dimension, const ir::Expr* position);
  const ir::Expr* elementInView(const Use& use, const ir::Expr& element, const ir::Exprs& counters);
  void findUnknownAliases(const Effects& effects, llvm::ArrayRef<const ir::Variable*> ownArrays);

  Emitter build_;
  ir::Stmt& parallel_;
  std::vector<Use> uses_;
  llvm::DenseMap<const ir::Expr*, std::vector<size_t>> usesOfElement_;
};

}  // namespace toyc::lower
