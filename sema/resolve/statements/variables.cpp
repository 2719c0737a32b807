// Declarations of variables, constants, params, types and configs.

#include <algorithm>

#include "frontend/one_line.h"
#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/externs.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/reflection.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

bool isIgnored(const ast::Pattern& pattern) {
  return pattern.elements.empty() && (pattern.name.empty() || pattern.name == "_");
}

Values partsFor(Context& context, const ast::Pattern& pattern, const Value& value) {
  if (isPromotable(value)) {
    const Value names =
        makeRange(context, Value::param(context.build().constant(1)),
                  Value::param(context.build().constant(std::ssize(pattern.elements))), false);
    const Sequence pairs = zip(context, {names, asData(context, value)});
    Values elements;
    for (int64_t i = 0; i < std::ssize(pattern.elements); ++i)
      elements.push_back(pairs.at({context.build().constant(i)}).items[1]);
    return elements;
  }
  Values parts = elementsOf(context, value);
  if (parts.size() != pattern.elements.size()) {
    fail(context, code::kTypeMismatch, pattern.span,
         concat("this names ", counted(pattern.elements.size(), "element"), ", but the tuple has ",
                std::ssize(parts)));
  }
  return parts;
}

Symbol* name(Context& context, Scope* scope, const ast::Pattern& pattern, Intent intent, const Value& value) {
  Symbol* symbol = define(context, scope, pattern.name, pattern.span, value);
  symbol->intent = intent;
  if (symbol->value.owner == nullptr && value.is(ValueKind::Data)) symbol->value.owner = symbol;
  addToIndex(context, pattern.span, pattern.span, pattern.name, intent, value);
  return symbol;
}

/// A name may stand for a literal, or for another's variable. This gives it one of its own, which nothing
/// uses.
void showToDebugger(Context& context, const ast::Pattern& pattern) {
  if (!context.input.keepsNames || context.sources.isLibrary(pattern.span) || isIgnored(pattern)) return;
  for (const ast::Pattern& element : pattern.elements) showToDebugger(context, element);
  if (!pattern.elements.empty()) return;
  const Value& value = context.frame->scope->symbols.at(pattern.name)->value;
  if (!value.is(ValueKind::Data) ||
      (value.expr->op == Op::Variable && value.expr->variable->name == pattern.name))
    return;
  ir::Variable* variable = context.program.makeVariable(std::string(pattern.name), value.type, pattern.span);
  variable->isConstant = true;
  variable->isReference = value.expr->isPlace();
  context.build().declare(variable, value.expr);
}

/// Atomics must have one address that both sides can own in turn, and only the shared heap gives that.
const ir::Expr* placeInHeap(Context& context, const ast::Pattern& pattern, const ir::Expr* value) {
  tree::Builder& build = context.build();
  ir::Variable* variable = context.program.makeVariable(std::string(pattern.name), value->type, build.span);
  variable->isReference = true;
  build.append(tree::HeapVariable{variable, context.frame->inlineArrayBytes != 0});
  endsWithScope(context);
  const ir::Expr* place = build.use(variable);
  moveInto(context, place, value);
  return place;
}

/// A tuple expression goes on referring to its records and arrays.
Value referredBy(Intent intent, Value value) {
  for (Value& item : value.items) item = referredBy(intent, item);
  if (value.owner != nullptr) value.owner->isAliased = true;
  return intent == Intent::Ref ? value : value.constant();
}

