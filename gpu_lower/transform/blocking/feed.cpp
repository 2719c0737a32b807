#include "gpu_lower/transform/blocking/feed.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/nest.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

class FeedSplitter {
 public:
  FeedSplitter(Emitter& build, llvm::function_ref<bool(const Expr*)> isCarried)
      : build_(build), isCarried_(isCarried) {}

  Feed run(const Block& body) {
    feed_.ahead = build_.collect([&] {
      for (const Stmt* original : body) {
        Stmt* stmt = build_.program.make(*original);
        isAhead(*stmt) ? moveAhead(stmt) : leaveBehind(stmt);
      }
    });
    for (Variable* variable : freeVariables(feed_.rest)) {
      if (loaded_.contains(variable)) feed_.values.push_back(variable);
    }
    return std::move(feed_);
  }

 private:
  bool isKnown(const Expr* root) const {
    return !isBlocked_ && !anyExpr(root, [&](const Expr* expr) {
      return isCarried_(expr) || late_.contains(expr->variable) || expr->op == Op::AddressOf;
    });
  }

  bool isLoaded(const Expr* root) const {
    return anyExpr(root,
                   [&](const Expr* expr) { return isHeapElement(expr) || loaded_.contains(expr->variable); });
  }

  bool isAhead(Stmt& stmt) const {
    const bool defines = stmt.blocks.empty() && stmt.variable != nullptr && stmt.variable->isConstant;
    return !isBlocked_ && (defines || stmt.kind == StmtKind::Check) && onlyComputes({&stmt}) &&
           llvm::all_of(stmt.operands, [&](const Expr* operand) { return isKnown(operand); });
  }

  /// Arithmetic on the indices is cheaper to repeat than to pass on.
  void moveAhead(Stmt* stmt) {
    build_.block->push_back(stmt);
    if (stmt->kind == StmtKind::Check) return;
    if (stmt->kind == StmtKind::Call ||
        llvm::any_of(stmt->operands, [&](const Expr* operand) { return isLoaded(operand); })) {
      loaded_.insert(stmt->variable);
    } else {
      feed_.rest.push_back(build_.program.make(*stmt));
    }
  }

  void leaveBehind(Stmt* stmt) {
    if (stmt->kind != StmtKind::Check) {
      forEachUse(*stmt, [&](const Expr*& operand, Role role) {
        if (role == Role::Value) operand = extract(operand);
      });
    }
    feed_.rest.push_back(stmt);
    if (stmt->variable != nullptr) late_.insert(stmt->variable);
    // What follows may be safe only because this let it run.
    isBlocked_ |= mayFail({stmt}) || breaksOut({stmt});
  }

  const Expr* extract(const Expr* expr) {
    if (isCarried_(expr) || expr->operands.empty() || expr->op == Op::AddressOf) return expr;
    if (expr->type->isNumber() && isKnown(expr) && isLoaded(expr)) {
      const Expr* value = build_.snapshot(expr);
      loaded_.insert(value->variable);
      return value;
    }
    Expr copy = *expr;
    const size_t evaluated = expr->op == Op::Conditional ? 1 : copy.operands.size();
    for (size_t index = 0; index < evaluated; ++index) copy.operands[index] = extract(copy[index]);
    return build_.fold(std::move(copy));
  }

  Emitter& build_;
  llvm::function_ref<bool(const Expr*)> isCarried_;
  Feed feed_;
  /// The constants that only `ahead` declares, and the variables that only `rest` does.
  llvm::DenseSet<const Variable*> loaded_;
  llvm::DenseSet<const Variable*> late_;
  bool isBlocked_ = false;
};

}  // namespace

Feed splitFeed(Emitter& build, const Block& body, llvm::function_ref<bool(const Expr*)> isCarried) {
  return FeedSplitter(build, isCarried).run(body);
}

}  // namespace toyc::lower
