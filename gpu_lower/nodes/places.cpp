#include "gpu_lower/nodes/places.h"

#include "gpu_lower/model/usage.h"
#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

const Expr* wholeOf(const Expr* place) { return isPart(place) ? wholeOf((*place)[0]) : place; }

NeededPlaces::NeededPlaces(const Block& block) {
  forEachExpr(block, [&](const Expr* expr) {
    if (expr->op == Op::AddressOf) located.insert(wholeOf((*expr)[0]));
  });
  all = located;
  forEachStmt(block, [&](Stmt& stmt) {
    forEachUse(stmt, [&](const Expr*& operand, Role role) {
      if (role != Role::Value) all.insert(wholeOf(operand));
    });
  });
}

}  // namespace toyc::lower