Value referenceTo(Context& context, Intent intent, const ast::Expr& initializer, const Value& type) {
  const auto* tuple = type.is(ValueKind::None) ? initializer.as<ast::Tuple>() : nullptr;
  Value place = tuple != nullptr ? analyzeTuple(context, *tuple, TupleUse::Refers)
                                 : analyzePlace(context, initializer, intent == Intent::ConstRef);
  if (tuple != nullptr && place.is(ValueKind::Pack)) return referredBy(intent, place);
  place = asData(context, place);
  // A new array, or what `new` makes, belongs to the name. A `ref` to a part of a constant is itself
  // constant.
  const bool isNew = intent == Intent::Ref && initializer.as<ast::New>() != nullptr;
  if (place.owner == nullptr && (place.is(TypeKind::Array) || isNew)) {
    if (place.isTemporary) place.expr->variable->isConstant = false;
    if (!place.isTemporary && !place.is(TypeKind::Array))
      place.expr = context.build().local(place.type, place.expr);
    place.expr = asPlace(context, place.expr);
    place.isMutable |= place.isTemporary || place.expr->op == Op::Variable;
  }
  const bool isPart = place.expr->isPlace() && place.expr->op != Op::Variable;
  if (intent == Intent::Ref && !place.isMutable &&
      (place.frozenBy != nullptr || !(isPart || place.type->isHeapArray())))
    requireMutable(context, place, "named by a 'ref'");

  if (intent == Intent::Ref) requireNoDependents(context, place);
  if (type.isType() && match(context, type, place.type) != place.type)
    fail(context, code::kTypeMismatch, initializer.span,
         concat("a 'ref' cannot convert ", describe(place), " to its declared type"));
  if (intent != Intent::Ref) place = place.constant();
  place.isParam = false;
  if (place.owner != nullptr) place.owner->isAliased = place.owner->mayBeNil = true;
  return lendDomainOf(context, place);
}

const ir::Expr* configValue(Context& context, const ast::Pattern& pattern, const ast::Expr* initializer,
                            Value type) {
  tree::Builder& build = context.build();
  if (!type.is(ValueKind::Type)) {
    if (initializer == nullptr) requireType(context, type);
    probe(context, [&] { type = Value::of(storedType(context, analyze(context, *initializer), type)); });
  }
  const ir::Expr* id = build.constant(std::ssize(context.program.configs), context.types.integer(32));
  std::string shown = type.type->name;
  if (initializer != nullptr) shown += concat(" = ", onOneLine(context.sources.text(initializer->span)));
  context.program.configs.push_back({std::string(context.frame->scope->module->declaration->name),
                                     std::string(pattern.name), shown, type.type->is(TypeKind::Bool)});
  const ir::Expr* result = build.local(type.type);
  const auto parse = [&] {
    const Value text = temporary(
        context,
        context.build().callRuntime("toy_config_value", context.types.string(), {id}, "gpu-host-only"));
    build.assign(result,
                 initialValue(context,
                              callCore(context, "_parseConfig",
                                       {type, Value::param(build.string(std::string(pattern.name))), text}),
                              type));
  };
  emitIf(context,
         context.build().callRuntime("toy_config_is_set", context.types.boolean(), {id}, "gpu-host-only"),
         parse, [&] {
           build.assign(result, initializer != nullptr
                                    ? initialValue(context, analyzeRead(context, *initializer), type)
                                    : defaultValue(context, type));
         });
  return result;
}

/// The value of `-s name=value` or `-s Module.name=value`, if there is one.
const ast::Expr* setting(Context& context, Name variable) {
  for (const std::string& key :
       {concat(context.frame->scope->module->declaration->name, ".", variable), std::string(variable)}) {
    const auto found = context.input.settings.find(key);
    if (found == context.input.settings.end()) continue;
    if (!context.names.usedSettings.insert(found->first).second && !context.frame->scope->module->isLibrary)
      fail(context, code::kUnknownConfig, found->second->span,
           concat("more than one module has a config '", variable, "'"),
           concat("write '-s Module.", variable, "'"));
    return found->second;
  }
  return nullptr;
}

/// The temporaries of a declaration end with it, unless what it declares may refer to them.
void releaseTemporaries(Context& context, size_t from) {
  auto& cleanups = context.frame->cleanups;
  const SaveAndRestore noHandler(context.frame->handler, Handler());
  endLoans(context, from);
  for (size_t i = cleanups.size(); i-- > from;) {
    ir::Variable* variable = cleanups[i].node != nullptr ? cleanups[i].node->variable : nullptr;
    if (variable == nullptr || !variable->name.empty() || !cleanups[i].isLive) continue;
    cancelCleanup(context, cleanups[i]);
    release(context, context.build().use(variable));
  }
}

