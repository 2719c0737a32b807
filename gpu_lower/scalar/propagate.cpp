#include "gpu_lower/scalar/propagate.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <map>

#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/polynomial.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// Aggregates with more fields are tables, which are cheaper to leave whole.
constexpr size_t kMaxSplitFields = 16;

/// Whether repeating `expr` anywhere in its scope costs nothing and gives the same value.
bool isTrivial(const Expr* expr) {
  if (expr->op == Op::Field) return isTrivial((*expr)[0]);
  if (expr->op == Op::Variable) return isTimeless(expr);
  return expr->op == Op::StringLiteral || expr->op == Op::Site || expr->op == Op::ProcReference ||
         (expr->isConstant() && !expr->type->isAggregate());
}

/// Such a value cannot be shared between a loop and the code around it, which may run on different sides.
bool holdsNativePointer(const Type* type) {
  if (type->isFixedArray()) return holdsNativePointer(type->element);
  return type->isNative ||
         llvm::any_of(type->fields, [](const Field& field) { return holdsNativePointer(field.type); });
}

bool followsPointer(const Expr* place) {
  return place->op == Op::Dereference || (!place->operands.empty() && followsPointer((*place)[0]));
}

/// The timeless expressions whose values are at hand, in a constant or as the outcome of a test.
class KnownValues {
 public:
  const Expr* find(const Expr* expr) const {
    const auto found = values_.find(expr);
    return found != values_.end() ? found->second : nullptr;
  }

  void add(const Expr* expr, const Expr* value) {
    const auto [entry, isNew] = values_.emplace(expr, value);
    if (isNew) added_.push_back(entry);
  }

  size_t mark() const { return added_.size(); }

  void forgetSince(size_t mark) {
    for (; added_.size() > mark; added_.pop_back()) values_.erase(added_.back());
  }

 private:
  using Map = std::map<const Expr*, const Expr*, ExprOrder>;
  Map values_;
  std::vector<Map::iterator> added_;
};

class Propagator {
 public:
  Propagator(Program& program, const Block& block) : build_(program), usages_(findUsages(block)) {}

  bool run(Block& block) {
    visitNested(block);
    return changed_;
  }

 private:
  void visitNested(Block& block, const Expr* condition = nullptr, bool outcome = true) {
    const size_t mark = known_->mark();
    if (condition != nullptr) assume(condition, outcome);
    block = build_.collect([&] { visit(block); });
    known_->forgetSince(mark);
  }

  void visit(const Block& block) {
    for (Stmt* stmt : block) visit(*stmt);
  }

  void visit(Stmt& stmt) {
    build_.span = stmt.span;
    if (!settleDeclaration(stmt) || rename(stmt)) return;
    forEachUse(stmt, [&](const Expr*& operand, Role role) {
      operand = role == Role::Value ? value(operand) : place(operand);
    });
    if (stmt.kind == StmtKind::Declare) return declare(stmt);
    if (stmt.kind == StmtKind::If) return visitBranch(stmt);
    if (stmt.kind == StmtKind::Check) {
      stmt.operands[0] = decide(stmt.operands[0]);
      if (stmt.operands[0]->isConstant(1)) return;
      assume(stmt.operands[0], true);
    }
    // A task may outlive its creator's constants.
    KnownValues nothing;
    const llvm::SaveAndRestore isolate(known_, stmt.kind == StmtKind::Spawn ? &nothing : known_);
    for (Block& inner : stmt.blocks) visitNested(inner);
    build_.block->push_back(&stmt);
  }

