#pragma once

#include <vector>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/affine.h"
#include "gpu_lower/model/effects.h"

namespace toyc::lower {

/// An `abi::UseDimension` from `axis` on, in expressions that are valid ahead of the loop and in it.
struct PositionCase {
  int64_t axis;
  const ir::Expr* stride;
  const ir::Expr* least;
  const ir::Expr* greatest;
  bool restVaries;
  int64_t divisor = 1;

  /// Whether a view finds the element by the counter and the rest, and not by the position alone.
  bool addsCounter() const;
  bool operator==(const PositionCase& other) const;
};

/// Says where the positions that a loop computes can lie, for each value of one of its indices. Besides
/// affine ones it follows those that wrap around, are clamped, are divided, or add an offset from a small
/// table.
class PositionAnalysis {
 public:
  /// `before` emits code that runs ahead of the loop.
  PositionAnalysis(Emitter& before, ir::Stmt& parallel, AffineAnalysis& analysis, EffectAnalysis& effects);

  /// The position is in one of these, of which there are no more than `most`.
  std::vector<PositionCase> casesOf(const ir::Expr* position, size_t most);

 private:
  /// Where `isValid` holds, the value is `form` plus something from `least` to `greatest`, divided by
  /// `divisor` and rounded down.
  struct Estimate {
    Affine form;
    Value least;
    Value greatest;
    Value isValid;
    int64_t divisor = 1;
  };
  /// Empty if nothing is known.
  using Estimates = std::vector<Estimate>;

  Estimate exactly(Affine form);
  /// Nothing if it has a divisor.
  std::optional<Bounds> boundsOf(const Estimate& estimate);
  Estimates estimate(const ir::Expr* expr, bool readsTables, int level);
  Estimates ofOperation(const ir::Expr& operation, bool readsTables, int level);
  Estimates ofSum(const ir::Expr& sum, bool readsTables, int level);
  Estimates ofChoice(const ir::Expr& choice, int level);
  std::optional<Estimate> followCondition(const Estimate& fixed, const ir::Expr* condition, bool holds);
  Estimates ofClamp(const ir::Expr& clamp, int level);
  Estimates ofRemainder(const ir::Expr* dividend, const ir::Expr* divisor, bool roundsDown, int level);
  Estimates ofQuotient(const ir::Expr& quotient, int level);
  Estimates ofTableEntry(const ir::Expr* entry);
  bool comesFromTable(const ir::Expr* expr);
  const ir::Expr* testUnwritten(const ir::Expr* array);
  void forEachValue(const ir::Expr* expr, Value isComplete, llvm::function_ref<void(const ir::Expr*)> visit);
  PositionCase caseOf(const Estimate& estimate);

  Emitter& build_;
  const ir::Stmt& parallel_;
  AffineAnalysis& analysis_;
  const Effects effects_;
  const PositionCase anywhere_;
};

}  // namespace toyc::lower