bool mayReferToTemporary(Context& context, const ast::Pattern& pattern) {
  if (!pattern.elements.empty())
    return std::ranges::any_of(pattern.elements,
                               [&](const auto& each) { return mayReferToTemporary(context, each); });
  if (isIgnored(pattern)) return false;
  const Value& value = context.frame->scope->symbols.at(pattern.name)->value;
  const Type* type = value.is(TypeKind::Array) ? value.type->element : value.type;
  return canBorrow(type) || type->is(TypeKind::Pointer) || type->is(TypeKind::Class) != isOwning(type);
}

/// Declares a variable of its own for each name in the pattern.
void declareCopies(Context& context, const ast::Pattern& pattern, Intent intent, const Value& value,
                   const Value& type) {
  if (!pattern.elements.empty()) {
    Value tuple = value;
    if (!type.items.empty()) {
      tuple = temporary(context, initialValue(context, value, type));
    } else if (!value.is(ValueKind::Pack) || !type.is(ValueKind::None)) {
      tuple = convertTo(context, value, type);
    }
    const Values parts = partsFor(
        context, pattern,
        tuple.is(TypeKind::Tuple) && tuple.isTemporary ? Value::pack(takeApart(context, tuple)) : tuple);
    for (size_t i = 0; i < parts.size(); ++i)
      declareCopies(context, pattern.elements[i], intent, parts[i], {});
    return;
  }
  if (isIgnored(pattern)) return;
  const Value data = value.is(TypeKind::Class) && (type.type == nullptr || type.type->is(TypeKind::Class))
                         ? convertTo(context, value, type)
                         : value;
  Symbol* symbol =
      declareVariable(context, pattern, intent,
                      data.is(ValueKind::None) ? defaultValue(context, type, pattern.name)
                                               : initialValue(context, data, type, pattern.name));
  symbol->value.lender = canBorrow(symbol->value.type) ? data.lender : nullptr;
  // The temporaries that it borrows from last as long as it does.
  if (Symbol* lender = symbol->value.lender; lender != nullptr && lender->name.empty())
    lender->name = symbol->name;
  if (intent == Intent::Const) symbol->value.locale = data.locale;
}

/// As in Chapel, a program may overload the proc that makes a variable of its own type in `on loc var x: T`.
Value wrappedForLocale(Context& context, const Value& value, const Value& type) {
  if (!type.isType()) return value;
  const auto wrap = [&] {
    Values arguments{callCore(context, "here", {}), type};
    if (!value.is(ValueKind::None)) arguments.push_back(callCore(context, "_thunkOf", {value}));
    return callByName(context, "chpl__buildRemoteWrapper", arguments);
  };
  return compiles(context, [&] { wrap(); }) ? wrap() : value;
}

/// The name stands for what a `_Boxed` holds, which lasts as long as the name does.
void nameContent(Context& context, const ast::Pattern& pattern, Intent intent, const ir::Expr* box) {
  const ir::Expr* owner = context.build().local(box->type, box);
  releaseLater(context, owner);
  const Value content = memberOf(context, Value::data(owner), "value", {});
  bindNames(context, context.frame->scope, pattern, Value::data(content.expr, intent == Intent::Var));
}