  /// Moves a declaration down to the assignment that first mentions its variable, and marks the variable
  /// constant if nothing changes it after that. Returns whether the statement stays.
  bool settleDeclaration(Stmt& stmt) {
    if (stmt.kind == StmtKind::Assign && initializations_.contains(&stmt)) {
      stmt.kind = StmtKind::Declare;
      stmt.variable = stmt.operands[0]->variable;
      stmt.operands.erase(stmt.operands.begin());
    }
    if (stmt.variable == nullptr || stmt.variable->isReference) return true;
    Usage& usage = usages_[stmt.variable];
    if (stmt.kind == StmtKind::Declare && usage.initialization != nullptr) {
      initializations_.insert(std::exchange(usage.initialization, nullptr));
      --usage.assignments;
      --usage.plainAssignments;
      changed_ = true;
      return false;
    }
    const bool hasValue = stmt.kind != StmtKind::Declare || !stmt.operands.empty();
    if (hasValue && usage.assignments == 0 && !usage.isShared) stmt.variable->isConstant = true;
    return true;
  }

  /// Gives a constant to each value of a number or bool that changes only in its own block. Returns whether
  /// it did.
  bool rename(const Stmt& stmt) {
    const bool declares = stmt.kind == StmtKind::Declare && !stmt.operands.empty();
    Variable* variable = declares                        ? stmt.variable
                         : stmt.kind == StmtKind::Assign ? stmt.operands[0]->variable
                                                         : nullptr;
    if (declares) {
      const Usage usage = usages_.lookup(variable);
      if ((variable->type->isNumber() || variable->type->is(TypeKind::Bool)) && !variable->isReference &&
          usage.assignments != 0 && usage.plainAssignments == usage.assignments && !usage.isBound &&
          !usage.entersTask)
        renamed_.insert(variable);
    }
    if (!renamed_.contains(variable)) return false;
    const Expr* definition = value(stmt.operands.back());
    Variable* constant = build_.program.makeVariable(variable->name, variable->type, variable->span);
    constant->isConstant = true;
    build_.declare(constant, learn(constant, definition, true));
    places_[variable] = build_.use(constant);
    changed_ = true;
    return true;
  }

  void visitBranch(Stmt& stmt) {
    const Expr* condition = stmt.operands[0] = decide(stmt.operands[0]);
    if (condition->isConstant()) {
      changed_ = true;
      return visit(stmt.blocks[condition->integer != 0 ? 0 : 1]);
    }
    visitNested(stmt.blocks[0], condition, true);
    visitNested(stmt.blocks[1], condition, false);
    build_.block->push_back(&stmt);
  }

  void declare(Stmt& stmt) {
    const Usage usage = usages_.lookup(stmt.variable);
    if (!stmt.operands.empty() && !usage.entersTask) {
      if (stmt.variable->isReference) {
        stmt.operands[0] = pin(stmt.operands[0]);
        // A kernel can capture a reference, but not a native pointer.
        if (!usage.entersLoop || !followsPointer(stmt.operands[0])) {
          places_[stmt.variable] = stmt.operands[0];
          changed_ = true;
          return;
        }
      } else if (stmt.variable->isConstant) {
        stmt.operands[0] = learn(stmt.variable, stmt.operands[0], usage.entersLoop);
      }
    }
    build_.block->push_back(&stmt);
  }

  /// Records what uses of `constant` may become, and returns what to declare it with.
  const Expr* learn(Variable* constant, const Expr* definition, bool entersLoop) {
    if (definition->op == Op::AddressOf) {
      const Expr* target = pin((*definition)[0]);
      if (!entersLoop) targets_[constant] = target;
      return build_.addressOf(target);
    }
    const bool isSplit = definition->op == Op::Aggregate && definition->operands.size() <= kMaxSplitFields &&
                         !definition->type->isFixedArray();
    if (isSplit) definition = mapOperands(definition, [&](const Expr* field, size_t) { return name(field); });
    if (!isTrivial(definition) && isTimeless(definition) && !holdsNativePointer(constant->type)) {
      if (const Expr* earlier = known_->find(definition)) {
        definition = earlier;
      } else {
        known_->add(definition, build_.use(constant));
      }
    }
    if (isTrivial(definition)) {
      values_[constant] = definition;
    } else if (isSplit || isLiteral(definition)) {
      aggregates_[constant] = definition;
    }
    return definition;
  }

