// `object.name`.

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/unknown_names.h"

namespace toyc::sema {
namespace {

/// A type or param field, of the type or of a superclass.
std::optional<Value> genericField(Context& context, const Value& object, Name name) {
  if (object.is(ValueKind::Pattern)) {
    const Pattern& pattern = *object.pattern;
    if (const auto field = std::ranges::find(pattern.fields, name, &Argument::name);
        field != pattern.fields.end())
      return field->value;
    for (size_t i = 0; pattern.aggregate != nullptr && i < pattern.arguments.size(); ++i) {
      if (pattern.aggregate->generics[i]->name == name && pattern.arguments[i].type != nullptr)
        return pattern.arguments[i];
    }
    return std::nullopt;
  }
  for (const Composite* composite = compositeOf(context, object.type); composite != nullptr;
       composite = composite->parent) {
    const auto& generics = composite->aggregate->generics;
    for (size_t i = generics.size(); i-- > 0;) {
      if (generics[i]->name == name && !generics[i]->isStored()) return composite->arguments[i];
    }
  }
  return std::nullopt;
}

/// What the compiler knows of a type, and so of its values.
std::optional<Value> typeProperty(Context& context, const Value& object, Name name) {
  tree::Builder& build = context.build();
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
  if (name == "eltType" && object.is(TypeKind::Array)) return typeWithBounds(context, object.expr).items[1];
  if (isProc(type) && (name == "retType" || name == "argTypes")) {
    const Signature& signature = context.procValues.signatures.at(type->declaration);
    std::vector<const Type*> formals;
    for (const auto& [intent, formal] : signature.formals) formals.push_back(formal);
    return Value::of(name == "retType" ? signature.result : context.types.tuple(formals));
  }
  if (name == "eltType" && type->element != nullptr && !type->is(TypeKind::Tuple))
    return object.items.size() == 2 ? object.items[1] : Value::of(type->element);
  if (name == "size" && type->is(TypeKind::Tuple))
    return Value::param(build.constant(std::ssize(type->fields)));
  if (name == "size" && type->is(TypeKind::Enum))
    return Value::param(build.constant(std::ssize(context.typeTable.enumerations.at(type).values)));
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
  tree::Builder& build = context.build();
  const Type* type = object.type;
  if (name == "domain" && object.is(TypeKind::Array) && object.follows != nullptr)
    return Value::data(object.follows);
  if (type->is(TypeKind::Array) && (name == "domain" || name == "_domain"))
    return Value::data(build.arrayDomain(object.expr));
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

/// A union's last field says which of the others, counted from 1, was assigned last.
void checkAlternative(Context& context, const Value& object, size_t index) {
  tree::Builder& build = context.build();
  const size_t last = object.type->fields.size() - 1;
  const ir::Expr* active = build.field(object.expr, last);
  const ir::Expr* own = build.constant(static_cast<int64_t>(index) + 1);
  if (index == last) return;
  if (context.frame->written != context.span())
    build.check(build.binary(Op::Equal, active, own), "halt reached - illegal union access");
}

Value userField(Context& context, const Value& object, size_t index, Span span) {
  const FieldDeclaration& declaration = *compositeOf(context, object.type)->declarations[index];
  requireNotNilable(context, object, declaration.name);
  const bool isBeingBuilt = useField(context, object, index);
  if (declaration.owner->declaration->isUnion) checkAlternative(context, object, index);
  Value field = fieldAt(context, object, index);
  field.isParam = object.isParam;
  const bool isSettled =
      !isBeingBuilt || (context.frame->construction->isComplete && !field.type->isAggregate());
  if (declaration.intent == Intent::Const && isSettled) field = field.constant();
  addToIndex(context, span, declaration.span, declaration.name, declaration.intent, field);
  return field;
}

bool hasMethod(Context& context, const Value& object, Name name) {
  const Procs methods = methodsFor(context, object, name);
  return std::any_of(methods.begin(), methods.end(),
                     [&](Proc* method) { return acceptsReceiver(context, *method, object); });
}

/// A method with a field's name and no parentheses stands for the field, except in itself and in an
/// initializer.
bool hasAccessor(Context& context, const Value& object, Name name) {
  const Instance* instance = context.frame->instance;
  if (!context.names.bareMethods.contains(name) || context.sources.isLibrary(context.span()) ||
      context.frame->construction != nullptr ||
      (instance != nullptr && instance->proc->declaration->name == name) ||
      context.frame->function == nullptr)
    return false;
  return std::ranges::any_of(ownMethods(context, *compositeOf(context, object.type)->aggregate, name),
                             [](const Proc* method) { return !method->declaration->hasParentheses; });
}

/// A method that gives a type needs no object, which is how an interface's associated type may be declared.
bool namesType(Context& context, const Type* type, Name name) {
  const Procs methods = methodsOn(context, standIn(context, type), name);
  return !methods.empty() && std::ranges::all_of(methods, [](const Proc* method) {
    return !method->declaration->hasParentheses && method->declaration->returnIntent == Intent::Type;
  });
}

[[noreturn]] void reportMissing(Context& context, const Value& object, Name name, Span span) {
  std::vector<Name> known;
  if (context.silence == 0) collectMemberNames(context, object, known);
  failForUnknownMember(context, object, name, span, known);
}

}  // namespace

bool hasMember(Context& context, const Value& object, Name name) {
  if (hasOwnMember(context, object, name)) return true;
  const Composite* composite = object.is(ValueKind::Data) ? compositeOf(context, object.type) : nullptr;
  while (composite != nullptr && composite->aggregate->forwardings.empty()) composite = composite->parent;
  bool isForwarded = false;
  if (composite != nullptr)
    probe(context, [&] { isForwarded = forwardee(context, object, name).has_value(); });
  return isForwarded;
}

bool hasOwnMember(Context& context, const Value& object, Name name) {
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
  if (context.input.keepsReferences && !context.sources.isLibrary(span))
    context.resolved.references.push_back({.use = span, .receiver = object.type});
  if (name == "type" && object.is(ValueKind::Pack) && std::ranges::none_of(object.items, &Value::isType))
    return Value::of(typeOfReferents(context, object));
  if (name == "type") return typeOf(context, object);
  if (object.is(ValueKind::Type) && object.type->index != nullptr && (name == "bounds" || name == "strides"))
    return callIfBare(context, memberOf(context, standIn(context, object.type), name, span));
  if (const Composite* own =
          name == "super" && object.is(TypeKind::Class) ? compositeOf(context, object.type) : nullptr;
      own != nullptr && own->parent != nullptr)
    return convert(context, object, own->parent->type);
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
    const Value element = standIn(context, elementTypeOf(context, object));
    if (!hasMember(context, element, name) && !element.is(TypeKind::Array))
      reportMissing(context, standIn(context, array), name, span);
    if (hasMethod(context, element, name))
      return {.kind = ValueKind::Procs, .span = span, .name = name, .items = {object}};
    return promote(context, {object}, [&context, name, span](const Values& each) {
      return memberOf(context, each[0], name, span);
    });
  }
  if (const std::optional<Value> generic = genericField(context, object, name)) return *generic;
  if (const std::optional<size_t> index = storedField(context, object, name);
      index && !hasAccessor(context, object, name))
    return userField(context, object, *index, span);
  if (object.type != nullptr) {
    if (const std::optional<Value> property = typeProperty(context, object, name)) return *property;
  }
  if (object.is(ValueKind::Data)) {
    if (const std::optional<Value> field = builtinField(context, object, name)) return *field;
  }
  if (hasMethod(context, object, name)) {
    if (context.names.methods[name].empty()) requireNotNilable(context, object, name);
    return {.kind = ValueKind::Procs, .span = span, .name = name, .items = {object}};
  }
  // As in Chapel, where a type gets a `domain` by this name.
  if (name == "domain" && hasMethod(context, object, "_dom")) return memberOf(context, object, "_dom", span);
  if (const std::optional<Value> target = forwardee(context, object, name))
    return memberOf(context, *target, name, span);
  if (name == "locale" && object.is(ValueKind::Data)) return callCore(context, "_localeOf", {object});
  if (isIrregular(context, object) &&
      (isIrregularArray(context, object.type) ||
       hasMember(context, standIn(context, callMethod(context, Value::of(object.type), "fullIdxType").type),
                 name)))
    return memberOf(context, promotable(context, object), name, span);
  if (const Value concrete = withDefaults(context, object); concrete.kind != object.kind)
    return memberOf(context, concrete, name, span);
  if (isClassPattern(object) && object.pattern->aggregate != nullptr && !object.pattern->management) {
    const Value concrete = withDefaults(context, decorate(context, "borrowed", object));
    if (concrete.is(ValueKind::Type) && hasMember(context, concrete, name))
      return memberOf(context, concrete, name, span);
  }
  if (object.is(ValueKind::Type) && compositeOf(context, object.type) != nullptr &&
      namesType(context, object.type, name))
    return memberOf(context, standIn(context, object.type), name, span);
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
    for (const ast::Enumerator& enumerator :
         context.typeTable.enumerations.at(object.type).declaration->enumerators)
      names.push_back(enumerator.name);
  }
  std::vector<Name> secondary;
  for (const auto& [name, methods] : context.names.methods) secondary.push_back(name);
  std::copy_if(secondary.begin(), secondary.end(), std::back_inserter(names),
               [&](Name name) { return hasMethod(context, object, name); });
}

}  // namespace toyc::sema
