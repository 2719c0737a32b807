// Variables that are declared with no value, and take it from their first assignment.

#include "ir/walk.h"
#include "sema/lookahead/split_initialization.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/lookahead.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

/// The release of a variable that has no value yet. It is not in any block.
void prepareRelease(Context& context, Symbol& symbol, tree::Cleanup cleanup) {
  cleanup.startsActive = false;
  symbol.release = context.resolved.make(context.span(), std::move(cleanup));
}

void addRelease(Context& context, Symbol& symbol) {
  Frame& frame = *context.frame;
  frame.build.block->push_back(symbol.release);
  const auto resolve = [&context, variable = symbol.pendingVariable] {
    if (variable->type != nullptr) release(context, context.build().use(variable));
  };
  frame.cleanups.push_back({&symbol.release->data, resolve, frame.exits});
}

/// Whether nobody can tell a default that is then assigned from a first value.
bool hasHarmlessDefault(Context& context, Intent intent, const Value& type) {
  if (!type.is(ValueKind::Type)) return false;
  const Type* own = type.type;
  if (own->is(TypeKind::Domain) || isSynchronizing(context, own) || isIrregular(context, own))
    return intent == Intent::Var;
  if (intent != Intent::Var) return false;
  if (own->is(TypeKind::Array))
    return (!type.items.empty() && type.items[0].isMutable) ||
           hasHarmlessDefault(context, intent, Value::of(own->element)) || isPlain(context, own->element) ||
           own->element->is(TypeKind::Array);
  return hasZeroDefault(context, own) &&
         (isPlain(context, own) || own->is(TypeKind::String) || own->is(TypeKind::Class));
}

/// The variable of the current proc or module that this expression is the name of, or null.
Symbol* variableNamed(Context& context, const ast::Expr& expr) {
  const auto* identifier = expr.as<ast::Identifier>();
  for (Scope* scope = context.frame->scope; identifier != nullptr && scope != nullptr;
       scope = scope->hasReceiver ? nullptr : scope->parent) {
    if (const auto found = scope->symbols.find(identifier->name); found != scope->symbols.end())
      return found->second;
  }
  return nullptr;
}

/// The type of a formal, or of its default. One that names an earlier formal is left to the proc, and is
/// None.
Value declaredTypeOf(Context& context, const FormalOf& each) {
  const SaveAndRestore inside(context.frame->scope, each.proc->scope);
  Value type;
  compiles(context, [&] {
    if (each.formal->type != nullptr) {
      type = withDefaults(context, analyzeType(context, *each.formal->type));
    } else if (each.formal->defaultValue != nullptr) {
      type = Value::of(storedType(context, analyze(context, *each.formal->defaultValue)));
    }
  });
  return type;
}

void markInitialized(Context& context, Symbol& symbol) {
  symbol.value = Value::data(context.build().use(symbol.pendingVariable), symbol.intent == Intent::Var);
  symbol.value.owner = &symbol;
  symbol.state = Symbol::State::Ready;
  context.build().append(tree::Toggle{&symbol.release->data, true});
  if (symbol.value.is(TypeKind::Record) && !isPlain(context, symbol.value.type) &&
      !context.sources.isLibrary(symbol.span) && !symbol.isFormal)
    context.frame->initialized.push_back(&symbol);
}

bool isNamedTwice(Context& context, const Symbol& variable, const ast::Call& call) {
  return context.names.bindingOf(variable)->mentionsIn(call.span).size() > 1;
}

/// Whether a program could tell if the proc were given the `out` argument itself, which `isFresh` if the call
/// is to initialize it.
bool needsOwnVariable(Context& context, const FormalOf& each, const Value& target, bool isFresh) {
  const Value own = declaredTypeOf(context, each);
  if (target.is(TypeKind::Array)) {
    const bool namesNoElement =
        own.is(ValueKind::Pattern) && !own.items.empty() && own.items[1].is(ValueKind::None);
    return each.formal->type == nullptr || namesNoElement ||
           (own.isType() && holdsRecords(context, target.type));
  }
  if (isSharedByTasks(context, target.type)) return false;
  const auto isWrittenBack = [](const ast::Formal& formal) {
    return formal.intent == Intent::Out || formal.intent == Intent::InOut;
  };
  const bool showsOrder = (target.is(TypeKind::Record) && !isPlain(context, target.type)) ||
                          isUnionField(context, target.expr) ||
                          std::ranges::count_if(each.proc->declaration->formals, isWrittenBack) > 1;
  return each.formal->type == nullptr ||
         (own.is(ValueKind::Type) && (own.type != target.type || (!isFresh && showsOrder)));
}

