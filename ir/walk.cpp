#include "ir/walk.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>
#include <bit>

namespace toyc::ir {
namespace {

template <class Visit>
void forEachReduction(ParallelLoop* loop, Visit visit) {
  if (loop == nullptr) return;
  for (Reduction& reduction : loop->reductions) visit(reduction);
  if (loop->scan) visit(*loop->scan);
}

/// Tracks which labels a reachable Break names.
class Reachability {
 public:
  bool passes(const Block& block) {
    return std::all_of(block.begin(), block.end(), [&](const Stmt* stmt) { return passes(*stmt); });
  }

 private:
  bool passes(const Stmt& stmt) {
    size_t passing = 0;
    for (const Block& inner : stmt.blocks) passing += passes(inner) ? 1 : 0;
    switch (stmt.kind) {
      case StmtKind::Break:
        left_.insert(stmt.label);
        return false;
      case StmtKind::Return:
        return false;
      case StmtKind::Intrinsic:
        return stmt.intrinsic != Intrinsic::EndFailure;
      case StmtKind::Loop:
        return left_.contains(stmt.label);
      case StmtKind::If:
      case StmtKind::Scope:
      case StmtKind::On:
        return passing != 0 || left_.contains(stmt.label);
      case StmtKind::Declare:
      case StmtKind::Assign:
      case StmtKind::Call:
      case StmtKind::Check:
      case StmtKind::For:
      case StmtKind::Parallel:
      case StmtKind::Spawn:
        return true;
    }
    return true;
  }

  llvm::DenseSet<uint32_t> left_;
};

class Cloner {
 public:
  Cloner(Program& program, Substitution& substitution) : program_(program), substitution_(substitution) {}

  Block copy(const Block& block) {
    Block result;
    result.reserve(block.size());
    for (const Stmt* stmt : block) result.push_back(copy(*stmt));
    return result;
  }

 private:
  Stmt* copy(const Stmt& original) {
    Stmt* stmt = program_.make(original);
    if (stmt->loop != nullptr) stmt->loop = program_.make(*stmt->loop);
    if (stmt->kind != StmtKind::Break && stmt->label != 0) labels_[stmt->label] = program_.makeLabel();
    if (const uint32_t renamed = labels_.lookup(stmt->label)) stmt->label = renamed;
    forEachOperand(*stmt,
                   [&](const Expr*& operand) { operand = substitute(program_, operand, substitution_); });
    forEachDeclared(*stmt, [&](Variable*& variable) {
      Variable* fresh = program_.makeVariable({}, variable->type);
      const uint32_t id = fresh->id;
      *fresh = *variable;
      fresh->id = id;
      substitution_[variable] = Builder(program_).use(fresh);
      variable = fresh;
    });
    for (Block& inner : stmt->blocks) inner = copy(inner);
    return stmt;
  }

