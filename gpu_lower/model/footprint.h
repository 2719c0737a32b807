#pragma once

#include "gpu_lower/model/nest.h"

/// Which memory an array or a loop spans.
namespace toyc::lower {

/// Two int(64)s: the first of some positions or addresses, and the one after the last.
struct Interval {
  const ir::Expr* begin = nullptr;
  const ir::Expr* end = nullptr;
};

/// The offsets, in elements from its `data`, between which the elements of a heap array lie.
Interval offsetsOf(ir::Builder& build, const ir::Expr* descriptor);

/// The address of an array's first element.
const ir::Expr* startOf(ir::Builder& build, const ir::Expr* array);

/// The addresses of the elements at these offsets from a pointer.
Interval addressesOf(ir::Builder& build, const ir::Expr* pointer, Interval offsets);
Interval addressesOf(ir::Builder& build, const ir::Expr* descriptor);

/// The test that two intervals have nothing in common.
const ir::Expr* areDisjoint(ir::Builder& build, Interval first, Interval second);

}  // namespace toyc::lower
