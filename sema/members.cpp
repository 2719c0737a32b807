// `object.name`.

#include <algorithm>

#include "sema/aggregates.h"
#include "sema/arrays.h"
#include "sema/calls.h"
#include "sema/construction.h"
#include "sema/conversions.h"
#include "sema/expressions.h"
#include "sema/names.h"
#include "sema/sequences.h"
#include "sema/types.h"

namespace toyc::sema {
namespace {

/// A type or param field, of the type or of a superclass.
std::optional<Value> genericField(Context& context, const Value& object, Name name) {
  if (object.is(ValueKind::Pattern)) {
    const Pattern& pattern = *object.pattern;
    for (size_t i = 0; pattern.aggregate != nullptr && i < pattern.arguments.size(); ++i) {
      if (pattern.aggregate->generics[i]->name == name && pattern.arguments[i].type != nullptr)
        return pattern.arguments[i];
    }
    return std::nullopt;
  }
  for (const Composite* composite = compositeOf(context, object.type); composite != nullptr;
       composite = composite->parent) {
    const auto& generics = composite->aggregate->generics;
    for (size_t i = 0; i < generics.size(); ++i) {
      if (generics[i]->name == name && !generics[i]->isStored()) return composite->arguments[i];
    }
  }
  return std::nullopt;
}

/// What the compiler knows of a type, and so of its values.
std::optional<Value> typeProperty(Context& context, const Value& object, Name name) {
  ir::Builder& build = context.build();
  const Type* type = object.type;
  const auto flag = [&](bool value) { return Value::param(build.boolean(value)); };
  if (type->index != nullptr) {
    if (name == "idxType") return Value::of(type->index);
    if (name == "rank") return Value::param(build.constant(type->rank));
    if (name == "_strided") return flag(type->isStrided);
    if (name == "_hasLow" || name == "_hasHigh")
      return flag(name == "_hasLow" ? type->hasLow : type->hasHigh);
    if (name == "_unitStep") return flag(type->storage != ir::Storage::StridedSlice);
  }
  if (name == "eltType" && type->element != nullptr && !type->is(TypeKind::Tuple))
    return object.items.size() == 2 ? object.items[1] : Value::of(type->element);
  if (name == "size" && type->is(TypeKind::Tuple))
    return Value::param(build.constant(std::ssize(type->fields)));
  if (name == "size" && type->is(TypeKind::Enum))
    return Value::param(build.constant(std::ssize(context.enumerations.at(type).values)));
  if (name == "size" && object.isParam && type->is(TypeKind::String)) {
    const auto startsCharacter = [](char byte) {
      return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
    };
    return Value::param(
        build.constant(std::count_if(object.expr->text.begin(), object.expr->text.end(), startsCharacter)));
  }
  return object.is(ValueKind::Type) ? enumConstant(context, type, name) : std::nullopt;
}

std::optional<Value> builtinField(Context& context, const Value& object, Name name) {
  ir::Builder& build = context.build();
  const Type* type = object.type;
  if (type->is(TypeKind::Array) && (name == "domain" || name == "_domain")) {
    Value domain = Value::data(build.arrayDomain(object.expr));
    domain.follows = resizingDomainOf(context, object);
    return domain;
  }
  if (type->isFixedArray()) {
    if (name == "_data")
      return Value::data(
          build.arrayData(object.expr->isPlace() ? object.expr : build.local(type, object.expr)));
    if (name != "_sizes" && name != "_steps") return std::nullopt;
    Exprs extents;
    for (unsigned i = 0; i < type->rank; ++i)
      extents.push_back(name == "_sizes" ? build.arraySize(object.expr, i) : build.arrayStep(object.expr, i));
    return Value::data(build.tuple(extents));
  }
  for (size_t i = 0; type->index != nullptr && i < type->fields.size(); ++i) {
    if (type->fields[i].name == name) return object.part(build.field(object.expr, i));
  }
  return std::nullopt;
}

std::optional<size_t> storedField(Context& context, const Value& object, Name name) {
  Composite* composite = object.is(ValueKind::Data) ? compositeOf(context, object.type) : nullptr;
  if (composite == nullptr) return std::nullopt;
  completeFields(context, *composite);
  return findField(*composite, name);
}

void requireNotNilable(Context& context, const Value& object, Name name) {
  if (!object.is(TypeKind::Class) || !object.type->isNilable) return;
  fail(context,
       {.code = &code::kMaybeNil,
        .span = object.span,
        .message = concat("this '", object.type, "' may be nil, so '", name, "' cannot be used on it"),
        .help = "write '!' after it, which halts if it is nil",
        .fixes = {{{object.span.file, object.span.end, object.span.end}, "!"}}});
}

Value userField(Context& context, const Value& object, size_t index, Span span) {
  const FieldDeclaration& declaration = *compositeOf(context, object.type)->declarations[index];
  requireNotNilable(context, object, declaration.name);
  const bool isBeingBuilt = useFieldsOf(context, object, index + 1);
  Value field = fieldAt(context, object, index);
  if (declaration.intent == Intent::Const && !isBeingBuilt) {
    field.isMutable = false;
    field.frozenBy = nullptr;
  }
  addToIndex(context, span, declaration.span, declaration.name, declaration.intent, field);
  return field;
}

bool hasMethod(Context& context, const Value& object, Name name) {
  const Procs methods = methodsFor(context, object, name);
  return std::any_of(methods.begin(), methods.end(),
                     [&](Proc* method) { return acceptsReceiver(context, *method, object); });
}

[[noreturn]] void reportMissing(Context& context, const Value& object, Name name, Span span) {
  std::vector<Name> known;
  if (context.silence == 0) collectMemberNames(context, object, known);
  fail(context, code::kUnknownMember, span, concat(describe(object), " has no member '", name, "'"),
       suggestion(name, known));
}

}  // namespace

bool hasMember(Context& context, const Value& object, Name name) {
  if (object.type == nullptr && !object.is(ValueKind::Pattern)) return false;
  if (genericField(context, object, name) || storedField(context, object, name) ||
      hasMethod(context, object, name))
    return true;
  if (object.is(ValueKind::Pattern)) return false;
  const bool isBuiltinField = object.is(ValueKind::Data) && object.type->index != nullptr &&
                              name.starts_with('_') && builtinField(context, object, name);
  return isBuiltinField || typeProperty(context, object, name);
}

Value memberOf(Context& context, const Value& object, Name name, Span span) {
  if (object.is(ValueKind::Module)) return lookUpIn(context, object.module, name, span);
  if (name == "type") return typeOf(context, object);
  if (object.is(ValueKind::Pack) && name == "size")
    return Value::param(context.build().constant(std::ssize(object.items)));
  if (!object.is(ValueKind::Data) && !object.is(ValueKind::Sequence) && !object.isType())
    return memberOf(context, asData(context, object), name, span);
  if (object.is(ValueKind::Sequence) || (object.is(TypeKind::Array) && name != "domain" && name != "locale" &&
                                         !hasMember(context, object, name))) {
    const Type* array = dataType(context, object);
    const bool isOfArray = object.is(ValueKind::Sequence) &&
                           (name == "domain" || hasMember(context, standIn(context, array), name));
    if (isOfArray) return memberOf(context, asData(context, object), name, span);
    const Value element = standIn(context, array->element);
    if (!hasMember(context, element, name) && !element.is(TypeKind::Array))
      reportMissing(context, standIn(context, array), name, span);
    if (hasMethod(context, element, name))
      return {.kind = ValueKind::Procs, .span = span, .name = name, .items = {object}};
    return promote(context, {object}, [&context, name, span](const Values& each) {
      return memberOf(context, each[0], name, span);
    });
  }
  if (const std::optional<Value> generic = genericField(context, object, name)) return *generic;
  if (const std::optional<size_t> index = storedField(context, object, name))
    return userField(context, object, *index, span);
  if (object.type != nullptr) {
    if (const std::optional<Value> property = typeProperty(context, object, name)) return *property;
  }
  if (object.is(ValueKind::Data)) {
    if (const std::optional<Value> field = builtinField(context, object, name)) return *field;
  }
  if (hasMethod(context, object, name)) {
    if (context.methods[name].empty()) requireNotNilable(context, object, name);
    return {.kind = ValueKind::Procs, .span = span, .name = name, .items = {object}};
  }
  if (name == "locale" && object.is(ValueKind::Data)) return callCore(context, "_localeOf", {object});
  if (const Value concrete = withDefaults(context, object); concrete.kind != object.kind)
    return memberOf(context, concrete, name, span);
  reportMissing(context, object, name, span);
}

void collectMemberNames(Context& context, const Value& object, std::vector<Name>& names) {
  if (object.type == nullptr) return;
  for (const Composite* composite = compositeOf(context, object.type); composite != nullptr;
       composite = composite->parent) {
    for (const FieldDeclaration& field : composite->aggregate->fields) names.push_back(field.name);
    for (const auto& [name, methods] : composite->aggregate->methods) names.push_back(name);
  }
  if (object.type->is(TypeKind::Enum)) {
    for (const ast::Enumerator& enumerator : context.enumerations.at(object.type).declaration->enumerators)
      names.push_back(enumerator.name);
  }
  std::vector<Name> secondary;
  for (const auto& [name, methods] : context.methods) secondary.push_back(name);
  std::copy_if(secondary.begin(), secondary.end(), std::back_inserter(names),
               [&](Name name) { return hasMethod(context, object, name); });
}

}  // namespace toyc::sema