  Program& program_;
  Substitution& substitution_;
  llvm::DenseMap<uint32_t, uint32_t> labels_;
};

}  // namespace

void forEachStmt(const Block& block, llvm::function_ref<void(Stmt&)> visit) {
  for (Stmt* stmt : block) {
    visit(*stmt);
    for (const Block& inner : stmt->blocks) forEachStmt(inner, visit);
  }
}

void forEachBlock(Block& block, llvm::function_ref<void(Block&)> visit) {
  for (Stmt* stmt : block) {
    for (Block& inner : stmt->blocks) forEachBlock(inner, visit);
  }
  visit(block);
}

void forEachOperand(Stmt& stmt, llvm::function_ref<void(const Expr*&)> visit) {
  for (const Expr*& operand : stmt.operands) visit(operand);
  ParallelLoop* loop = stmt.loop;
  if (loop == nullptr) return;
  for (const Expr** operand :
       {&loop->copyTarget, &loop->copySource, &loop->blockSize, &loop->iterationsPerThread}) {
    if (*operand != nullptr) visit(*operand);
  }
  forEachReduction(loop, [&](Reduction& reduction) {
    visit(reduction.identity);
    if (reduction.target != nullptr) visit(reduction.target);
  });
}

void forEachDeclared(Stmt& stmt, llvm::function_ref<void(Variable*&)> visit) {
  if (stmt.variable != nullptr) visit(stmt.variable);
  if (stmt.loop == nullptr) return;
  for (Variable*& index : stmt.loop->indices) visit(index);
  forEachReduction(stmt.loop, [&](Reduction& reduction) { visit(reduction.variable); });
}

void forEachCallee(const Stmt& stmt, llvm::function_ref<void(Function*)> visit) {
  if (stmt.function != nullptr) visit(stmt.function);
  forEachReduction(stmt.loop, [&](const Reduction& reduction) { visit(reduction.combine); });
}

void forEachExpr(const Expr* expr, llvm::function_ref<void(const Expr*)> visit) {
  visit(expr);
  for (const Expr* operand : expr->operands) forEachExpr(operand, visit);
}

void forEachExpr(const Block& block, llvm::function_ref<void(const Expr*)> visit) {
  forEachStmt(block, [&](Stmt& stmt) {
    forEachOperand(stmt, [&](const Expr*& operand) { forEachExpr(operand, visit); });
  });
}

bool isPart(const Expr* expr) {
  return expr->op == Op::Field || expr->op == Op::Component ||
         (expr->op == Op::Element && (*expr)[0]->type->isFixedArray());
}

Variable* rootVariable(const Expr* place) {
  if (isPart(place)) return rootVariable((*place)[0]);
  return place->op == Op::Variable ? place->variable : nullptr;
}

std::vector<Variable*> freeVariables(const Block& block) {
  llvm::DenseSet<const Variable*> seen;
  forEachStmt(
      block, [&](Stmt& stmt) { forEachDeclared(stmt, [&](Variable*& variable) { seen.insert(variable); }); });
  std::vector<Variable*> free;
  forEachExpr(block, [&](const Expr* expr) {
    if (expr->op == Op::Variable && seen.insert(expr->variable).second) free.push_back(expr->variable);
  });
  return free;
}

bool isAtomic(const Stmt& stmt) {
  return stmt.kind == StmtKind::Intrinsic && stmt.intrinsic >= Intrinsic::AtomicAdd &&
         stmt.intrinsic <= Intrinsic::AtomicStore;
}

bool fallsThrough(const Block& block) { return Reachability().passes(block); }

bool equal(const Expr* left, const Expr* right) {
  if (left == right) return true;
  return left->op == right->op && left->type == right->type && left->integer == right->integer &&
         std::bit_cast<uint64_t>(left->real) == std::bit_cast<uint64_t>(right->real) &&
         left->variable == right->variable && left->function == right->function &&
         left->target == right->target && left->text == right->text &&
         (left->op != Op::Site || left->span == right->span) &&
         std::equal(left->operands.begin(), left->operands.end(), right->operands.begin(),
                    right->operands.end(), equal);
}

const Expr* rewrite(Program& program, const Expr* expr, Rewriter replace) {
  std::optional<Expr> changed;
  for (size_t i = 0; i < expr->operands.size(); ++i) {
    const Expr* operand = rewrite(program, expr->operands[i], replace);
    if (operand == expr->operands[i]) continue;
    if (!changed) changed = *expr;
    changed->operands[i] = operand;
  }
  if (!changed) return replace(expr);
  Builder build(program);
  build.span = expr->span;
  const Op op = expr->op;
  const Expr* folded = build.fold(std::move(*changed));
  // A fold that yields one of the operands yields a node that has been through `replace` already.
  return folded->op == op || folded->isConstant() ? replace(folded) : folded;
}

void rewrite(Program& program, const Block& block, Rewriter replace) {
  forEachStmt(block, [&](Stmt& stmt) {
    forEachOperand(stmt, [&](const Expr*& operand) { operand = rewrite(program, operand, replace); });
  });
}

const Expr* substitute(Program& program, const Expr* expr, const Substitution& substitution) {
  return rewrite(program, expr, [&](const Expr* node) {
    const Expr* replacement = node->op == Op::Variable ? substitution.lookup(node->variable) : nullptr;
    return replacement != nullptr ? replacement : node;
  });
}

Block clone(Program& program, const Block& block, Substitution& substitution) {
  return Cloner(program, substitution).copy(block);
}

void FunctionSearch::add(Function* function) {
  if (function != nullptr && seen_.insert(function).second) found_.push_back(function);
}

void FunctionSearch::follow(const Block& block) {
  scan(block);
  while (scanned_ < found_.size()) scan(found_[scanned_++]->body);
}

void FunctionSearch::scan(const Block& block) {
  forEachStmt(block, [&](Stmt& stmt) {
    forEachCallee(stmt, [&](Function* callee) { add(callee); });
    if (!stmt.dispatches || !dispatched_.insert(stmt.function).second) return;
    for (const Class* candidate : program_.classes) add(candidate->implementation(stmt.function));
  });
  forEachExpr(block, [&](const Expr* expr) { add(expr->function); });
}

void keepReachableFunctions(Program& program) {
  FunctionSearch search(program);
  search.add(program.entry);
  search.follow({});
  program.functions = search.found();
}

}  // namespace toyc::ir
