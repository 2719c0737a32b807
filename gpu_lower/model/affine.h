#pragma once

#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <vector>

#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/polynomial.h"
#include "ir/walk.h"

namespace toyc::lower {

/// An integer as `offset + coefficient * counter + ...`, modulo 2^64. The polynomials' atoms are invariant,
/// and safe to evaluate just before the loop.
struct Affine {
  struct Term {
    ir::Variable* counter = nullptr;
    Polynomial coefficient;
    bool operator==(const Term&) const = default;
  };
  struct Narrowing;

  Polynomial offset;
  /// In order of the counters' ids. No coefficient is zero.
  std::vector<Term> terms;
  /// The form holds only where each of these values, which the source computes in fewer than 64 bits, does
  /// not wrap. `Bounds::areValid` tests that.
  std::vector<Narrowing> narrowings;

  /// Zero if the counter does not appear.
  Polynomial coefficient(const ir::Variable* counter) const;
  bool isInvariant() const { return terms.empty(); }
  Affine operator+(const Affine& other) const;
  Affine operator-(const Affine& other) const;
  Affine operator*(const Polynomial& factor) const;
  bool operator==(const Affine& other) const { return offset == other.offset && terms == other.terms; }

  /// An int(64).
  const ir::Expr* toExpr(ir::Builder& build) const;
};

struct Affine::Narrowing {
  Affine value;
  const ir::Type* type = nullptr;
};

/// Invariant expressions. Where the bool `areValid` holds, nothing overflowed and every value lies from
/// `least` to `greatest`, which are int(64) and under 2^62 in magnitude.
struct Bounds {
  const ir::Expr* least = nullptr;
  const ir::Expr* greatest = nullptr;
  const ir::Expr* areValid = nullptr;
};

/// Conditions, each with the value that it is known to have.
using Guards = std::vector<std::pair<const ir::Expr*, bool>>;

/// Describes the integers in one Parallel or For statement, in terms of its counters and those of the For and
/// Parallel statements inside it. It sees the statement as it is at construction.
class AffineAnalysis {
 public:
  /// It also looks through `outer`: timeless definitions of constants that are declared before the loop.
  AffineAnalysis(ir::Program& program, ir::Stmt& loop, ir::Substitution outer = ir::Substitution());

  /// Looks through the constant variables that the loop declares.
  std::optional<Affine> analyze(const ir::Expr* expr);

  /// An expression of any type with the same value, that can be evaluated just before the loop; or null.
  const ir::Expr* invariant(const ir::Expr* expr);

  /// What a constant variable of the loop was declared with, repeatedly; any other expression as it is.
  const ir::Expr* definition(const ir::Expr* expr) const;

  /// The pointer that this one is derived from by any number of PointerAdds, as its user names it.
  const ir::Expr* baseOf(const ir::Expr* pointer) const;

  /// What a count is wherever it is positive: without the clamp that makes it 0 elsewhere.
  const ir::Expr* unclamped(const ir::Expr* count) const;

  /// The operand of the counter's loop, or null if it is no counter.
  const ir::Expr* writtenCountOf(const ir::Variable* counter) const { return counts_.lookup(counter); }

  /// How many values a counter takes, wherever it takes any.
  std::optional<Affine> countOf(const ir::Variable* counter);

  /// Of `countOf`, over all iterations; nothing where they would be too large to be worth testing.
  std::optional<Bounds> boundsOfCount(const ir::Variable* counter);

  /// Over all iterations; exact if the loops are rectangular and not empty. Nothing if the count of a counter
  /// that appears is not affine itself.
  std::optional<Bounds> bounds(const Affine& value);

  /// An invariant bool which implies that `condition` holds in every iteration, or null. Understands
  /// comparisons of affine values, InRange, and their conjunctions and disjunctions.
  const ir::Expr* alwaysHolds(const ir::Expr* condition, const Guards& guards = {});

  /// Whether `alwaysHolds` can make use of `condition` as a guard: it compares affine values, or is
  /// invariant.
  bool understands(const ir::Expr* condition, int depth = 0);

  /// As `bounds`, but also for values that are limited without being affine: remainders, masks, quotients by
  /// constants, minima, maxima, conditionals and conversions from bytes.
  std::optional<Bounds> bounds(const ir::Expr* expr);

  /// `expr` with each affine part that moves with `counter` in terms of `position`, which is `start` plus
  /// that.
  const ir::Expr* rebase(const ir::Expr* expr, const ir::Variable* counter, const ir::Expr* position,
                         const Polynomial& start);

 private:
  void scan(const ir::Stmt& stmt);
  std::optional<Affine> compute(const ir::Expr* expr);
  std::optional<Affine> combine(const ir::Expr* expr);

  ir::Builder build_;
  Changes changes_;
  llvm::DenseMap<const ir::Variable*, const ir::Expr*> definitions_;
  llvm::DenseMap<const ir::Variable*, const ir::Expr*> counts_;
  llvm::DenseMap<const ir::Variable*, std::optional<Affine>> forms_;
  llvm::DenseMap<const ir::Variable*, const ir::Expr*> invariants_;
  llvm::DenseMap<const ir::Variable*, std::optional<Bounds>> countBounds_;
};

}  // namespace toyc::lower