void store(Context& context, Symbol& symbol, const ir::Expr* initial) {
  symbol.pendingVariable->type = initial->type;
  markInitialized(context, symbol);
  moveInto(context, symbol.value.expr, initial);
}

void initialize(Context& context, Symbol& symbol, const Value& value) {
  const Type* earlier = symbol.pendingVariable->type;
  const bool isInferred = !symbol.declared->is(ValueKind::Type);
  const Value data = value.is(TypeKind::Class) && !(earlier != nullptr && earlier->is(TypeKind::Array))
                         ? convertTo(context, value, *symbol.declared)
                         : value;
  const ir::Expr* initial =
      initialValue(context, data,
                   isInferred && earlier != nullptr && earlier->is(TypeKind::Array) ? Value::of(earlier)
                                                                                    : *symbol.declared);
  if (earlier != nullptr && initial->type != earlier) {
    fail(context, code::kTypeMismatch, value.span,
         concat("this gives '", symbol.name, "' the type '", initial->type,
                "', but another branch gives it '", earlier, "'"),
         "declare its type");
  }
  store(context, symbol, initial);
  symbol.value.lender = data.lender;
  checkLifetime(context, data, &symbol.value);
}

/// A `ref` holds the address of its target.
void refer(Context& context, Symbol& symbol, const Value& target) {
  tree::Builder& build = context.build();
  if (symbol.intent == Intent::Ref) requireMutable(context, target, "named by a 'ref'");
  ir::Variable* pointer = symbol.pendingVariable;
  const bool endsFirst = target.owner == nullptr ? ir::rootVariable(target.expr) != nullptr
                                                 : target.owner->block != nullptr &&
                                                       target.owner->scope->serial > symbol.scope->serial;
  if (!target.expr->isPlace() || target.isTemporary || endsFirst)
    fail(context, code::kDanglingBorrow, target.span,
         concat("this ends before the 'ref' '", symbol.name, "' does"));
  if (pointer->type != nullptr && pointer->type->element != target.type)
    fail(context, code::kTypeMismatch, target.span,
         concat("'", symbol.name, "' refers to '", pointer->type->element, "', but this is ",
                describe(target)));
  pointer->type = context.types.pointer(target.type, true);
  if (target.owner != nullptr) target.owner->isAliased = target.owner->mayBeNil = true;
  build.assign(build.use(pointer), build.addressOf(target.expr));
  symbol.value = Value::data(build.dereference(build.use(pointer)), symbol.intent == Intent::Ref);
  symbol.value.owner = &symbol;
}

}  // namespace

bool declaresPending(Context& context, const ast::Variables& statement, const ast::Pattern& pattern,
                     const Value& type) {
  Frame& frame = *context.frame;
  if (frame.scope->statements == nullptr || pattern.name.empty() ||
      hasHarmlessDefault(context, statement.intent, type))
    return false;
  const Binding& binding = *context.names.bindings(pattern.span).declaredAt(pattern.span);
  Lookahead lookahead(context);
  const std::optional<uint32_t> first = findInitialization(
      binding, from(*frame.scope->statements, statement.span.end), lookahead,
      statement.intent != Intent::Var || !type.is(ValueKind::Type) || type.type->is(TypeKind::Class)
          ? Splitting::NeedsValue
          : Splitting::HasDefault);
  if (!first || binding.isMentionedIn({0, pattern.span.end, statement.span.end})) return false;
  // A proc may run before the assignment.
  if (statement.intent == Intent::Var && type.is(ValueKind::Type) && binding.isUsedByProc &&
      compiles(context, [&] { defaultValue(context, type); }))
    return false;
  const bool isReference = refers(statement.intent);
  const Type* known =
      isReference && type.type != nullptr ? context.types.pointer(type.type, true) : type.type;
  Symbol* symbol = define(context, frame.scope, pattern.name, pattern.span, {});
  symbol->intent = statement.intent;
  symbol->declared = std::make_unique<Value>(type);
  symbol->state = Symbol::State::Pending;
  frame.tracked.push_back(symbol);
  if (statement.intent == Intent::Param || statement.intent == Intent::Type) return true;
  symbol->pendingVariable = context.program.makeVariable(std::string(pattern.name), known, pattern.span);
  frame.build.declare(symbol->pendingVariable);
  if (isReference) return true;
  symbol->block = frame.build.block;
  prepareRelease(context, *symbol, {.variable = symbol->pendingVariable});
  frame.scope->splitVariables.emplace(*first, symbol);
  return true;
}

