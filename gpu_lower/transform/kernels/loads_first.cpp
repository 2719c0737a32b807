#include "gpu_lower/transform/kernels/loads_first.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "gpu_lower/transform/kernels/separate_arrays.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool isObstacle(Stmt* stmt) {
  const auto dividesReals = [](const Expr* expr) {
    return expr->op == Op::Divide && expr->type->is(TypeKind::Real);
  };
  const auto isSlowCall = [](const Stmt& inner) { return inner.kind == StmtKind::Call; };
  return mayFail({stmt}) || !onlyComputes({stmt}) || anyStmt({stmt}, isSlowCall) ||
         anyExpr(Block{stmt}, dividesReals);
}

/// Whether nothing may pass it, or should.
bool isWall(const Stmt& stmt) {
  return isLoop(stmt) || stmt.kind == StmtKind::Intrinsic || stmt.kind == StmtKind::Break ||
         stmt.kind == StmtKind::Return || (stmt.kind == StmtKind::Call && !stmt.function->isPure) ||
         (stmt.kind == StmtKind::Declare && stmt.variable->isReference);
}

class Raiser {
 public:
  Raiser(Draft& draft, AffineAnalysis& analysis, int64_t bytes, bool isWholeBody)
      : draft_(draft),
        analysis_(analysis),
        build_(draft.program(), draft.parallel.span, &start_),
        room_(bytes),
        isWholeBody_(isWholeBody) {}

  size_t run(Block& block) {
    bool isBlocked = false;
    for (Stmt* stmt : block) {
      isBlocked |= anyStmt({stmt}, isWall) ||
                   anyExpr(Block{stmt}, [](const Expr* expr) { return expr->op == Op::AddressOf; });
      if (!isBlocked && isTimelessConstant(*stmt) && isReady(stmt->operands[0])) {
        start_.push_back(stmt);
        continue;
      }
      if (!isBlocked) visit(*stmt);
      rest_.push_back(stmt);
    }
    block = std::move(start_);
    llvm::append_range(block, rest_);
    return passed_;
  }

 private:
  /// Places, with the constants that hold what is there.
  using Values = std::vector<std::pair<const Expr*, const Expr*>>;

  /// Whether it can be evaluated at the start of the block.
  bool isReady(const Expr* expr) const {
    return isTimeless(expr) && isSpeculable(expr) &&
           !anyExpr(expr, [&](const Expr* part) { return later_.contains(part->variable); });
  }

  void visit(Stmt& stmt) {
    forEachUse(stmt, [&](const Expr*& operand, Role role) {
      if (role == Role::Value && stmt.kind != StmtKind::Check) operand = raise(operand);
    });
    if (stmt.variable != nullptr) later_.insert(stmt.variable);
    isPastObstacle_ |= isObstacle(&stmt);
    isPastCheck_ |= mayFail({&stmt});
    forEachStmt({&stmt}, [&](const Stmt& inner) {
      if (inner.kind != StmtKind::Assign || rootVariable(inner.operands[0]) != nullptr) return;
      const Expr* place = inner.operands[0];
      while (isPart(place)) place = (*place)[0];
      const Buffer* buffer = draft_.resolve(place).buffer;
      written_.insert(buffer);
      llvm::erase_if(stored_,
                     [&](const auto& entry) { return draft_.resolve(entry.first).buffer == buffer; });
    });
    // LLVM cannot tell that the stores to other arrays leave this one alone.
    const BufferAccess store =
        stmt.kind == StmtKind::Assign ? draft_.resolve(stmt.operands[0]) : BufferAccess();
    if (store && isPrivateToItsAccesses(*store.buffer) && isTimeless(store.offset) &&
        stmt.operands[0]->type->isNumber()) {
      Builder build(draft_.program(), &rest_);
      stmt.operands[1] = build.snapshot(stmt.operands[1]);
      if (stmt.operands[1]->variable != nullptr) later_.insert(stmt.operands[1]->variable);
      stored_.emplace_back(stmt.operands[0], stmt.operands[1]);
    }
  }

  const Expr* raise(const Expr* expr) {
    if (!anyExpr(expr, isLoad)) return expr;
    if (const Expr* value = find(stored_, expr)) return value;
    const Expr* whole = expr;
    while (whole->op == Op::Field) whole = (*whole)[0];
    if (const BufferAccess access = draft_.resolve(whole))
      return canRise(expr, whole, access) ? early(expr) : expr;
    Expr copy = *expr;
    for (const Expr*& operand :
         llvm::MutableArrayRef(copy.operands).take_front(expr->op == Op::Conditional ? 1 : SIZE_MAX))
      operand = isPart(expr) && operand == (*expr)[0] ? operand : raise(operand);
    return copy.operands == expr->operands ? expr : build_.fold(std::move(copy));
  }

  bool canRise(const Expr* value, const Expr* element, const BufferAccess& access) {
    const bool isUnchanged =
        isReadOnly(element) || (isPrivateToItsAccesses(*access.buffer) && !written_.contains(access.buffer));
    if (!isUnchanged || !isReady(access.offset) || holds(value->type, TypeKind::Pointer)) return false;
    if (find(loaded_, value) != nullptr) return true;
    return layoutOf(value->type).size <= room_ && (!isPastCheck_ || isProvenInside(access));
  }

  /// Every iteration makes such a load, so the test fails only where the loop does.
  bool isProvenInside(const BufferAccess& access) {
    const std::optional<Affine> offset = analysis_.analyze(access.offset);
    const auto isOwn = [&](const Affine::Term& term) {
      return llvm::is_contained(draft_.parallel.loop->indices, term.counter);
    };
    return isWholeBody_ && offset && llvm::all_of(offset->terms, isOwn) &&
           draft_.assumptions.assume(draft_.alwaysInside(analysis_, access));
  }

  static const Expr* find(const Values& values, const Expr* place) {
    const auto found = llvm::find_if(values, [&](const auto& entry) { return equal(entry.first, place); });
    return found != values.end() ? found->second : nullptr;
  }

  const Expr* early(const Expr* value) {
    if (const Expr* constant = find(loaded_, value)) return constant;
    room_ -= layoutOf(value->type).size;
    passed_ += isPastObstacle_ ? 1 : 0;
    return loaded_.emplace_back(value, build_.snapshot(value)).second;
  }

  Draft& draft_;
  AffineAnalysis& analysis_;
  Block start_;
  Block rest_;
  Emitter build_;
  int64_t room_;
  bool isWholeBody_;
  Values loaded_;
  Values stored_;
  /// What the statements that stay have declared, written and done so far.
  llvm::DenseSet<const Variable*> later_;
  llvm::DenseSet<const Buffer*> written_;
  bool isPastObstacle_ = false;
  bool isPastCheck_ = false;
  size_t passed_ = 0;
};

}  // namespace

size_t loadFirst(Draft& draft, int64_t bytes, bool seesAllIterations) {
  Draft trial = draft.fork();
  const auto raiseIn = [&](Draft& changed) {
    AffineAnalysis analysis(changed.program(), changed.parallel);
    size_t count = 0;
    forEachBlock(changed.body(), [&](Block& block) {
      if (llvm::any_of(block, isObstacle))
        count += Raiser(changed, analysis, bytes, seesAllIterations && &block == &changed.body()).run(block);
    });
    return count;
  };
  return raiseIn(trial) != 0 ? raiseIn(draft) : 0;
}

}  // namespace toyc::lower
