#include "gpu_lower/scalar/simplify.h"

#include "gpu_lower/scalar/control_flow.h"
#include "gpu_lower/scalar/dead_code.h"
#include "gpu_lower/scalar/propagate.h"

namespace toyc::lower {

/// Each round can expose work for the next, but the gain soon fades.
constexpr int kMaxRounds = 6;

void simplify(ir::Program& program, ir::Block& block) {
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    changed = simplifyControlFlow(program, block);
    changed |= propagate(program, block);
    removeDeadCode(block);
  }
}

}  // namespace toyc::lower
