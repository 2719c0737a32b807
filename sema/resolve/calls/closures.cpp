#include "sema/resolve/interface/closures.h"

#include <algorithm>

#include "ir/walk.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {

struct Closure {
  ir::Class* declaration = nullptr;
  const ir::Expr* self = nullptr;
  /// For each field after the count of references, what it is copied from.
  Values sources;
};

namespace {

Name intentText(Intent intent) {
  switch (intent) {
    case Intent::Ref:
      return "ref ";
    case Intent::ConstRef:
      return "const ref ";
    case Intent::In:
    case Intent::ConstIn:
      return "in ";
    case Intent::Out:
      return "out ";
    case Intent::InOut:
      return "inout ";
    default:
      return "";
  }
}

Values declareSignature(Context& context, const Signature& signature, const Type* self) {
  addParameter(context, self, false);
  Values values;
  for (const auto& [intent, type] : signature.formals)
    values.push_back(declareParameter(context, intent, type));
  if (signature.throws) declareErrorParameter(context);
  return values;
}

const Type* procType(Context& context, const ast::ProcDecl& declaration, const Call& call,
                     const Type* result) {
  Signature signature{.result = result, .throws = declaration.throws};
  std::string name;
  std::string key = concat(result->id, declaration.throws ? "!" : ":");
  for (size_t i = 0; i < declaration.formals.size(); ++i) {
    const Intent intent = declaration.formals[i].intent;
    signature.formals.emplace_back(intent, call.arguments[i].value.type);
    name += concat(i == 0 ? "" : ", ", intentText(intent), call.arguments[i].value.type);
    key += concat(intentText(intent), call.arguments[i].value.type->id, ",");
  }
  const Type*& type = context.procValues.types[key];
  if (type != nullptr) return type;
  name = concat("proc(", name, ")", result->is(TypeKind::Void) ? "" : ": " + result->name,
                declaration.throws ? " throws" : "");
  const ir::Class* root = makeHiddenClass(context, name, context.span());
  type = context.types.reference(root, ir::Management::Shared, false);
  signature.call = helper(context, "call", type, result, [&] {
    declareSignature(context, signature, borrowed(context, type));
    context.build().intrinsic(ir::Intrinsic::EndFailure);
    context.frame->hasLeft = true;
  });
  context.procValues.signatures[root] = std::move(signature);
  return type;
}

Call requireConcrete(Context& context, const Proc& proc) {
  const ast::ProcDecl& declaration = *proc.declaration;
  const std::optional<Call> call = declaredCall(context, proc);
  if (!call || declaration.procKind != ast::ProcKind::Proc ||
      (declaration.returnIntent != Intent::Default && declaration.returnIntent != Intent::Const)) {
    fail(context, code::kUnsupportedUse, {},
         "this proc has no one type: a generic proc, an iterator or a proc with a return intent is not "
         "supported as a value here",
         "give a generic proc to a variable or formal that has a proc type, or wrap the call in an anonymous "
         "proc");
  }
  return *call;
}

Value reference(Context& context, const ir::Class* declaration) {
  tree::Builder& build = context.build();
  const ir::Expr* exact =
      build.make(Op::ProcReference, context.types.reference(declaration, ir::Management::Borrowed, false));
  return Value::data(
      build.convert(exact, context.types.reference(declaration->parent, ir::Management::Shared, false)));
}

void adopt(Context& context, ir::Class* declaration, const Type* type, ir::Function* body) {
  declaration->parent = type->declaration;
  declaration->methods.emplace_back(context.procValues.signatures.at(type->declaration).call, body);
  markCreated(context, declaration);
}

Value makeClosure(Context& context, const ast::ProcDecl& declaration, Scope* enclosing) {
  tree::Builder& build = context.build();
  Closure closure{.declaration = makeHiddenClass(
                      context, declaration.name.empty() ? "anonymous proc" : std::string(declaration.name),
                      declaration.span)};
  closure.self = build.use(context.program.makeVariable(
      {}, context.types.reference(closure.declaration, ir::Management::Borrowed, false)));
  Proc& proc = context.arena.procs.emplace_back(
      Proc{.declaration = &declaration, .scope = makeScope(context, enclosing)});
  const Call call = requireConcrete(context, proc);
  const SaveAndRestore captures(proc.scope->closure, &closure);
  ir::Function* body = instantiate(context, requireOverload(context, {{&proc}}, call)).function;
  body->parameters.insert(body->parameters.begin(), closure.self->variable);
  const Type* type = procType(context, declaration, call, body->result);
  adopt(context, closure.declaration, type, body);
  if (closure.sources.empty()) return reference(context, closure.declaration);
  const ir::Expr* object = allocateObject(context, closure.declaration);
  context.build().append(tree::StartCounting{object});
  Symbol* lender = nullptr;
  for (size_t i = 0; i < closure.sources.size(); ++i) {
    const ir::Expr* field = build.objectField(object, i + 1);
    Value source = closure.sources[i];
    if (source.is(TypeKind::Class)) source = convert(context, source, field->type);
    lender = shorterLived(lender, source.lender);
    source.owner = nullptr;
    initializePart(context, field, initialValue(context, source, Value::of(field->type)));
  }
  Value result = temporary(context, build.convert(object, type));
  result.lender = lender;
  return result;
}

}  // namespace