void releaseOnceInitialized(Context& context, const ast::Stmt& statement) {
  auto& waiting = context.frame->scope->splitVariables;
  for (; !waiting.empty() && waiting.begin()->first < statement.span.end; waiting.erase(waiting.begin()))
    addRelease(context, *waiting.begin()->second);
}

bool initializesVariable(Context& context, const ast::Assign& statement) {
  Symbol* symbol = statement.op == "=" ? variableNamed(context, *statement.target) : nullptr;
  if (symbol != nullptr && symbol->state == Symbol::State::Moved) symbol->state = Symbol::State::Ready;
  if (symbol == nullptr || symbol->state != Symbol::State::Pending) return false;
  // The value may call a proc that uses the variable, which is still pending then.
  Value value;
  const bool hasValue = attempt(context, [&] {
    value = refers(symbol->intent) ? analyzePlace(context, *statement.value)
                                   : analyzeRead(context, *statement.value);
  });
  symbol->state = Symbol::State::Broken;
  if (!hasValue) throw Abandon();
  if (symbol->pendingVariable == nullptr) {
    const Value earlier = symbol->value;
    symbol->value = compileTimeValue(context, symbol->intent, value, *symbol->declared);
    const bool hasSameBounds = std::ranges::equal(
        earlier.items, symbol->value.items,
        [](const Value& a, const Value& b) { return a.expr == nullptr || ir::equal(a.expr, b.expr); });
    if (!earlier.is(ValueKind::None) && (!isSame(earlier, symbol->value) || !hasSameBounds))
      fail(context, code::kNotParam, statement.span,
           concat("'", symbol->name,
                  "' must be known at compile time, but the branches give it different values"));
  } else if (refers(symbol->intent)) {
    refer(context, *symbol, asData(context, value));
  } else {
    initialize(context, *symbol, value);
  }
  symbol->state = Symbol::State::Ready;
  return true;
}

std::optional<Value> convertingOut(Context& context, const Value& callee, const ast::Call& call,
                                   size_t index) {
  const ast::Expr& argument = *call.arguments[index].value;
  const std::vector<FormalOf> formals = formalsFor(context, callee, call.arguments, index);
  const auto canBeOpen = [&](const FormalOf& each) {
    const ast::Formal& formal = *each.formal;
    return formal.intent == Intent::Out && !formal.isVariadic && formal.defaultValue == nullptr &&
           formal.pattern.elements.empty() && !each.proc->scope->module->isLibrary &&
           isCalledDirectly(context, *each.proc->declaration);
  };
  if (formals.empty() || !std::ranges::all_of(formals, canBeOpen)) return std::nullopt;
  Symbol* pending = variableNamed(context, argument);
  if (pending != nullptr && pending->state != Symbol::State::Pending) pending = nullptr;
  if (pending != nullptr && (pending->block == nullptr || !pending->declared->is(ValueKind::Type)))
    return std::nullopt;
  const SaveAndRestore written(context.frame->written, argument.span);
  Value target =
      pending != nullptr ? standIn(context, pending->declared->type) : analyzePlace(context, argument);
  const auto needsOwn = [&](const FormalOf& each) {
    return needsOwnVariable(context, each, target,
                            pending != nullptr && !isNamedTwice(context, *pending, call));
  };
  if (!target.is(ValueKind::Data) || std::ranges::none_of(formals, needsOwn))
    return pending != nullptr ? std::nullopt : std::optional(target);

  requireMutable(context, target, "passed as 'out'");
  Symbol& own = context.arena.symbols.emplace_back(Symbol{.span = argument.span,
                                                          .scope = context.frame->scope,
                                                          .state = Symbol::State::Pending,
                                                          .declared = std::make_unique<Value>()});
  own.pendingVariable = context.program.makeVariable({}, nullptr, argument.span);
  context.build().declare(own.pendingVariable);
  prepareRelease(context, own, {});
  Value open{.kind = ValueKind::NoInit,
             .span = argument.span,
             .items = {pending != nullptr ? Value() : stabilize(context, target)}};
  if (pending != nullptr) open.items[0].owner = pending;
  open.owner = &own;
  return open;
}