void declareStored(Context& context, const ast::Variables& statement, const ast::Pattern& pattern,
                   const ast::Expr* initializer, const Value& type, const Symbol* previous) {
  const size_t pending = context.frame->cleanups.size();
  const auto initialize = [&](const Value& declared) {
    const bool repeats = initializer == nullptr || initializer->kind <= ast::ExprKind::Nil;
    const bool copiesPrevious = !repeats && previous != nullptr;
    Value value = copiesPrevious ? previous->value : Value();
    const SaveAndRestore copied(context.frame->copied, initializer != nullptr ? initializer->span : Span());
    if (initializer != nullptr && !copiesPrevious) {
      const auto* tuple = initializer->as<ast::Tuple>();
      const bool takes =
          tuple != nullptr && declared.is(ValueKind::None) && !context.sources.isLibrary(statement.span);
      value = takes ? analyzeTuple(context, *tuple, TupleUse::Stores) : analyzeRead(context, *initializer);
    }
    if (initializer != nullptr && value.is(ValueKind::None)) asData(context, value);
    if (initializer == nullptr && !declared.isType())
      fail(context, code::kUninitialized, pattern.span,
           concat("'", pattern.name, "' needs a type or a value"));
    if (initializer == nullptr) requireType(context, declared);
    return value;
  };
  if (statement.isConfig) {
    declareVariable(context, pattern, statement.intent, configValue(context, pattern, initializer, type));
  } else if (statement.locale != nullptr) {
    ir::Variable* holder = context.program.makeVariable(std::string(pattern.name), nullptr, pattern.span);
    context.build().declare(holder);
    bool isBoxed = false;
    emitOn(context, *statement.locale, [&] {
      const Value value = wrappedForLocale(context, initialize(type), type);
      const ir::Expr* initial = value.is(ValueKind::None) ? defaultValue(context, type, pattern.name)
                                                          : initialValue(context, value, type, pattern.name);
      // A variable's locale is that of its address, and only arrays and objects are in a locale's heap
      // already.
      const Type* own = initial->type;
      isBoxed = !own->is(TypeKind::Array) && !own->is(TypeKind::Class) && !ir::holds(own, TypeKind::Domain);
      if (isBoxed)
        initial = initialValue(context, callCore(context, "_boxed", {temporary(context, initial)}), {});
      holder->type = initial->type;
      context.build().assign(context.build().use(holder), initial);
    });
    const ir::Expr* made = context.build().snapshot(context.build().use(holder));
    if (isBoxed) return nameContent(context, pattern, statement.intent, made);
    declareVariable(context, pattern, statement.intent, made);
  } else if (initializer == nullptr && !pattern.elements.empty()) {
    declareCopies(context, pattern, statement.intent,
                  temporary(context, defaultValue(context, requireType(context, type))), {});
  } else {
    declareCopies(context, pattern, statement.intent, initialize(type), type);
  }
  if (!mayReferToTemporary(context, pattern)) releaseTemporaries(context, pending);
}

/// A variable of the program, which the first call to get here initializes.
void declareStatic(Context& context, const ast::Pattern& pattern, Intent intent, const ast::Expr* initializer,
                   const Value& type) {
  tree::Builder& build = context.build();
  const SaveAndRestore inHeap(context.frame->inlineArrayBytes, int64_t{0});
  const SaveAndRestore noHandler(context.frame->handler, Handler());
  tree::Builder start(context.resolved, &context.agenda.libraryStart);
  const ir::Expr* lock = start.local(context.types.atomic(context.types.boolean()));
  const ir::Expr* isReady = start.local(context.types.boolean(), start.boolean(false));
  const ir::Expr* variable = nullptr;
  whileLocked(context, lock, [&] {
    emitIf(context, build.unary(Op::Not, isReady), [&] {
      const ir::Expr* value = initializer != nullptr
                                  ? initialValue(context, analyzeRead(context, *initializer), type)
                                  : defaultValue(context, requireType(context, type));
      variable = start.local(value->type, start.zero(value->type));
      moveInto(context, variable, value);
      build.assign(isReady, build.boolean(true));
    });
  });
  const auto resolve = [=, &context] { emitIf(context, isReady, [&] { release(context, variable); }); };
  context.agenda.libraryEnd.push_back({&start.append(tree::Cleanup{}), resolve, SIZE_MAX});
  name(context, context.frame->scope, pattern, intent,
       Value::data(variable, intent != Intent::Const && intent != Intent::ConstRef));
}

void declareExtern(Context& context, const ast::Variables& statement, const ast::Pattern& pattern,
                   const Value& type) {
  const std::string symbol = statement.externName.empty() ? std::string(pattern.name) : statement.externName;
  const std::optional<Value> constant = statement.intent != Intent::Var
                                            ? constantOfC(context, symbol, requireType(context, type).type)
                                            : std::nullopt;
  if (constant) {
    name(context, context.frame->scope, pattern, statement.intent, *constant);
    return;
  }
  const ir::Expr* value = context.build().fold({.op = Op::ExternValue,
                                                .type = requireType(context, type).type,
                                                .span = pattern.span,
                                                .text = context.program.keep(symbol)});
  name(context, context.frame->scope, pattern, statement.intent,
       Value::data(value, statement.intent == Intent::Var));
}

