#include "gpu_lower/model/traits.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <array>

#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kCallSize = 40;
constexpr size_t kDivisionSize = 10;

/// As `forEachStmt`, but for what follows the start of a failure's message.
void forEachUnlessFailing(const Block& block, llvm::function_ref<void(Stmt&)> visit) {
  for (Stmt* stmt : block) {
    if (stmt->is(Intrinsic::BeginFailure)) return;
    visit(*stmt);
    for (const Block& inner : stmt->blocks) forEachUnlessFailing(inner, visit);
  }
}

bool isPureCall(const Stmt& stmt) {
  return stmt.kind == StmtKind::Call && stmt.function->isPure &&
         llvm::none_of(stmt.function->parameters, [](const Variable* parameter) {
           return parameter->isReference || holds(parameter->type, TypeKind::Pointer);
         });
}

bool hasEffect(const Stmt& stmt) {
  const auto exposesVariable = [](const Expr* expr) { return expr->op == Op::AddressOf; };
  if (llvm::any_of(stmt.operands, [&](const Expr* operand) { return anyExpr(operand, exposesVariable); }))
    return true;
  if (stmt.kind == StmtKind::Assign) return rootVariable(stmt.operands[0]) == nullptr;
  if (stmt.kind == StmtKind::Declare) return stmt.variable->isReference;
  if (stmt.kind == StmtKind::Call) return !isPureCall(stmt);
  return (stmt.kind == StmtKind::Intrinsic && !stmt.is(Intrinsic::SetIteration)) ||
         stmt.kind == StmtKind::Parallel;
}

/// The arithmetic of an address is mostly shared with its neighbours', or done at launch.
size_t estimateSize(const Expr* expr) {
  if (expr->op == Op::PointerAdd && !anyExpr(expr, isLoad)) return 1;
  const bool isFree = expr->operands.empty() || expr->op == Op::Field || expr->op == Op::Aggregate;
  size_t size = expr->op == Op::Divide || expr->op == Op::Remainder ? kDivisionSize : isFree ? 0 : 1;
  for (const Expr* operand : expr->operands) size += estimateSize(operand);
  return size;
}

}  // namespace

bool isLoop(const Stmt& stmt) {
  return stmt.kind == StmtKind::For || stmt.kind == StmtKind::Loop || stmt.kind == StmtKind::Parallel;
}

bool anyStmt(const Block& block, llvm::function_ref<bool(const Stmt&)> holds) {
  return llvm::any_of(block, [&](const Stmt* stmt) {
    return holds(*stmt) ||
           llvm::any_of(stmt->blocks, [&](const Block& inner) { return anyStmt(inner, holds); });
  });
}

bool holdsParallel(const Block& block) {
  return anyStmt(block, [](const Stmt& stmt) { return isParallel(&stmt); });
}

bool anyExpr(const Expr* expr, llvm::function_ref<bool(const Expr*)> holds) {
  return holds(expr) ||
         llvm::any_of(expr->operands, [&](const Expr* operand) { return anyExpr(operand, holds); });
}

bool anyExpr(const Block& block, llvm::function_ref<bool(const Expr*)> holds) {
  bool found = false;
  forEachExpr(block, [&](const Expr* expr) { found = found || holds(expr); });
  return found;
}

void forEachHostBlock(Block& block, llvm::function_ref<void(Block&)> visit) {
  for (Stmt* stmt : block) {
    if (stmt->kind == StmtKind::Parallel) continue;
    for (Block& inner : stmt->blocks) forEachHostBlock(inner, visit);
  }
  visit(block);
}

void forEachEvaluated(const Expr* expr, llvm::function_ref<void(const Expr*)> visit) {
  visit(expr);
  const size_t evaluated = expr->op == Op::Conditional ? 1 : expr->operands.size();
  for (size_t index = 0; index < evaluated; ++index) forEachEvaluated((*expr)[index], visit);
}

std::vector<const Expr*> conjunctsOf(const Expr* test) {
  std::vector<const Expr*> conjuncts;
  for (std::vector<const Expr*> pending = {test}; !pending.empty();) {
    const Expr* next = pending.back();
    pending.pop_back();
    next->op == Op::And ? llvm::append_range(pending, llvm::reverse(next->operands))
                        : conjuncts.push_back(next);
  }
  return conjuncts;
}

bool isLoad(const Expr* expr) { return expr->op == Op::Dereference || expr->op == Op::ObjectField; }

bool mayFail(const Block& block) {
  return anyStmt(block, [](const Stmt& stmt) {
    return stmt.kind == StmtKind::Check || stmt.is(Intrinsic::BeginFailure) ||
           stmt.is(Intrinsic::NewObject) || (stmt.kind == StmtKind::Call && !stmt.function->isPure);
  });
}

bool onlyComputes(const Block& block) {
  bool computes = true;
  forEachUnlessFailing(block, [&](const Stmt& stmt) { computes = computes && !hasEffect(stmt); });
  return computes;
}

bool breaksOut(const Block& block) {
  llvm::DenseSet<uint32_t> inside;
  return anyStmt(block, [&](const Stmt& stmt) {
    if (stmt.kind == StmtKind::Break) return !inside.contains(stmt.label);
    inside.insert(stmt.label);
    return false;
  });
}

std::vector<Variable*> assignedOutside(const Block& block) {
  const Usages usages = findUsages(block);
  std::vector<Variable*> variables = freeVariables(block);
  llvm::erase_if(variables, [&](const Variable* variable) {
    const Usage usage = usages.lookup(variable);
    return usage.assignments == 0 && !usage.isShared;
  });
  return variables;
}

bool assignsOnlyTotals(const Stmt& parallel) {
  return llvm::all_of(assignedOutside(parallel.blocks[kBody]), [&](const Variable* variable) {
    return llvm::any_of(parallel.loop->reductions,
                        [&](const Reduction& reduction) { return reduction.variable == variable; });
  });
}

bool isPlainData(const Type* type) {
  return llvm::none_of(std::array{TypeKind::String, TypeKind::Class, TypeKind::Pointer, TypeKind::Atomic},
                       [&](TypeKind kind) { return holds(type, kind); });
}

size_t estimateSize(const Block& block) {
  size_t size = 0;
  forEachUnlessFailing(block, [&](const Stmt& stmt) {
    if (stmt.kind == StmtKind::Check) return void(size += 2);
    if (stmt.kind == StmtKind::Call)
      size += stmt.function->gpuSymbol.starts_with("llvm.") ? kDivisionSize : kCallSize;
    for (const Expr* operand : stmt.operands) size += estimateSize(operand);
  });
  return size;
}

}  // namespace toyc::lower
