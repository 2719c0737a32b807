#pragma once

#include "gpu_lower/emitter.h"

namespace toyc::lower {

/// An iteration of a recurrence in two parts: what it can do before the earlier ones have run, and the rest.
struct Feed {
  /// Loads, computes and may fail.
  ir::Block ahead;
  /// The constants of `ahead` that `rest` uses.
  std::vector<ir::Variable*> values;
  ir::Block rest;
};

/// The parts declare the variables of `body`, some of them both, so each is there to be cloned.
/// `isCarried` picks the elements that other iterations store.
Feed splitFeed(Emitter& build, const ir::Block& body, llvm::function_ref<bool(const ir::Expr*)> isCarried);

}  // namespace toyc::lower