/// In Chapel, the array that `makeArrayFromPtr` returns becomes the variable. Here it is a view, which a
/// variable would copy.
Intent intentOf(const ast::Variables& statement, const ast::Declarator& source) {
  const auto* call = source.initializer != nullptr ? source.initializer->as<ast::Call>() : nullptr;
  if (call == nullptr || source.type != nullptr) return statement.intent;
  const auto* member = call->callee->as<ast::Member>();
  if (member != nullptr ? member->name != "makeArrayFromPtr"
                        : !ast::isNamed(*call->callee, "makeArrayFromPtr"))
    return statement.intent;
  return statement.intent == Intent::Var     ? Intent::Ref
         : statement.intent == Intent::Const ? Intent::ConstRef
                                             : statement.intent;
}

void declareOne(Context& context, const ast::Variables& statement, size_t index) {
  Frame& frame = *context.frame;
  const ast::Pattern& pattern = statement.declarators[index].pattern;
  const ast::Declarator& source = declaratorFor(statement, index);
  const Intent intent = intentOf(statement, source);
  const SaveAndRestore launches(
      frame.inlineArrayBytes,
      statement.locale != nullptr || frame.attributes != nullptr ? 0 : frame.inlineArrayBytes);
  Value type = source.type != nullptr ? analyzeType(context, *source.type) : Value();
  const bool staysOpen = source.initializer != nullptr && type.is(ValueKind::Pattern) &&
                         type.pattern->kind == Pattern::Kind::Aggregate && type.pattern->arguments.empty() &&
                         !type.pattern->management &&
                         !hasAttribute(*type.pattern->aggregate->declaration, "converts");
  if (!staysOpen) type = settleStorage(context, withDefaults(context, type), frame.inlineArrayBytes);
  const ast::Expr* chosen = statement.isConfig ? setting(context, pattern.name) : nullptr;
  const ast::Expr* initializer = chosen != nullptr ? chosen : source.initializer;
  if (statement.isForwarding)
    fail(context, code::kMisplaced, pattern.span, "only a field can be 'forwarding'");
  if (statement.isConfig && frame.scope->frame != nullptr)
    fail(context, code::kMisplaced, pattern.span, "a config can only be declared at the level of a module");
  if (chosen != nullptr && type.is(ValueKind::None) && source.initializer != nullptr &&
      intent != Intent::Type)
    probe(context, [&] { type = Value::of(storedType(context, analyze(context, *source.initializer))); });
  if (statement.isExtern && initializer == nullptr) {
    if (intent != Intent::Type) return declareExtern(context, statement, pattern, type);
    name(context, frame.scope, pattern, intent, opaqueType(context, statement, pattern));
    return;
  }
  if (hasAttribute(statement, "functionStatic") && intent != Intent::Param && intent != Intent::Type)
    return declareStatic(context, pattern, intent, initializer, type);
  if (initializer == nullptr && !statement.isConfig && statement.locale == nullptr &&
      declaresPending(context, statement, pattern, type))
    return;
  if (intent == Intent::Var || intent == Intent::Const) {
    const bool shares = index > 0 && &declaratorFor(statement, index - 1) == &source &&
                        frame.scope->symbols.contains(statement.declarators[index - 1].pattern.name);
    return declareStored(
        context, statement, pattern, initializer, type,
        shares ? frame.scope->symbols.at(statement.declarators[index - 1].pattern.name) : nullptr);
  }
  if (initializer == nullptr && (intent != Intent::Param || !type.is(ValueKind::Type)))
    fail(context, code::kUninitialized, pattern.span, concat("'", pattern.name, "' needs a value"));
  if (refers(intent)) {
    bindNames(context, frame.scope, pattern, referenceTo(context, intent, *initializer, type));
    return showToDebugger(context, pattern);
  }
  bindNames(
      context, frame.scope, pattern,
      compileTimeValue(
          context, intent,
          initializer != nullptr ? analyze(context, *initializer) : defaultParam(context, type.type), type));
}

void markBroken(Context& context, const ast::Pattern& pattern) {
  for (const ast::Pattern& element : pattern.elements) markBroken(context, element);
  Scope* scope = context.frame->scope;
  if (pattern.elements.empty() && !isIgnored(pattern) && !scope->symbols.contains(pattern.name))
    define(context, scope, pattern.name, pattern.span, {})->state = Symbol::State::Broken;
}

}  // namespace

