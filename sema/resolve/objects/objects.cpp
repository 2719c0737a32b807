#include "sema/resolve/interface/objects.h"

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

using ir::Intrinsic;

const Type* plainReference(Context& context, const ir::Class* declaration) {
  return context.types.reference(declaration, ir::Management::Borrowed, false);
}

/// A function of one reference that each class implements in its own way.
ir::Function* methodFor(Context& context, const std::string& purpose, const ir::Expr* reference,
                        void (*body)(Context&, const Value&)) {
  const Type* type = plainReference(context, reference->type->declaration);
  ir::Function* method = helper(context, "any " + purpose, type, context.types.voidType(),
                                [&] { addParameter(context, type, false); });
  addDispatch(context, method, type->declaration, [&context, purpose, body](const ir::Class* actual) {
    const Type* exact = plainReference(context, actual);
    return helper(context, purpose, exact, context.types.voidType(),
                  [&] { body(context, Value::data(addParameter(context, exact, false))); });
  });
  return method;
}

void destroy(Context& context, const Value& self) {
  tree::Builder& build = context.build();
  const ir::Class* declaration = self.type->declaration;
  if (declaration->isProc) {
    if (declaration->fields.size() == 1) return;
    for (size_t i = declaration->fields.size(); i-- > 1;) release(context, build.objectField(self.expr, i));
  }
  if (Composite* composite = compositeOf(context, self.type))
    finalize(context, *composite, Value::data(build.convert(self.expr, composite->type)));
  build.intrinsic(Intrinsic::FreeObject, {self.expr});
}

bool hasSameShape(const ir::Function& left, const ir::Function& right) {
  const auto same = [](const ir::Variable* a, const ir::Variable* b) {
    return a->type == b->type && a->isReference == b->isReference;
  };
  return left.result == right.result &&
         std::equal(left.parameters.begin() + 1, left.parameters.end(), right.parameters.begin() + 1,
                    right.parameters.end(), same);
}

Call callLike(const Candidate& method, const Values& values) {
  Call call{
      .name = method.proc->declaration->name, .receiver = values[0], .isDirect = true, .mayPromote = false};
  for (size_t i = 1; i < values.size(); ++i) call.arguments.push_back({{}, values[i]});
  return call;
}

/// An override may return a subclass, or not throw: this gives it the signature of the method that it
/// replaces.
ir::Function* adapt(Context& context, const Instance& method, const Candidate& replacement) {
  const ast::ProcDecl& base = *method.proc->declaration;
  const ast::ProcDecl& actual = *replacement.proc->declaration;
  const Instance& instance = instantiate(context, replacement);
  for (size_t i = 1; i < std::min(instance.slots.size(), method.slots.size()); ++i) {
    Value inherited = method.slots[i].value;
    inherited.usage = method.slots[i].usage;
    passUsage(context, instance.slots[i].usage, inherited);
  }
  if (hasSameShape(*method.function, *instance.function)) return instance.function;
  const bool converts =
      method.result.kind == instance.result.kind && !method.returnsPlace &&
      (method.result.is(ValueKind::None) || conversionCost(context, instance.result, method.result.type));
  if (!converts || (actual.throws && !base.throws)) {
    fail(context,
         {&code::kInvalidOverride,
          actual.nameSpan,
          converts ? concat("'", actual.name, "' throws, but the method that it overrides does not")
                   : concat("'", actual.name, "' returns '", instance.function->result,
                            "', but the method that it overrides returns '", method.function->result, "'"),
          {{base.nameSpan, "it overrides this method"}}});
  }
  return helper(context, concat("adapt", method.function->id), replacement.slots[0].value.type,
                method.function->result, [&] {
                  std::vector<Slot> slots = method.slots;
                  slots[0].value = replacement.slots[0].value;
                  const Values values = declareParameters(context, *method.proc, slots);
                  if (base.throws) declareErrorParameter(context);
                  returnValue(context,
                              callProcs(context, {{replacement.proc}}, callLike(replacement, values)));
                });
}

}  // namespace

const ir::Expr* allocateObject(Context& context, ir::Class* declaration) {
  markCreated(context, declaration);
  return context.build().intrinsic(Intrinsic::NewObject, {context.build().site()},
                                   plainReference(context, declaration));
}

ir::Class* makeHiddenClass(Context& context, std::string name, Span span) {
  ir::Class* declaration =
      context.resolved.classes.emplace_back(context.program.makeClass(std::move(name), span));
  declaration->isProc = true;
  declaration->fields = {{"", context.types.tuple({})}};
  return declaration;
}

void markCreated(Context& context, ir::Class* declaration) {
  auto& created = context.classTable.created;
  if (std::find(created.begin(), created.end(), declaration) == created.end()) created.push_back(declaration);
}

void releaseObject(Context& context, const ir::Expr* reference) {
  context.build().append(tree::Release{reference, methodFor(context, "delete", reference, destroy)});
}

const ir::Expr* dereferenced(Context& context, const Value& object) {
  tree::Builder& build = context.build();
  const bool mayBeNil = object.type->management == ir::Management::Owned && !object.type->isNilable &&
                        object.owner != nullptr && object.owner->mayBeNil && object.expr->op == Op::Variable;
  if (mayBeNil && context.input.checks)
    build.check(build.binary(Op::NotEqual, object.expr, build.zero(object.type)),
                "halt reached - this 'owned' value is nil, because its object has gone to another owner");
  return object.expr;
}

const ir::Expr* isInstance(Context& context, const ir::Expr* reference, const Type* type) {
  return context.build().fold({.op = Op::IsInstance,
                               .type = context.types.boolean(),
                               .span = context.span(),
                               .operands = {reference},
                               .target = type});
}

