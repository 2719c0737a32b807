#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/ir.h"

namespace toyc::lower {

/// What a field, component or inline element is a part of, at any depth.
const ir::Expr* wholeOf(const ir::Expr* place);

/// The wholes of the places that some code needs as places, so that no value can stand for them.
struct NeededPlaces {
  explicit NeededPlaces(const ir::Block& block);

  llvm::DenseSet<const ir::Expr*> all;
  /// Those whose addresses it takes.
  llvm::DenseSet<const ir::Expr*> located;
};

}  // namespace toyc::lower
