#include "gpu_lower/schedule/hoist_checks.h"

#include "gpu_lower/schedule/positions.h"
#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

size_t hoistChecks(Draft& draft) {
  AffineAnalysis analysis(draft.program(), draft.parallel);
  size_t count = 0;
  forEachBlock(draft.body(), [&](Block& block) {
    count += std::erase_if(block, [&](const Stmt* stmt) {
      if (stmt->kind != StmtKind::Check || !looksBounded(analysis, stmt->operands[0])) return false;
      const Expr* test = analysis.alwaysPasses(*stmt);
      if (test == nullptr || !draft.launch().isInvariant(test)) return false;
      draft.require(test);
      return true;
    });
  });
  return count;
}

}  // namespace toyc::lower