Value analyzeProcExpression(Context& context, const ast::ProcDecl& declaration) {
  if (declaration.body != nullptr) return makeClosure(context, declaration, context.frame->scope);
  const Call call = requireConcrete(context, {.declaration = &declaration, .scope = context.frame->scope});
  const Type* result = declaration.returnType != nullptr
                           ? requireType(context, analyzeType(context, *declaration.returnType)).type
                           : context.types.voidType();
  return Value::of(procType(context, declaration, call, result));
}

Value procValue(Context& context, const Value& procs) {
  const SaveAndRestore at(context.build().span, procs.span);
  if (!procs.items.empty())
    fail(context, code::kUnsupportedUse, {},
         concat("using the method '", procs.name, "' as a value is not supported"),
         "to call it, add '()'; to pass it, wrap the call in an anonymous proc");
  const Procs nearest = visibleProcs(context, procs.scope, procs.name)[0];
  if (nearest.size() > 1)
    fail(context, code::kAmbiguousName, {},
         concat("there are several procs called '", procs.name, "', so the name is not a value"),
         "give it to a variable or formal that has a proc type, which chooses one");
  Proc& proc = *nearest[0];
  if (proc.scope->frame != nullptr && !proc.declaration->isExtern)
    return makeClosure(context, *proc.declaration, proc.scope);
  const Call call = requireConcrete(context, proc);
  return forwardTo(
      context, proc,
      procType(context, *proc.declaration, call,
               instantiate(context, requireOverload(context, {{&proc}}, call)).function->result));
}

bool isOpenProc(Context& context, const Value& value) {
  if (!value.is(ValueKind::Procs) || !value.items.empty()) return false;
  const Procs nearest = visibleProcs(context, value.scope, value.name)[0];
  std::optional<Call> call;
  if (nearest.size() == 1) compiles(context, [&] { call = declaredCall(context, *nearest[0]); });
  return !call;
}

Proc* procFor(Context& context, const Value& procs, const Type* type) {
  if (!isProc(type)) return nullptr;
  Call call{.name = procs.name, .mayPromote = false};
  for (const auto& [intent, formal] : context.procValues.signatures.at(type->declaration).formals)
    call.arguments.push_back({{}, standIn(context, formal)});
  const std::optional<Candidate> candidate =
      chooseOverload(context, visibleProcs(context, procs.scope, procs.name), call);
  return candidate ? candidate->proc : nullptr;
}

