// The domains in the type of an array, or of a tuple of arrays. They are no part of the type of the IR.

#include <llvm/ADT/STLExtras.h>

#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/ownership.h"

namespace toyc::sema {
namespace {

/// The domains are empty unless the place `exists`.
Value typeIf(Context& context, const ir::Expr* place, const ir::Expr* exists) {
  tree::Builder& build = context.build();
  const Type* own = place->type;
  if (own->is(TypeKind::Tuple)) {
    Values parts;
    for (size_t i = 0; i < own->fields.size(); ++i) {
      const Type* part = own->fields[i].type;
      parts.push_back(countDomains(part) != 0 ? typeIf(context, build.field(place, i), exists)
                                              : Value::of(part));
      parts.back().type = part;
    }
    return tupleType(context, std::move(parts));
  }
  Value type = Value::of(context.types.array(own->element, own->domain, ir::Storage::Owned));
  type.items = {Value::data(build.arrayDomain(place)), Value::of(own->element)};
  if (Value& domain = type.items[0]; !exists->isConstant()) {
    domain.follows = domain.expr;
    domain.expr = build.conditional(exists, domain.expr, defaultValue(context, Value::of(own->domain)));
  }
  if (countDomains(own->element) == 0) return type;
  type.items[1] = typeIf(context, build.element(place, Exprs(own->rank, build.constant(0))),
                         build.conditional(exists, hasElements(context, place), build.boolean(false)));
  type.items[1].type = own->element;
  return type;
}

void collectDomains(const Value& type, Values& domains) {
  if (countDomains(type.type) == 0) return;
  if (type.items.empty()) return domains.resize(domains.size() + countDomains(type.type));
  if (type.type->is(TypeKind::Tuple)) {
    for (const Value& part : type.items) collectDomains(part, domains);
    return;
  }
  if (ir::ownsBuffer(type.type)) domains.push_back(type.items[0]);
  collectDomains(type.items[1], domains);
}

}  // namespace

const ir::Expr* hasElements(Context& context, const ir::Expr* array) {
  tree::Builder& build = context.build();
  const ir::Expr* has = build.boolean(true);
  for (unsigned i = 0; i < array->type->rank; ++i)
    has = build.conditional(has, build.binary(Op::Less, build.constant(0), build.arraySize(array, i)),
                            build.boolean(false));
  return has;
}

Value typeWithBounds(Context& context, const ir::Expr* place) {
  return typeIf(context, place, context.build().boolean(true));
}

Value tupleType(Context& context, Values parts) {
  std::vector<const Type*> types;
  for (const Value& part : parts) types.push_back(part.type);
  Value type = Value::of(context.types.tuple(types));
  if (llvm::any_of(parts,
                   [](const Value& part) { return !part.items.empty() && countDomains(part.type) != 0; }))
    type.items = std::move(parts);
  return type;
}

size_t countDomains(const Type* type) {
  if (type->is(TypeKind::Array)) return (ir::ownsBuffer(type) ? 1 : 0) + countDomains(type->element);
  if (!type->is(TypeKind::Tuple)) return 0;
  if (type->element != nullptr) return type->fields.size() * countDomains(type->element);
  size_t count = 0;
  for (const ir::Field& field : type->fields) count += countDomains(field.type);
  return count;
}

Values domainsIn(const Value& type) {
  Values domains;
  collectDomains(type, domains);
  return domains;
}

Value typeOver(Context& context, const Type* type, llvm::function_ref<Value(const Type* domain)> next) {
  Value result = Value::of(type);
  if (countDomains(type) == 0) return result;
  if (type->is(TypeKind::Tuple)) {
    for (const ir::Field& field : type->fields) result.items.push_back(typeOver(context, field.type, next));
    return result;
  }
  tree::Builder& build = context.build();
  result.items = {ir::ownsBuffer(type) ? next(type->domain)
                                       : Value::data(build.arrayDomain(build.zero(type)))};
  result.items.push_back(typeOver(context, type->element, next));
  return result;
}

void forEachDomain(Value& type, llvm::function_ref<void(Value& domain)> visit) {
  if (type.is(ValueKind::Type) && type.type->is(TypeKind::Tuple)) {
    for (Value& part : type.items) forEachDomain(part, visit);
  } else if (type.items.size() == 2) {
    visit(type.items[0]);
    forEachDomain(type.items[1], visit);
  }
}

}  // namespace toyc::sema