const ast::Declarator& declaratorFor(const ast::Variables& statement, size_t index) {
  const auto& declarators = statement.declarators;
  const auto found = std::find_if(
      declarators.begin() + static_cast<ptrdiff_t>(index), declarators.end(),
      [](const ast::Declarator& each) { return each.type != nullptr || each.initializer != nullptr; });
  return found != declarators.end() ? *found : declarators[index];
}

Value compileTimeValue(Context& context, Intent intent, const Value& value, const Value& type) {
  if (intent == Intent::Param) return requireParam(context, convertTo(context, value, type));
  if (!value.isType())
    fail(context, code::kInvalidType, value.span, concat("expected a type, but this is ", describe(value)));
  return value;
}

Value defaultParam(Context& context, const Type* type) {
  if (isParamRecord(context, type))
    return cast(context, Value::param(context.build().constant(0)), Value::of(type));
  if (type->isAggregate() && type != context.types.tuple({}))
    fail(context, code::kNotParam, {}, concat("a param cannot have the type '", type, "'"));
  return Value::param(type->is(TypeKind::String) ? context.build().string({}) : context.build().zero(type));
}

void analyzeVariables(Context& context, const ast::Variables& statement) {
  for (size_t i = 0; i < statement.declarators.size(); ++i) {
    if (attempt(context, [&] { declareOne(context, statement, i); })) continue;
    for (; i < statement.declarators.size(); ++i) markBroken(context, statement.declarators[i].pattern);
    throw Abandon();
  }
}

Symbol* declareVariable(Context& context, const ast::Pattern& pattern, Intent intent, const ir::Expr* value) {
  Frame& frame = *context.frame;
  const SaveAndRestore at(frame.build.span, pattern.span.valid() ? pattern.span : frame.build.span);
  const Type* type = value->type;
  const bool isSmall = !type->isAggregate() || type->is(TypeKind::Range) || type->is(TypeKind::Domain);
  // A new array is already in a variable that has this name.
  const bool isAdopted =
      type->is(TypeKind::Array) && value->op == Op::Variable && value->variable->name == pattern.name &&
      value->variable->span.begin >= frame.statement.begin &&
      value->variable->span.file == frame.statement.file && value->variable->span.end <= frame.statement.end;
  const ir::Expr* place = value;
  if (ir::holds(type, TypeKind::Atomic) && frame.position == nullptr) {
    place = placeInHeap(context, pattern, value);
  } else if (!isAdopted &&
             !(intent == Intent::Const && isSmall && ir::isLiteral(value) && !type->is(TypeKind::Class))) {
    place = frame.build.local(type, value);
    place->variable->name = pattern.name;
    place->variable->isConstant = intent == Intent::Const && isPlain(context, type);
  }
  if (place->op == Op::Variable) releaseLater(context, place);
  if (intent == Intent::Var) noteNewDomains(context, place);
  if (isIgnored(pattern)) return nullptr;
  Symbol* symbol = name(context, frame.scope, pattern, intent, Value::data(place, intent == Intent::Var));
  if (place->op == Op::Variable) symbol->block = frame.build.block;
  showToDebugger(context, pattern);
  return symbol;
}

void bindNames(Context& context, Scope* scope, const ast::Pattern& pattern, const Value& value) {
  if (isIgnored(pattern)) return;
  if (pattern.elements.empty()) {
    Value stable = stabilize(context, value.is(ValueKind::Sequence) ? asData(context, value) : value);
    if (stable.is(ValueKind::Data) && stable.expr != value.expr && stable.expr->op == Op::Variable) {
      stable.expr->variable->name = pattern.name;
      stable.expr->variable->span = pattern.span;
    }
    name(context, scope, pattern, value.isMutable ? Intent::Ref : Intent::Const, stable);
    return;
  }
  const Values parts =
      partsFor(context, pattern, value.is(TypeKind::Array) ? Value::pack(elementsOf(context, value)) : value);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].is(ValueKind::Data) && parts[i].expr->op == Op::Variable &&
        parts[i].expr->variable->name.empty())
      parts[i].expr->variable->name = pattern.elements[i].name;
    bindNames(context, scope, pattern.elements[i], parts[i]);
  }
}

}  // namespace toyc::sema
