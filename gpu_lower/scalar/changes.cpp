#include "gpu_lower/scalar/changes.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/scalar/usage.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

/// A descriptor is opaque: no reference to a number or a domain is used to change a part of one.
bool contains(const Type* outer, const Type* inner) {
  if (outer == inner || (outer->is(TypeKind::Class) && inner->is(TypeKind::Class))) return true;
  if (outer->isHeapArray()) return false;
  if (outer->isFixedArray() || outer->is(TypeKind::Atomic)) return contains(outer->element, inner);
  return llvm::any_of(outer->fields, [&](const Field& field) { return contains(field.type, inner); });
}

/// The type by which a place may overlap others, and the whole that it is a part of.
std::pair<const Type*, const Expr*> classify(const Expr* place) {
  const Type* type = place->type;
  for (; isPart(place); place = (*place)[0]) {
    if ((*place)[0]->type->isHeapArray()) type = (*place)[0]->type;
  }
  return {type, place};
}

bool readsMemory(const Expr* expr) {
  return (expr->op == Op::Element && (*expr)[0]->type->isHeapArray()) || expr->op == Op::ObjectField ||
         expr->op == Op::Dereference || expr->op == Op::ExternValue || expr->op == Op::StringByte ||
         expr->op == Op::StringSize;
}

}  // namespace

bool isTimeless(const Expr* expr) {
  if (expr->op == Op::Variable) return expr->variable->isConstant && !expr->variable->isReference;
  if (readsMemory(expr) || expr->op == Op::OnGpu || expr->op == Op::Here) return false;
  return llvm::all_of(expr->operands, isTimeless);
}

bool isTimelessConstant(const Stmt& stmt) {
  return stmt.kind == StmtKind::Declare && stmt.variable->isConstant && !stmt.variable->isReference &&
         !stmt.operands.empty() && isTimeless(stmt.operands[0]);
}

bool isSpeculable(const Expr* expr) {
  if (readsMemory(expr) || (isPart(expr) && expr->op != Op::Field)) return false;
  const bool divides = (expr->op == Op::Divide || expr->op == Op::Remainder) && expr->type->is(TypeKind::Int);
  if (divides && (!(*expr)[1]->isConstant() || (*expr)[1]->integer == 0)) return false;
  return llvm::all_of(expr->operands, isSpeculable);
}

Changes::Changes(const Block& block) {
  for (Stmt* stmt : block) add(*stmt);
}

void Changes::add(Stmt& stmt) {
  isOpaque_ |= stmt.kind == StmtKind::Call && !stmt.function->isPure;
  if (stmt.kind != StmtKind::Declare) {
    forEachUse(stmt, [&](const Expr*& operand, Role role) {
      if (role == Role::Assigned || role == Role::Shared) addWrite(operand);
    });
  }
  forEachDeclared(stmt, [&](Variable*& variable) { declared_.insert(variable); });
  for (const Block& block : stmt.blocks) {
    for (Stmt* inner : block) add(*inner);
  }
}

void Changes::addWrite(const Expr* place) {
  const auto [type, whole] = classify(place);
  if (whole->op == Op::Variable && !whole->variable->isReference) {
    assigned_.insert(whole->variable);
    if (!declares(whole->variable)) inVariables_.insert(type);
    return;
  }
  (whole->op == Op::Element || whole->op == Op::ObjectField ? inHeap_ : anywhere_).insert(type);
}

bool Changes::preserves(const Expr* expr) const {
  if (expr->isPlace()) return preservesAddress(expr) && preservesPlace(expr);
  if (expr->op == Op::AddressOf) return preservesAddress((*expr)[0]);
  if (expr->op == Op::OnGpu || (expr->op == Op::Here && isOpaque_)) return false;
  return llvm::all_of(expr->operands, [&](const Expr* operand) { return preserves(operand); });
}

bool Changes::preservesAddress(const Expr* place) const {
  if (place->op == Op::Variable) return !declares(place->variable);
  if (isPart(place) && !preservesAddress((*place)[0])) return false;
  return llvm::all_of(llvm::drop_begin(place->operands, isPart(place) ? 1 : 0),
                      [&](const Expr* operand) { return preserves(operand); });
}

bool Changes::preservesPlace(const Expr* place) const {
  const auto [read, whole] = classify(place);
  const auto spares = [type = read](const Types& written) {
    return llvm::none_of(written,
                         [&](const Type* other) { return contains(type, other) || contains(other, type); });
  };
  const bool isNamed = whole->op == Op::Variable && !whole->variable->isReference;
  if (isNamed && assigned_.contains(whole->variable)) return false;
  if (isNamed && whole->variable->isConstant) return true;
  if (isOpaque_ || !spares(anywhere_)) return false;
  const bool isInHeap = whole->op == Op::Element || whole->op == Op::ObjectField;
  return isNamed || (spares(inHeap_) && (isInHeap || spares(inVariables_)));
}

}  // namespace toyc::lower
