#pragma once

#include <map>
#include <vector>

#include "ir/ir.h"

namespace toyc::lower {

/// Finds which of the user's loops each kernel does the work of, whatever passes have merged or moved it:
/// code keeps its spans.
class LoopOrigins {
 public:
  /// Before any loop is transformed.
  LoopOrigins(const ir::Program& program, const Sources& sources);

  /// For each kernel, in source order.
  std::map<const ir::Function*, std::vector<Span>> ofKernels(const ir::Program& program) const;

 private:
  /// The outermost loop around each statement and operation.
  std::map<Span, Span> loops_;
  const Sources& sources_;
};

}  // namespace toyc::lower
