// A call's arguments: whether each is read or written, and what the callee must know of one beyond its type.

#include <algorithm>

#include "ir/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

Value analyzeArgument(Context& context, const Value& callee, const ast::Call& call, size_t index) {
  const ast::Expr& argument = *call.arguments[index].value;
  // The formal has no bearing on a literal or on an operator's result.
  if (argument.kind <= ast::ExprKind::Nil || argument.kind == ast::ExprKind::Binary ||
      argument.kind == ast::ExprKind::Range)
    return analyzeRead(context, argument);
  const std::vector<FormalOf> formals = formalsFor(context, callee, call.arguments, index);
  const auto any = [&](bool (*holds)(Intent)) {
    return std::ranges::any_of(formals, [&](const FormalOf& each) { return holds(each.formal->intent); });
  };
  const auto isPrograms = [](const FormalOf& each) { return !each.proc->scope->module->isLibrary; };
  if (argument.kind == ast::ExprKind::Tuple && !any(copies) && !any(takesPlace) && !formals.empty() &&
      std::ranges::all_of(formals, isPrograms))
    return analyzeTuple(context, argument.cast<ast::Tuple>(), TupleUse::Refers);
  if (!formals.empty() &&
      std::ranges::all_of(formals, [](const FormalOf& each) { return takesPlace(each.formal->intent); }))
    return analyze(context, argument);
  const SaveAndRestore bound(context.frame->bound, any(refers) ? argument.span : Span());
  const SaveAndRestore copied(context.frame->copied, any(copies) ? argument.span : Span());
  return analyzeRead(context, argument);
}

bool isIndexed(const ast::Expr& expr) {
  if (const auto* call = expr.as<ast::Call>()) return call->usesBrackets || isIndexed(*call->callee);
  const auto* member = expr.as<ast::Member>();
  return member != nullptr && isIndexed(*member->object);
}

/// Whether the method that is being called changes its object, as in `lists[k].pushBack(x)`. A write would
/// show that too, but is common enough here that a trial costs less than another round of resolution.
bool changesElement(Context& context, const ast::Member& method) {
  if (!isIndexed(*method.object) || context.frame->triesReceiver) return false;
  const SaveAndRestore trying(context.frame->triesReceiver, true);
  Value object;
  probe(context, [&] { object = analyzeRead(context, *method.object); });
  if (!object.is(ValueKind::Data) || object.is(TypeKind::Class)) return false;
  if (isSharedByTasks(context, object.type) && !object.is(TypeKind::Array)) return true;
  const Procs methods = object.is(TypeKind::Array) ? Procs() : methodsOn(context, object, method.name);
  const bool isRead = context.frame->read == context.span();
  const auto changes = [](const Proc* each) { return each->declaration->thisIntent == Intent::Ref; };
  const auto givesPlace = [](const Proc* each) { return each->declaration->returnIntent == Intent::Ref; };
  return (!methods.empty() && std::ranges::all_of(methods, changes)) ||
         (!isRead && std::ranges::any_of(methods, givesPlace));
}

/// Whether the proc that is given this record, or tuple of them, can change it by another name.
bool mayChangeInCall(Context& context, const Candidate& candidate, const Call& call, const Value& actual) {
  if (!actual.is(ValueKind::Data) ||
      (!ir::holds(actual.type, TypeKind::Record) && !actual.is(TypeKind::Tuple)) ||
      isReferring(actual.type) || isCopiedByDefault(context, actual.type) ||
      context.frame->position != nullptr)
    return false;
  const ir::Variable* root = actual.expr->isPlace() ? ir::rootVariable(actual.expr) : nullptr;
  const Instance* instance = context.frame->instance;
  if (instance != nullptr && instance->aliased.contains(root)) return true;
  if (actual.is(TypeKind::Tuple) && actual.isMutable && root != nullptr && root->isReference) return true;
  const auto sharesRoot = [&](const Slot& other) {
    if (other.intent != Intent::Ref || other.formal == nullptr || !other.argument) return false;
    const Value& place = call.at(*other.argument);
    return place.is(ValueKind::Data) && (ir::rootVariable(place.expr) == root ||
                                         (actual.expr->op == Op::Dereference && place.type == actual.type));
  };
  if ((root != nullptr || actual.expr->op == Op::Dereference) &&
      std::ranges::any_of(candidate.slots, sharesRoot))
    return true;
  const Symbol* owner = root != nullptr ? actual.owner : nullptr;
  const Binding* binding =
      owner != nullptr && owner->value.isMutable ? context.names.bindingOf(*owner) : nullptr;
  return binding != nullptr && binding->isUsedByProc;
}

bool isReference(const Type* type) { return type->is(TypeKind::Pointer) && type->isNative; }

}  // namespace

Arguments analyzeArgumentsFor(Context& context, const Value& callee, const ast::Call& call) {
  const bool isExpanded = std::ranges::any_of(
      call.arguments, [](const ast::Argument& each) { return each.value->kind == ast::ExprKind::Expand; });
  return analyzeArguments(context, call.arguments, [&](size_t index) {
    const ast::Expr& argument = *call.arguments[index].value;
    if (!callee.is(ValueKind::Procs)) return analyzeRead(context, argument);
    if (!isExpanded && context.names.procsWithOut.contains(callee.name)) {
      if (const std::optional<Value> out = convertingOut(context, callee, call, index)) return *out;
    }
    if (argument.kind == ast::ExprKind::Identifier) {
      const std::optional<Value> initialized = initializeAsOut(context, callee, call, index);
      return initialized ? *initialized : argumentInInitializer(context, analyzeRead(context, argument));
    }
    return isExpanded ? analyzeRead(context, argument) : analyzeArgument(context, callee, call, index);
  });
}

