#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <optional>
#include <vector>

#include "gpu_lower/scalar/affine.h"

namespace toyc::lower {

/// A position along one dimension: `stride * indices[axis] + offset`, or `offset` alone.
struct Subscript {
  static constexpr int kNoAxis = -1;
  int axis = kNoAxis;
  int64_t stride = 0;
  Polynomial offset;
};

/// A loop's use of an element of an array whose descriptor is a constant from outside the loop.
struct Access {
  ir::Variable* array = nullptr;
  const ir::Expr* element = nullptr;
  bool reads = false;
  bool writes = false;
  /// Empty unless every position has this form.
  std::vector<Subscript> subscripts;
};

/// What one statement of a region does.
struct Step {
  ir::Stmt* stmt = nullptr;
  Changes changes;
  /// The outer variables, and parts of them, that it reads or writes.
  ir::Exprs variables;
  std::vector<Access> accesses;
  /// The element types that it reads through descriptors that `accesses` cannot name.
  std::vector<const ir::Type*> hiddenReads;
  /// A loop's counts, where they are positive; empty unless all are the same throughout the region.
  std::vector<Polynomial> counts;
  /// It does something that this summary does not describe, so nothing moves across it.
  bool isOpaque = false;
  bool mayFail = false;
  bool hasInnerLoops = false;

  bool isLoop() const { return stmt->kind == ir::StmtKind::Parallel; }
  /// A loop whose iterations do a bounded amount of work that is fully described.
  bool isSimpleLoop() const { return isLoop() && !isOpaque && !hasInnerLoops && !counts.empty(); }
  bool reads(const ir::Variable* array) const;
  bool writes(const ir::Variable* array) const;
  /// The one array that a loop with no reductions writes, if it writes just one.
  ir::Variable* soleOutput() const;
  /// Whether every iteration assigns a whole element of `array`.
  bool alwaysStores(const ir::Variable* array) const;
  /// Whether no two iterations use the same element by this access.
  bool isOneToOne(const Access& access) const;
};

Step describeStep(ir::Stmt& stmt, AffineAnalysis& analysis);

/// Whether `expr` is an element behind a descriptor.
bool isHeapElement(const ir::Expr* expr);

}  // namespace toyc::lower
