#include "gpu_lower/nodes/array_totals.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

const Expr* arrayOf(const Expr* place) { return place->op == Op::Element ? (*place)[0] : nullptr; }

/// Each task's own copy, with the array that a kernel updates in its place.
llvm::MapVector<Variable*, const Expr*> findTargets(const Stmt& parallel) {
  llvm::MapVector<Variable*, const Expr*> targets;
  forEachStmt(parallel.blocks[kBody], [&](const Stmt& stmt) {
    if (stmt.kind != StmtKind::If || stmt.operands[0]->op != Op::OnGpu || stmt.blocks[0].empty() ||
        stmt.blocks[1].empty())
      return;
    const Stmt& update = *stmt.blocks[0].back();
    const Stmt& assignment = *stmt.blocks[1].back();
    if (!isAtomic(update) || update.operands.empty() || assignment.kind != StmtKind::Assign) return;
    const Expr* target = arrayOf(update.operands[0]);
    Variable* own =
        arrayOf(assignment.operands[0]) != nullptr ? arrayOf(assignment.operands[0])->variable : nullptr;
    const auto declaresOwn = [&](const Stmt* each) { return each->variable == own; };
    if (target != nullptr && own != nullptr && llvm::any_of(parallel.blocks[kSetup], declaresOwn))
      targets[own] = target;
  });
  return targets;
}

/// The statements of a task's setup that those others depend on.
Block preparationsFor(const Block& others, const Block& setup) {
  llvm::DenseSet<const Variable*> needed;
  needed.insert_range(freeVariables(others));
  Block found;
  for (Stmt* stmt : llvm::reverse(setup)) {
    const std::vector<Variable*> used = freeVariables({stmt});
    const auto mayAssign = [&](const Variable* variable) {
      return needed.contains(variable) && !variable->isConstant &&
             llvm::any_of(setup, [&](const Stmt* each) { return each->variable == variable; });
    };
    if (!needed.contains(stmt->variable) && llvm::none_of(used, mayAssign)) continue;
    needed.insert_range(used);
    found.insert(found.begin(), stmt);
  }
  return found;
}

}  // namespace

ArrayTotals::ArrayTotals(Program& program, Stmt& parallel) {
  Emitter build(program, parallel.span, &before_);
  for (const auto& [own, target] : findTargets(parallel)) {
    Block merging;
    llvm::copy_if(parallel.blocks[kTeardown], std::back_inserter(merging),
                  [&, array = own](Stmt* stmt) { return llvm::is_contained(freeVariables({stmt}), array); });
    Substitution renamed;
    build.append(clone(program, preparationsFor(merging, parallel.blocks[kSetup]), renamed));
    llvm::append_range(after_, clone(program, merging, renamed));

    const Expr* copy = renamed[own];
    copies_.push_back(copy->variable);
    const Expr* lock = nullptr;
    forEachStmt(merging, [&](Stmt& stmt) {
      if (!isAtomic(stmt)) return;
      if (lock == nullptr) lock = build.var(build.zero(stmt.operands[0]->type));
      stmt.operands[0] = lock;
    });
    const auto toCopy = [&, array = target](const Expr* expr) {
      return arrayOf(expr) != nullptr && equal(arrayOf(expr), array)
                 ? build.element(copy, Exprs(expr->operands.begin() + 1, expr->operands.end()))
                 : expr;
    };
    rewrite(program, merging, toCopy);
    forEachStmt(parallel.blocks[kBody], [&](Stmt& stmt) {
      if (isAtomic(stmt) && !stmt.operands.empty()) stmt.operands[0] = toCopy(stmt.operands[0]);
    });
  }
}

Block ArrayTotals::around(const Block& loop) const {
  Block all = before_;
  llvm::append_range(all, loop);
  llvm::append_range(all, after_);
  return all;
}

}  // namespace toyc::lower