Value forwardTo(Context& context, Proc& proc, const Type* type) {
  const ir::Class*& declaration = context.procValues.classes[{&proc, type->declaration}];
  if (declaration != nullptr) return reference(context, declaration);
  ir::Class* made = makeHiddenClass(context, std::string(proc.declaration->name), proc.declaration->nameSpan);
  made->parent = type->declaration;
  declaration = made;
  const Type* self = context.types.reference(made, ir::Management::Borrowed, false);
  const Signature& signature = context.procValues.signatures.at(type->declaration);
  ir::Function* forward = helper(context, "call", self, signature.result, [&] {
    Call call{.name = proc.declaration->name, .mayPromote = false};
    for (Value& value : declareSignature(context, signature, self)) {
      value.isTemporary = findRelease(context, value.expr->variable) != nullptr;
      call.arguments.push_back({{}, value});
    }
    returnValue(context, callProcs(context, {{&proc}}, call));
  });
  adopt(context, made, type, forward);
  return reference(context, made);
}

Value callProcValue(Context& context, const Value& callee, const Values& arguments) {
  tree::Builder& build = context.build();
  const Signature& signature = context.procValues.signatures.at(callee.type->declaration);
  if (arguments.size() != signature.formals.size()) {
    fail(context, code::kNoMatchingCall, {},
         concat("a '", callee.type, "' takes ", counted(signature.formals.size(), "argument"), ", not ",
                std::ssize(arguments)));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (isPromotable(arguments[i]) && !conversionCost(context, arguments[i], signature.formals[i].second)) {
      return promote(context, arguments, [&context, stable = stabilize(context, callee)](const Values& each) {
        return callProcValue(context, stable, each);
      });
    }
  }
  const auto& parameters = signature.call->parameters;
  Exprs passed = {build.snapshot(build.convert(callee.expr, parameters[0]->type))};
  if (context.input.checks)
    build.check(build.binary(Op::NotEqual, passed[0], build.zero(passed[0]->type)),
                "halt reached - this proc value is nil");
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [intent, type] = signature.formals[i];
    const Value value = prepareArgument(context, arguments[i], intent, type);
    if (value.type != type)
      fail(context, code::kTypeMismatch, value.span,
           concat("expected a variable of type '", type, "', but this is ", describe(value)));
    passArgument(context, value, intent, *signature.call, passed);
  }
  return returnedBy(context, invoke(context, signature.call, std::move(passed), signature.throws, true));
}

Value capture(Context& context, Closure& closure, const Symbol& symbol, const Value& value) {
  if (symbol.scope->frame == nullptr || (value.is(ValueKind::Data) && ir::isLiteral(value.expr)))
    return value;
  if (value.is(ValueKind::Pack)) {
    Value pack = value;
    for (Value& item : pack.items)
      item = item.is(ValueKind::Data) || item.is(ValueKind::Pack) ? capture(context, closure, symbol, item)
                                                                  : item;
    return pack;
  }
  if (value.isMutable || value.frozenBy != nullptr) {
    fail(context, {&code::kCapturedVariable,
                   value.span,
                   concat("a proc value cannot capture '", symbol.name, "', because it is a variable"),
                   {{symbol.span, concat("'", symbol.name, "' is declared here")}},
                   concat("a proc value holds copies of constants: declare '", symbol.name,
                          "' with 'const', copy it to a 'const' first, or keep it in an object")});
  }
  const auto isSame = [&](const Value& source) { return ir::equal(source.expr, value.expr); };
  const size_t index =
      std::find_if(closure.sources.begin(), closure.sources.end(), isSame) - closure.sources.begin();
  if (index == closure.sources.size()) {
    const bool lends = value.is(TypeKind::Class) && value.type->management == ir::Management::Owned;
    closure.sources.push_back(value);
    closure.declaration->fields.push_back(
        {std::string(symbol.name), lends ? borrowed(context, value.type) : storedType(context, value)});
  }
  Value field = Value::data(context.build().objectField(closure.self, index + 1));
  field.span = value.span;
  return field;
}

}  // namespace toyc::sema
