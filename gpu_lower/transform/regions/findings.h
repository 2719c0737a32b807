#pragma once

#include <llvm/ADT/DenseMap.h>

#include <string>
#include <utility>
#include <vector>

#include "ir/ir.h"

namespace toyc::lower {

using Remarks = std::vector<std::pair<Span, std::string>>;

/// What is learned about the whole program, one function at a time.
struct Findings {
  Remarks remarks;
  ir::Block fallbacks;
};

/// Gives their new bodies to the functions that are called outside the fallbacks. Every loop that only a
/// fallback reaches is compiled to be small.
void adoptBodies(ir::Program& program, llvm::DenseMap<ir::Function*, ir::Block> bodies,
                 const ir::Block& fallbacks);

/// Gives each remark to every copy of the loop that it is about.
void attachRemarks(const ir::Program& program, const Remarks& remarks);

}  // namespace toyc::lower