  /// A trivial expression for the value that `expr` has here.
  const Expr* name(const Expr* expr) {
    if (isTrivial(expr)) return expr;
    Variable* constant = build_.program.makeVariable({}, expr->type, expr->span);
    constant->isConstant = true;
    build_.declare(constant, learn(constant, expr, true));
    return value(build_.use(constant));
  }

  /// The place as it is here, in a form that stays the same place. A descriptor is not copied: a reference to
  /// an element does not outlast the array's storage.
  const Expr* pin(const Expr* target) {
    return mapOperands(target, [&](const Expr* operand, size_t index) {
      const bool isContainer = index == 0 && (isPart(target) || target->op == Op::Element);
      return isContainer && operand->isPlace() ? pin(operand) : name(operand);
    });
  }

  const Expr* place(const Expr* expr) {
    if (expr->op == Op::Variable) return places_.lookup_or(expr->variable, expr);
    const Expr* result = mapOperands(expr, [&](const Expr* operand, size_t index) {
      return index == 0 && isPart(expr) ? place(operand) : value(operand);
    });
    const bool isPlain = result->op == Op::Dereference && result->integer == 0;
    return isPlain ? targets_.lookup_or((*result)[0]->variable, result) : result;
  }

  const Expr* value(const Expr* expr) {
    if (expr->op == Op::Variable || expr->op == Op::Dereference) {
      const Expr* target = place(expr);
      return target != expr ? value(target) : values_.lookup_or(expr->variable, expr);
    }
    const Expr* result = mapOperands(expr, [&](const Expr* operand, size_t index) {
      if (expr->op == Op::AddressOf) return place(operand);
      return expr->op == Op::Conditional && index == 0 ? decide(value(operand)) : value(operand);
    });
    if (result->op != Op::Field && result->op != Op::Component) return result;
    const Expr* aggregate = aggregates_.lookup((*result)[0]->variable);
    if (aggregate == nullptr) return result;
    if (result->op == Op::Field) return build_.field(aggregate, result->integer);
    return isTable(aggregate) ? build_.make(Op::Component, result->type, {aggregate, (*result)[1]}) : result;
  }

  const Expr* mapOperands(const Expr* expr, llvm::function_ref<const Expr*(const Expr*, size_t)> map) {
    std::optional<Expr> changed;
    for (size_t index = 0; index < expr->operands.size(); ++index) {
      const Expr* operand = map(expr->operands[index], index);
      if (operand == expr->operands[index]) continue;
      if (!changed) changed = *expr;
      changed->operands[index] = operand;
    }
    return changed ? build_.fold(std::move(*changed)) : expr;
  }

  const Expr* decide(const Expr* condition) {
    if (condition->op == Op::Not)
      return mapOperands(condition, [&](const Expr* inner, size_t) { return decide(inner); });
    if (condition->op == Op::Equal && !(*condition)[0]->type->is(TypeKind::Real) &&
        equal((*condition)[0], (*condition)[1]))
      return build_.boolean(true);
    const Expr* known = known_->find(condition);
    if (known == nullptr) return condition;
    return known->isConstant() ? known : decide(known);
  }

  void assume(const Expr* condition, bool outcome) {
    if (condition->op == Op::Not) return assume((*condition)[0], !outcome);
    if (!condition->isConstant() && isTimeless(condition)) known_->add(condition, build_.boolean(outcome));
  }

  Builder build_;
  Usages usages_;
  llvm::DenseSet<const Stmt*> initializations_;
  llvm::DenseSet<const Variable*> renamed_;
  /// What references stand for, what pointers point at, what constants equal, and what aggregates hold.
  Substitution places_;
  Substitution targets_;
  Substitution values_;
  Substitution aggregates_;
  KnownValues outermost_;
  KnownValues* known_ = &outermost_;
  bool changed_ = false;
};

}  // namespace

bool propagate(Program& program, Block& block) { return Propagator(program, block).run(block); }

}  // namespace toyc::lower
