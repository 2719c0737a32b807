#pragma once

#include <llvm/ADT/DenseSet.h>

#include <map>

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/polynomial.h"

namespace toyc::lower {

/// The constants that the host computes just before one launch. Device code uses them as free variables, in
/// any expression: outlining moves what is invariant to the host, and passes the results as parameters.
class LaunchValues {
 public:
  /// Appends the host's code to `block`.
  LaunchValues(ir::Program& program, Span span, ir::Block& block) : host(program, span, &block) {}

  Emitter host;

  /// The value that any expression of the host has at launch: a literal, or the one constant for that
  /// expression. An integer division in it cannot fail, so it may be one that the kernel guards.
  Value pin(const ir::Expr* expr);
  bool owns(const ir::Variable* variable) const { return variables_.contains(variable); }
  /// Whether device code's `expr` is arithmetic on launch values, which gives the same bits on the host.
  bool isInvariant(const ir::Expr* expr) const;

  /// `dividend / divisor` by a multiplication, for an int(32) that is not negative and an invariant int(64)
  /// from 1 to 2^31 - 1.
  Value divideSmall(Value dividend, const ir::Expr* divisor);
  /// The int(32) remainder of any int(32) or int(64) by such a divisor, but not 1, with no branch.
  Value remainderBySize(Value dividend, const ir::Expr* divisor);
  /// `dividend / divisor` for any int(64)s, the divisor invariant: by `divideSmall` if they allow it.
  Value divide(Value dividend, const ir::Expr* divisor);

 private:
  std::map<const ir::Expr*, const ir::Expr*, ExprOrder> pinned_;
  llvm::DenseSet<const ir::Variable*> variables_;
};

inline constexpr int64_t kInt32Max = 0x7fffffff;

}  // namespace toyc::lower
