#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

#include "gpu_lower/emitter.h"

namespace toyc::lower {

/// Makes a block that has other ways out than its end fit to be a function of its own.
class Exits {
 public:
  /// An exit is a statement for which `isExit` holds, with the rest of its block. Each is taken out of
  /// `body`, which then notes its number and goes to its own end. `build` declares what that needs.
  Exits(Emitter& build, ir::Block& body, llvm::function_ref<bool(const ir::Stmt&)> isExit);

  /// Whether one has been taken.
  const ir::Expr* areTaken(Emitter& build) const;
  /// Emits them, to run after the block.
  void resume(Emitter& build) const;

 private:
  void divert(Emitter& build, ir::Block& block, llvm::function_ref<bool(const ir::Stmt&)> isExit);

  std::vector<ir::Variable*> outer_;
  const ir::Expr* taken_ = nullptr;
  uint32_t label_;
  std::vector<ir::Block> exits_;
};

}  // namespace toyc::lower
