#pragma once

#include <vector>

#include "gpu_lower/emitter.h"

namespace toyc::lower {

/// For the arrays of a loop's reduce intents. A kernel updates those atomically, while a task of the CPU
/// merges its own copy under a lock, and the two must not meet. So a part becomes one such task: the loop
/// reduces into the part's copies, on its own locale.
class ArrayTotals {
 public:
  /// Changes the loop.
  ArrayTotals(ir::Program& program, ir::Stmt& parallel);

  /// The part's copies.
  const std::vector<const ir::Variable*>& copies() const { return copies_; }
  /// The loop, between the code that makes them and the code that merges them.
  ir::Block around(const ir::Block& loop) const;

 private:
  std::vector<const ir::Variable*> copies_;
  ir::Block before_;
  ir::Block after_;
};

}  // namespace toyc::lower