void receiveOpenArgument(Context& context, const Value& argument) {
  markInitialized(context, *argument.owner);
  if (argument.items.empty()) return;
  Value value = temporary(context, argument.owner->value.expr);
  value.span = argument.span;
  const Value& target = argument.items[0];
  if (target.is(ValueKind::Data)) return assignWith(context, "=", target, value);
  if (target.owner->state == Symbol::State::Pending) return initialize(context, *target.owner, value);
  assign(context, target.owner->value, value);
}

std::optional<Value> initializeAsOut(Context& context, const Value& callee, const ast::Call& call,
                                     size_t index) {
  Symbol* symbol = variableNamed(context, *call.arguments[index].value);
  if (symbol == nullptr || symbol->state != Symbol::State::Pending || symbol->block == nullptr)
    return std::nullopt;
  Value type = *symbol->declared;
  // The proc can initialize it in place if it is called directly, and would choose the same type.
  bool isInPlace =
      !type.is(ValueKind::Type) || (!type.type->is(TypeKind::Array) && !isNamedTwice(context, *symbol, call));
  for (const auto& [proc, formal] : formalsFor(context, callee, call.arguments, index)) {
    if (formal->intent != Intent::Out) return std::nullopt;
    const Value own = declaredTypeOf(context, {proc, formal});
    if (!type.is(ValueKind::Type) && own.is(ValueKind::Type) && !own.type->isHeapArray()) type = own;
    isInPlace &= own.type == type.type && formal->defaultValue == nullptr && !formal->isVariadic &&
                 isCalledDirectly(context, *proc->declaration);
  }
  if (isInPlace || !type.is(ValueKind::Type)) {
    Value open{.kind = ValueKind::NoInit, .span = call.arguments[index].value->span};
    open.owner = symbol;
    return open;
  }
  // The proc assigns what it is given, so that must hold a value.
  store(context, *symbol,
        type.type->is(TypeKind::Class) ? context.build().zero(type.type) : defaultValue(context, type));
  Value place = symbol->value;
  place.isMutable = true;
  place.span = call.arguments[index].value->span;
  return place;
}

void declareOpenFormal(Context& context, const ast::Formal& formal, ir::Variable* parameter) {
  Frame& frame = *context.frame;
  Symbol& symbol = *frame.scope->symbols.at(formal.pattern.name);
  symbol.value = {};
  symbol.intent = Intent::Var;
  symbol.declared = std::make_unique<Value>(
      formal.type != nullptr ? withDefaults(context, analyzeType(context, *formal.type)) : Value());
  symbol.pendingVariable = parameter;
  parameter->type = symbol.declared->type;
  symbol.block = frame.build.block;
  symbol.state = Symbol::State::Pending;
  frame.tracked.push_back(&symbol);
  prepareRelease(context, symbol, {.when = tree::When::OnError});
  addRelease(context, symbol);
  Lookahead lookahead(context);
  if (!findInitialization(*context.names.bindingOf(symbol), *frame.scope->statements, lookahead,
                          Splitting::OutFormal)) {
    if (!symbol.declared->is(ValueKind::Type))
      fail(context, code::kUninitialized, formal.span,
           concat("'", symbol.name, "' needs a type, or a value on every path"));
    store(context, symbol, defaultValue(context, *symbol.declared));
  }
}

const ir::Expr* passOpenArgument(Context& context, const Value& argument, const ir::Variable& parameter) {
  const Symbol& symbol = *argument.owner;
  const Type* type = parameter.type;
  const Type* earlier = symbol.pendingVariable->type;
  if (type == nullptr && context.diagnostics.hasErrors()) throw Abandon();
  if (type == nullptr || (earlier != nullptr && earlier != type) ||
      (symbol.declared->isType() && match(context, *symbol.declared, type) != type))
    fail(context, code::kTypeMismatch, argument.span,
         concat("this call cannot give '", symbol.name, "' its type"), "declare its type");
  symbol.pendingVariable->type = type;
  return context.build().use(symbol.pendingVariable);
}

}  // namespace toyc::sema
