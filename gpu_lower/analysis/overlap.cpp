// Decides from kinds and types whether two locations can share memory.

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/analysis/effects.h"
#include "gpu_lower/analysis/provenance.h"

namespace toyc::lower {
namespace {

using ir::Type;
using ir::TypeKind;

/// Whether a place of type `inner` can be part of one of type `outer`.
bool contains(const Type* outer, const Type* inner) {
  if (outer == inner || outer->is(TypeKind::Void)) return true;
  // A reference can be viewed with another management, and a pointer can be cast.
  if (outer->kind == inner->kind && (outer->is(TypeKind::Class) || outer->is(TypeKind::Pointer))) return true;
  if (outer->isFixedArray() || outer->is(TypeKind::Atomic)) return contains(outer->element, inner);
  if (outer->isHeapArray())
    return inner == outer->domain || (inner->isHeapArray() && outer->element == inner->element);
  if (!outer->is(TypeKind::Record) && !outer->is(TypeKind::Tuple)) return false;
  return llvm::any_of(outer->fields, [&](const ir::Field& field) { return contains(field.type, inner); });
}

bool nest(const Type* first, const Type* second) {
  return contains(first, second) || contains(second, first);
}

bool pathsMeet(const FieldPath& first, const FieldPath& second) {
  return std::equal(first.begin(), first.begin() + std::min(first.size(), second.size()), second.begin());
}

bool holdsFixedArray(const Type* type) {
  return type->isFixedArray() ||
         llvm::any_of(type->fields, [](const ir::Field& field) { return holdsFixedArray(field.type); });
}

/// The type of the whole variable, element, target or field that a location is in.
const Type* wholeType(const Location& location) {
  return location.kind == LocationKind::Variable ? location.root->type : location.type;
}

bool canBeAnywhere(const Location& location) {
  return location.kind == LocationKind::Pointee ||
         (location.kind == LocationKind::Variable && location.root->isReference);
}

bool isOwned(const Location& elements) {
  return elements.root != nullptr &&
         typeAt(elements.root->type, elements.path)->storage == ir::Storage::Owned;
}

/// Whether `inner` can be another name for some of what `outer` is in. A slice can be of an array that is
/// stored inside a variable, an element or an object.
bool mayBeWithin(const Location& inner, const Location& outer) {
  if (canBeAnywhere(inner))
    return inner.type->is(TypeKind::Void) || contains(wholeType(outer), wholeType(inner));
  return inner.kind == LocationKind::Elements && !isOwned(inner) && holdsFixedArray(wholeType(outer));
}

bool mayUse(const Effects& effects, const Location& location, bool Use::* how) {
  return llvm::any_of(effects.uses,
                      [&](const Use& use) { return use.*how && mayOverlap(use.location, location); });
}

}  // namespace

bool mayOverlap(const Location& first, const Location& second) {
  const bool isSameKind = first.kind == second.kind;
  const bool isSameRoot = isSameKind && first.root != nullptr && first.root == second.root;
  if (isSameRoot && first.kind == LocationKind::Variable) return pathsMeet(first.path, second.path);
  if (isSameKind && first.kind == LocationKind::ObjectField) {
    return first.path == second.path &&
           (first.owner->derivesFrom(second.owner) || second.owner->derivesFrom(first.owner));
  }
  if (!nest(first.type, second.type)) return false;
  if (mayBeWithin(first, second) || mayBeWithin(second, first)) return true;
  if (!isSameKind || first.kind != LocationKind::Elements || first.type != second.type) return false;
  return !isSameRoot || first.path == second.path || !isOwned(first) || !isOwned(second);
}

bool Effects::mayRead(const Location& location) const { return mayUse(*this, location, &Use::reads); }

bool Effects::mayWrite(const Location& location) const { return mayUse(*this, location, &Use::writes); }

bool mayConflict(const Effects& first, const Effects& second) {
  return llvm::any_of(first.uses, [&](const Use& use) {
    return second.mayWrite(use.location) || (use.writes && second.mayRead(use.location));
  });
}

}  // namespace toyc::lower
