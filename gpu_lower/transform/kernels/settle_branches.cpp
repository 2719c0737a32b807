#include "gpu_lower/transform/kernels/settle_branches.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

class Settler {
 public:
  explicit Settler(Draft& draft) : draft_(draft), host_(draft.launch().host) {}

  /// Returns whether it changed anything.
  bool visit(Block& block) {
    bool changed = false;
    for (Stmt* stmt : std::exchange(block, {})) {
      if (stmt->kind == StmtKind::If && settle(*stmt, block)) {
        changed = true;
        continue;
      }
      for (Block& inner : stmt->blocks) changed |= visit(inner);
      block.push_back(stmt);
      if (stmt->kind == StmtKind::Declare && stmt->variable->isConstant) run(*stmt, constants_, false);
    }
    return changed;
  }

 private:
  bool settle(Stmt& branch, Block& result) {
    const std::vector<Variable*> assigned = assignedOutside({&branch});
    Substitution values = constants_;
    tests_.clear();
    if (assigned.empty() || !run(branch, values, true) ||
        !llvm::all_of(assigned, [&](const Variable* variable) { return values.contains(variable); }))
      return false;
    for (const Expr* test : tests_) draft_.require(test);
    Builder build(host_.program, &result);
    build.span = branch.span;
    for (Variable* variable : assigned) build.assign(build.use(variable), values.lookup(variable));
    return true;
  }

  /// Notes the value that a statement leaves in each variable. False if it does more, or uses an unknown one.
  bool run(const Stmt& stmt, Substitution& values, bool pins) {
    if (stmt.kind == StmtKind::Declare && stmt.operands.empty()) return true;
    const Variable* target = stmt.kind == StmtKind::Assign ? stmt.operands[0]->variable : stmt.variable;
    const bool defines = (stmt.kind == StmtKind::Assign || stmt.kind == StmtKind::Declare) &&
                         target != nullptr && !target->isReference && !holds(target->type, TypeKind::Pointer);
    if (!defines && stmt.kind != StmtKind::If && stmt.kind != StmtKind::Check) return false;
    const Expr* value = substitute(host_.program, defines ? stmt.operands.back() : stmt.operands[0], values);
    if (countNodes(value, kMostNodes) > kMostNodes || !draft_.launch().isInvariant(value)) return false;
    if (stmt.kind == StmtKind::If) return runBranch(stmt, value, values);
    if (defines) {
      values[target] = pins && !value->type->isAggregate() ? draft_.launch().pin(value) : value;
    } else {
      tests_.push_back(value);
    }
    return true;
  }

  bool runBranch(const Stmt& branch, const Expr* condition, Substitution& values) {
    std::array<Substitution, 2> sides = {values, values};
    for (const size_t side : {0, 1}) {
      const size_t earlier = tests_.size();
      if (!llvm::all_of(branch.blocks[side], [&](const Stmt* stmt) { return run(*stmt, sides[side], true); }))
        return false;
      for (const Expr*& test : llvm::drop_begin(tests_, earlier))
        test = (side == 0 ? !host_(condition) : host_(condition)) | test;
    }
    for (Variable* variable : assignedOutside({host_.program.make(branch)})) {
      if (!sides[0].contains(variable) || !sides[1].contains(variable)) return false;
      values[variable] =
          draft_.launch().pin(host_.conditional(condition, sides[0][variable], sides[1][variable]));
    }
    return true;
  }

  static constexpr size_t kMostNodes = 100;

  Draft& draft_;
  Emitter& host_;
  Substitution constants_;
  /// That the checks in the present branch pass.
  Exprs tests_;
};

}  // namespace

void settleBranches(Draft& draft) {
  if (Settler(draft).visit(draft.body())) draft.simplify();
}

}  // namespace toyc::lower
