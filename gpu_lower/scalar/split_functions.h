#pragma once

#include "ir/ir.h"

namespace toyc::lower {

/// The most statements and expression nodes that a block may hold and stay whole.
struct SplitLimits {
  size_t host = 10000;
  /// Higher, because a call costs a kernel more, and a tiled loop is long once it is unrolled.
  size_t device = 20000;
  /// For a kernel whose registers have been counted, which one call would ruin.
  size_t tiled = 80000;
};

/// Moves the statements of very long blocks into functions of their own, because LLVM's time grows with the
/// square of a function's size. The program must be lowered. Returns how many functions it made.
size_t splitLongFunctions(ir::Program& program, const SplitLimits& limits);

}  // namespace toyc::lower