Value analyzeReceiver(Context& context, const ast::Member& member) {
  const bool isCalled = context.span() != member.span;
  const bool isRead = isCalled ? !changesElement(context, member) : context.frame->read == member.span;
  return isRead ? analyzeRead(context, *member.object) : analyze(context, *member.object);
}

const ir::Class* classInInitializer(const Context& context, const Value& object) {
  if (!object.is(TypeKind::Class) || context.names.overrides.empty()) return nullptr;
  const ir::Expr* reference = object.expr;
  while (reference->op == Op::Convert) reference = (*reference)[0];
  if (const Construction* construction = context.frame->construction;
      construction != nullptr && reference->variable == construction->self.expr->variable)
    return construction->isComplete ? construction->composite->irClass
                                    : construction->composite->irClass->parent;
  const Instance* instance = context.frame->instance;
  return instance != nullptr && instance->exactClasses.contains(reference->variable)
             ? instance->exactClasses.at(reference->variable)
             : nullptr;
}

Candidate specialize(Context& context, Candidate candidate, const Call& call) {
  const bool isOwn =
      !candidate.proc->scope->module->isLibrary && isCalledDirectly(context, *candidate.proc->declaration);
  for (Slot& slot : candidate.slots) {
    if (!slot.argument || !slot.isPassed() || !(slot.formal == nullptr ? call.name != "init" : isOwn))
      continue;
    const Value& actual = call.at(*slot.argument);
    slot.exactClass = classInInitializer(context, actual);
    slot.keepsAddress = isOwn && slot.formal != nullptr &&

                        (slot.intent == Intent::Default || slot.intent == Intent::Const) &&
                        actual.type == slot.value.type && mayChangeInCall(context, candidate, call, actual);
    // The copy of a slice has another type than the formal.
    slot.isCopiedByCaller =
        isOwn && slot.intent == Intent::InOut && !refers(candidate.proc->declaration->returnIntent) &&
        !(actual.is(TypeKind::Array) && !actual.type->isFixedArray() && isPlain(context, actual.type)) &&
        !isIrregularSlice(context, actual.type);
  }
  return candidate;
}

const Type* referringType(Context& context, const Value& actual, const Type* tuple) {
  if (!actual.is(ValueKind::Pack)) return tuple;
  std::vector<const Type*> parts;
  bool needsAddresses = false;
  for (size_t i = 0; i < actual.items.size(); ++i) {
    const Value& item = actual.items[i];
    const Type* own = tuple->fields[i].type;
    if (item.is(ValueKind::Pack)) {
      parts.push_back(referringType(context, item, own));
      needsAddresses |= parts.back() != own;
      if (parts.back() == own && !isPlain(context, own)) return tuple;
    } else if (!item.is(ValueKind::Data)) {
      return tuple;
    } else {
      const bool isConverted = item.type != own && !item.is(TypeKind::Array);
      parts.push_back(
          isCopiedByDefault(context, own) || isConverted ? own : context.types.pointer(item.type, true));
      // A descriptor's bytes refer to its elements already.
      needsAddresses |= parts.back() != own && (!item.type->isHeapArray() || item.type != own);
    }
  }
  return needsAddresses ? context.types.tuple(parts) : tuple;
}

bool isReferring(const Type* type) {
  return type->is(TypeKind::Tuple) && std::ranges::any_of(type->fields, [](const ir::Field& field) {
           return isReference(field.type) || isReferring(field.type);
         });
}

const Type* typeOfReferents(Context& context, const Value& pack) {
  const Type* tuple = dataType(context, pack);
  std::vector<const Type*> parts;
  for (size_t i = 0; i < pack.items.size(); ++i)
    parts.push_back(pack.items[i].is(TypeKind::Class) ? pack.items[i].type : tuple->fields[i].type);
  return context.types.tuple(parts);
}

Value referTo(Context& context, const Value& pack, const Type* type) {
  Exprs parts;
  for (size_t i = 0; i < pack.items.size(); ++i) {
    const Value& item = pack.items[i];
    const Type* part = type->fields[i].type;
    parts.push_back(
        isReference(part)
            ? context.build().addressOf(asPlace(context, item.expr))
            : (isReferring(part) ? referTo(context, item, part) : convert(context, item, part)).expr);
  }
  return Value::data(context.build().tuple(std::move(parts)));
}

Value referents(Context& context, const Value& tuple) {
  Values items;
  for (size_t i = 0; i < tuple.type->fields.size(); ++i) {
    Value part = Value::data(context.build().field(tuple.expr, i));
    if (isReference(part.type))
      part = Value::data(context.build().dereference(part.expr), part.type->element->is(TypeKind::Array));
    part.usage = elementUsage(context, tuple.usage, i);
    items.push_back(isReferring(part.type) ? referents(context, part) : part);
  }
  return Value::pack(std::move(items));
}

}  // namespace toyc::sema
