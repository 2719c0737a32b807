#include "gpu_lower/fusion/hoist_checks.h"

#include <llvm/ADT/STLExtras.h>

namespace toyc::lower {
namespace {

using namespace ir;

class CheckHoister {
 public:
  explicit CheckHoister(Region& region) : region_(region) {}

  void visit(Block& block) {
    for (Stmt* stmt : block) {
      if (stmt->kind == StmtKind::Check && hoist(stmt->operands[0]))
        stmt->operands[0] = region_.build.boolean(true);
      if (stmt->kind == StmtKind::If) {
        visitBranch(*stmt);
        continue;
      }
      for (Block& inner : stmt->blocks) visit(inner);
    }
  }

 private:
  void visitBranch(Stmt& stmt) {
    const Expr* condition = stmt.operands[0];
    // Behind a test of the data, a check may be safe for reasons that no test at launch can see.
    if (region_.analysis().alwaysHolds(condition) == nullptr &&
        region_.analysis().alwaysHolds(region_.build.unary(Op::Not, condition)) == nullptr)
      return;
    for (const bool outcome : {true, false}) {
      Block& block = stmt.blocks[outcome ? 0 : 1];
      if (!block.empty() && block.back()->is(Intrinsic::EndFailure)) {
        if (hoist(outcome ? region_.build.unary(Op::Not, condition) : condition))
          stmt.operands[0] = region_.build.boolean(!outcome);
        continue;
      }
      guards_.emplace_back(condition, outcome);
      visit(block);
      guards_.pop_back();
    }
  }

  bool hoist(const Expr* condition) {
    return region_.assume(region_.analysis().alwaysHolds(condition, guards_));
  }

  Region& region_;
  Guards guards_;
};

}  // namespace

void hoistChecks(Region& region) {
  CheckHoister(region).visit(region.body());
  region.update();
}

}  // namespace toyc::lower