Value superOf(Context& context) {
  const Value self = findName(context, "this", context.span());
  const Composite* composite = self.is(TypeKind::Class) ? compositeOf(context, self.type) : nullptr;
  if (composite == nullptr || composite->parent == nullptr)
    fail(context, code::kMisplaced, {}, "'super' is only allowed in a method of a class");
  return convert(context, self, composite->parent->type);
}

void writeObject(Context& context, const Value& object) {
  ir::Function* method = methodFor(context, "write", object.expr, [](Context& inner, const Value& self) {
    if (isProc(self.type)) {
      callCore(inner, "_write", {Value::param(inner.build().string(self.type->declaration->name + "()"))});
    } else {
      callCore(inner, "_writeFields", {self});
    }
  });
  invoke(context, method, {context.build().convert(object.expr, method->parameters[0]->type)}, false, true);
}

void visitObject(Context& context, const Value& object, const Value& visitor) {
  const Type* type = plainReference(context, object.type->declaration);
  const Type* visitorType = visitor.type;
  const std::string purpose = concat("visit by ", visitorType);
  ir::Function* method = helper(context, "any " + purpose, type, context.types.voidType(), [&] {
    addParameter(context, type, false);
    addParameter(context, visitorType, true);
  });
  addDispatch(context, method, type->declaration, [&context, purpose, visitorType](const ir::Class* actual) {
    const Type* exact = plainReference(context, actual);
    return helper(context, purpose, exact, context.types.voidType(), [&] {
      const Value self = Value::data(addParameter(context, exact, false));
      callMethod(context, Value::data(addParameter(context, visitorType, true), true), "visit", {{{}, self}});
    });
  });
  invoke(context, method, {context.build().convert(object.expr, type), visitor.expr}, false, true);
}

void addDispatch(Context& context, ir::Function* method, const ir::Class* root,
                 std::function<ir::Function*(const ir::Class*)> implement) {
  if (context.classTable.dispatched.insert(method).second)
    context.classTable.dispatches.push_back({method, root, std::move(implement)});
}

Candidate findOverride(Context& context, const Candidate& method, const ir::Class* actual) {
  Values values = valuesOf(method.slots);
  for (Composite* composite = context.typeTable.classes.at(actual);
       composite->irClass != method.slots[0].value.type->declaration; composite = composite->parent) {
    values[0] = standIn(context, composite->type);
    Procs overrides = ownMethods(context, *composite->aggregate, method.proc->declaration->name);
    std::erase_if(overrides, [](const Proc* proc) { return !proc->declaration->isOverride; });
    const std::optional<Candidate> found = chooseOverload(context, {overrides}, callLike(method, values));
    if (found && std::all_of(found->slots.begin(), found->slots.end(),
                             [](const Slot& slot) { return slot.cost == 0 && slot.argument; }))
      return *found;
  }
  return method;
}

void dispatchToOverrides(Context& context, const Instance& method) {
  addDispatch(context, method.function, method.slots[0].value.type->declaration,
              [&context, &method](const ir::Class* actual) {
                context.frame->instance = method.caller;
                context.build().span = method.callSpan;
                return adapt(context, method, findOverride(context, {method.proc, method.slots}, actual));
              });
}

Value dispatchWithDefaults(Context& context, const Candidate& method, const Call& call) {
  const Type* result = instantiate(context, method).function->result;
  const bool throws = method.proc->declaration->throws;
  std::vector<Slot> given;
  std::string purpose = concat("defaults", instantiate(context, method).function->id);
  for (const Slot& slot : method.slots) {
    if (slot.argument) given.push_back(slot);
    purpose += slot.argument ? concat(" ", *slot.argument) : " -";
  }
  const auto implement = [=, &context](const Candidate& actual) {
    return helper(context, purpose, actual.slots[0].value.type, result, [&] {
      std::vector<Slot> slots = given;
      slots[0].value = actual.slots[0].value;
      const Values values = declareParameters(context, *method.proc, slots);
      if (throws) declareErrorParameter(context);
      Call direct = call;
      direct.isDirect = true;
      direct.receiver = values[0];
      for (size_t i = 1; i < slots.size(); ++i) direct.at(slots[i].argument.value_or(0)) = values[i];
      returnValue(context, callProcs(context, {{actual.proc}}, direct));
    });
  };
  ir::Function* function = implement(method);
  addDispatch(context, function, given[0].value.type->declaration, [=, &context](const ir::Class* actual) {
    return implement(findOverride(context, method, actual));
  });
  Exprs arguments;
  for (const Slot& slot : given) {
    if (!slot.isPassed()) continue;
    const Value value =
        prepareArgument(context, call.at(slot.argument.value_or(0)), slot.intent, slot.value.type);
    passArgument(context, value, slot.intent, *function, arguments);
  }
  return returnedBy(context, invoke(context, function, std::move(arguments), throws, true));
}

bool extendDispatches(Context& context) {
  ClassTable& table = context.classTable;
  bool extended = false;
  for (size_t i = 0; i < table.dispatches.size(); ++i) {
    Dispatch& dispatch = table.dispatches[i];
    while (dispatch.classesDone < table.created.size()) {
      ir::Class* actual = table.created[dispatch.classesDone++];
      if (!actual->derivesFrom(dispatch.root)) continue;
      extended = true;
      const SaveAndRestore noCaller(context.frame->instance, static_cast<Instance*>(nullptr));
      context.build().span = actual->span;
      attempt(context, [&] { actual->methods.emplace_back(dispatch.method, dispatch.implement(actual)); });
    }
  }
  return extended;
}

}  // namespace toyc::sema
