// Makes a function of a proc, for one choice of its generic formals.

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

constexpr int64_t kMaxBytesByValue = 64;
constexpr size_t kMaxElementsByValue = 8;
constexpr size_t kMaxNestedInstantiations = 512;
constexpr size_t kMaxInstantiations = 20000;

/// A proc that indexes a tuple by a variable would have to keep its own copy in memory.
bool holdsLongTuple(const Type* type) {
  if (type->is(TypeKind::Tuple) && type->element != nullptr && type->fields.size() > kMaxElementsByValue)
    return true;
  return std::ranges::any_of(type->fields, [](const ir::Field& field) { return holdsLongTuple(field.type); });
}

bool passesByReference(Context& context, Intent intent, const Type* type, bool keepsAddress) {
  if (copies(intent)) return false;
  if (intent != Intent::Default && intent != Intent::Const) return true;
  if (type->is(TypeKind::Class)) return false;
  // A domain's address is its identity. The library declares no array that must follow a formal.
  if (type->is(TypeKind::Domain) && !context.frame->function->isLibrary) return true;
  return !isPlain(context, type) || ir::holds(type, TypeKind::Atomic) || ir::holds(type, TypeKind::Array) ||
         (type->isAggregate() &&
          (keepsAddress || ir::layoutOf(type).size > kMaxBytesByValue || holdsLongTuple(type)));
}

std::string attributeText(Context& context, const ast::ProcDecl& declaration, Name name) {
  for (const ast::Attribute& attribute : declaration.attributes) {
    if (attribute.name != name || attribute.arguments.empty()) continue;
    const Value text = requireParam(context, analyze(context, *attribute.arguments[0].value));
    if (!text.is(TypeKind::String))
      fail(context, code::kTypeMismatch, attribute.span,
           concat("expected a string, but this is ", describe(text)));
    return std::string(text.expr->text);
  }
  return {};
}

void declareExtern(Context& context, Instance& instance) {
  const ast::ProcDecl& declaration = *instance.proc->declaration;
  ir::Function& function = *instance.function;
  function.isExtern = true;
  std::string symbol = attributeText(context, declaration, "extern.name");
  if (symbol.empty()) symbol = declaration.externName.empty() ? declaration.name : declaration.externName;
  const bool isGpuOnly = hasAttribute(declaration, "gpu.only");
  function.cpuSymbol = isGpuOnly ? "" : symbol;
  function.gpuSymbol = isGpuOnly ? symbol : attributeText(context, declaration, "gpu.symbol");
  function.cpuOnlyReason = attributeText(context, declaration, "cpuOnly");
  function.isPure = hasAttribute(declaration, "pure");
  instance.neverReturns = symbol == "toy_exit";
  for (const Slot& slot : instance.slots) {
    if (!slot.isPassed()) continue;
    const Type* type = slot.value.type;
    const bool isArray = type->is(TypeKind::Array);
    if (type->is(TypeKind::String) && !function.isLibrary) {
      fail(context, code::kTypeMismatch, slot.formal->span, "a C function cannot take a 'string'",
           "declare 'c_ptrConst(c_char)' and pass 'text.c_str()'");
    }
    const bool isReference = !isArray && (takesPlace(slot.intent) || refers(slot.intent));
    addParameter(context, isArray ? context.types.pointer(type->element, false) : type, isReference)
        ->variable->isConstant = slot.intent == Intent::ConstRef;
  }
}

/// Finds the result type without the body, where the declaration allows.
void declareResult(Context& context, Instance& instance) {
  const ast::ProcDecl& declaration = *instance.proc->declaration;
  if (declaration.returnIntent == Intent::Param || declaration.returnIntent == Intent::Type) return;
  if (declaration.returnType == nullptr) {
    instance.knowsResult = !instance.proc->summary().returnsValue;
    return;
  }
  if (refers(declaration.returnIntent) && !declaration.isExtern) return;
  Value declared;
  probe(context, [&] {
    const SaveAndRestore inside(
        context.frame->scope, bindFormals(context, *instance.proc, instance.slots, valuesOf(instance.slots)));
    declared = analyzeType(context, *declaration.returnType);
    const bool staysOpen = declared.is(ValueKind::Pattern) &&
                           declared.pattern->kind == Pattern::Kind::Range &&
                           declared.pattern->arguments.empty();
    if (!staysOpen) declared = settleStorage(context, withDefaults(context, declared), kInlineArrayBytes);
  });
  if (declaration.isExtern) declared = requireType(context, declared);
  if (!declared.is(ValueKind::Type)) return;
  instance.knowsResult = true;
  instance.function->result = declared.type;
  if (declared.type->is(TypeKind::Void)) return;
  instance.result = standIn(context, declared.type);
  if (!refers(declaration.returnIntent)) return;
  // C returns the address.
  instance.returnsPlace = true;
  instance.result.isMutable = declaration.returnIntent == Intent::Ref;
  instance.function->result = context.types.pointer(declared.type, true);
}

/// The expression in the brackets of an array formal's type, unless that is a query; else null.
const ast::Expr* declaredDomain(const Slot& slot) {
  const auto* array = slot.formal != nullptr && slot.formal->type != nullptr
                          ? slot.formal->type->as<ast::LoopExpr>()
                          : nullptr;
  const ast::Expr* domain =
      array != nullptr && slot.isPassed() && slot.value.is(TypeKind::Array) ? array->header.iterand : nullptr;
  return domain != nullptr && !ast::holds(*domain, ast::ExprKind::Query) ? domain : nullptr;
}

/// An `in` array that takes its default, and its domain from that.
bool isDefaultArray(const Slot& slot) {
  return !slot.argument && copies(slot.intent) && slot.value.is(TypeKind::Array) &&
         declaredDomain(slot) == nullptr;
}

/// An `in` formal that names a domain is a variable over it, which takes the argument's elements.
Value overDeclaredDomain(Context& context, const Slot& slot, const Value& parameter) {
  const SaveAndRestore at(context.build().span, slot.formal->span);
  const Value domain = makeDomain(context, {analyzeRead(context, *declaredDomain(slot))});
  const Value type =
      settleStorage(context, arrayType(context, domain, typeWithBounds(context, parameter.expr).items[1]),
                    parameter.type->isFixedArray() ? kLoopArrayBytes : 0);
  if (type.type == parameter.type && type.type->isFixedArray()) return parameter;
  Value taken = parameter;
  taken.isTemporary = !isPlain(context, parameter.type);
  const ir::Expr* own = context.build().local(type.type, initialValue(context, taken, type));
  releaseLater(context, own);
  return Value::data(own, parameter.isMutable);
}

/// Each array among the names of a tuple formal is a variable of the proc's own.
Value withOwnArrays(Context& context, const ast::Pattern& names, const Value& value) {
  if (value.is(TypeKind::Array) && names.elements.empty() && names.name != "_") {
    const Value own = Value::data(
        context.build().local(storedType(context, value), initialValue(context, value, {})), true);
    releaseLater(context, own.expr);
    return own;
  }
  if (names.elements.empty() || value.is(TypeKind::Array) ||
      (value.is(ValueKind::Data) && !isReferring(value.type) && !ir::holds(value.type, TypeKind::Array)))
    return value;
  Values items = elementsOf(
      context, value.is(ValueKind::Data) && isReferring(value.type) ? referents(context, value) : value);
  for (size_t i = 0; i < std::min(items.size(), names.elements.size()); ++i)
    items[i] = withOwnArrays(context, names.elements[i], items[i]);
  return Value::pack(std::move(items));
}

Value enterFormal(Context& context, const Slot& slot, const Value& parameter, bool keepsAddress) {
  if (parameter.is(TypeKind::Tuple) && !slot.formal->pattern.elements.empty()) {
    if (Value own = withOwnArrays(context, slot.formal->pattern, parameter); own.is(ValueKind::Pack))
      return own;
  }
  if (copies(slot.intent) && declaredDomain(slot) != nullptr)
    return overDeclaredDomain(context, slot, parameter);
  if (slot.keepsAddress && parameter.is(TypeKind::Tuple)) {
    // Each element is passed as it would be alone.
    Values items = elementsOf(context, parameter);
    for (Value& item : items) item = isCopiedByDefault(context, item.type) ? readOnce(context, item) : item;
    return Value::pack(std::move(items));
  }
  if ((slot.intent != Intent::Out && slot.intent != Intent::InOut) || slot.isCopiedByCaller) return parameter;
  const bool hasInitial = slot.intent == Intent::Out && slot.formal->defaultValue != nullptr;
  Value own =
      ownVariableFor(context, parameter, slot.intent,
                     hasInitial ? analyzeRead(context, *slot.formal->defaultValue) : Value(), keepsAddress);
  if (own.expr != parameter.expr)
    own.expr->variable->name = std::exchange(parameter.expr->variable->name, {});
  return own;
}

/// The caller computes a default, so an array made there cannot follow the proc's own copy of a domain.
void checkDefaultArray(Context& context, const Slot& slot) {
  if (!isDefaultArray(slot)) return;
  const Span span = slot.formal->defaultValue->span;
  for (const Mention& mention : context.names.bindings(span).mentionsIn(span)) {
    const auto formal = context.frame->scope->symbols.find(mention.name);
    if (formal == context.frame->scope->symbols.end() || !copies(formal->second->intent)) continue;
    if (const ir::Expr* domain = domainPlaceOf(context, formal->second->value))
      refuseIfAssigned(context, domain, span,
                       "a default array that is made from an 'in' formal, whose domain is assigned,",
                       "declare the array's domain in its type");
  }
}

/// An array formal that names a domain takes only arrays over the same indices.
void checkFormalDomain(Context& context, const Slot& slot, const Value& array) {
  if (!context.input.checks || declaredDomain(slot) == nullptr || copies(slot.intent)) return;
  const SaveAndRestore at(context.build().span, slot.formal->span);
  scoped(context, [&] {
    const Value wanted = makeDomain(context, {analyzeRead(context, *declaredDomain(slot))});
    context.build().check(haveSameIndices(context, wanted.expr, context.build().arrayDomain(array.expr)),
                          concat("halt reached - the array given for '", slot.formal->pattern.name,
                                 "' is over another domain than the formal declares"));
  });
}

void analyzeBody(Context& context, Instance& instance) {
  context.input.checkpoint();
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *instance.proc->declaration;
  if (declaration.body == nullptr)
    fail(context, code::kMisplaced, declaration.nameSpan, concat("'", declaration.name, "' has no body"),
         "give it one, or declare it 'extern'");
  const Summary& summary = instance.proc->summary();
  const bool mayLaunch = summary.hasGpuCode || declaration.name == "main";
  frame.isDataParallel = !instance.function->isLibrary && summary.hasParallelLoop;
  // A leaf of a kernel may need large arrays, but a recursive proc would fill the stack with them.
  const bool staysSmall =
      frame.isDataParallel || instance.function->isLibrary || instance.proc->isMethod() || summary.mayRecurse;
  frame.inlineArrayBytes = staysSmall ? kInlineArrayBytes : kLoopArrayBytes;
  if (mayLaunch) frame.inlineArrayBytes = 0;
  Values values = declareParameters(context, *instance.proc, instance.slots);
  std::vector<std::pair<const ast::Formal*, ir::Variable*>> open;
  for (const Slot& slot : instance.slots) {
    if (slot.value.is(ValueKind::NoInit))
      open.emplace_back(
          slot.formal,
          addParameter(context, context.types.voidType(), true, slot.formal->pattern.name)->variable);
  }
  if (declaration.throws) declareErrorParameter(context);
  const Values parameters = values;
  FormalScope formals(context, *instance.proc);
  frame.scope = formals.scope();
  const Composite* owner = instance.proc->isMethod() && values[0].is(ValueKind::Data)
                               ? compositeOf(context, values[0].type)
                               : nullptr;
  for (size_t i = 0; i < values.size(); ++i) {
    const Slot& slot = instance.slots[i];
    values[i].usage = slot.usage;
    if (slot.formal == nullptr && slot.intent == Intent::Ref)
      reportUndeclaredWrite(context, *instance.proc, slot.value.type);
    if (owner != nullptr && slot.isPassed() && copies(slot.intent))
      noteGivenTo(context, *owner, values[i].expr);
    if (slot.isPassed() && slot.formal != nullptr)
      values[i] = enterFormal(context, slot, values[i], refers(declaration.returnIntent));
    formals.bind(instance.slots, i, values[i]);
  }
  // Cleanups run backwards, and the arguments are assigned from the first to the last.
  for (size_t i = values.size(); i-- > 0;) {
    if (takesPlace(instance.slots[i].intent) && values[i].expr != parameters[i].expr)
      addCleanup(
          context,
          [&context, argument = parameters[i], own = values[i]] { assignFromOwn(context, argument, own); },
          {.when = tree::When::OnSuccess});
  }
  for (size_t i = 0; i < values.size(); ++i) checkFormalDomain(context, instance.slots[i], values[i]);
  frame.scope->statements = &declaration.body->statements;
  if (!instance.function->instantiation.empty()) frame.scope->instance = &instance;

  for (size_t i = 0; i < values.size(); ++i) {
    const Slot& slot = instance.slots[i];
    if (slot.keepsAddress) instance.aliased.insert(parameters[i].expr->variable);
    if (slot.exactClass != nullptr) instance.exactClasses[values[i].expr->variable] = slot.exactClass;
    const auto named = slot.formal != nullptr ? frame.scope->symbols.find(slot.formal->pattern.name)
                                              : frame.scope->symbols.end();
    if (named == frame.scope->symbols.end() || !slot.isPassed() || slot.formal->isVariadic) continue;
    named->second->isFormal = true;
    named->second->intent = slot.intent;
    if (!instance.function->isLibrary && !copies(slot.intent) && canBorrow(slot.value.type))
      named->second->value.lender = named->second;
    if (copies(slot.intent)) named->second->block = frame.build.block;
  }
  for (const Slot& slot : instance.slots) checkDefaultArray(context, slot);
  for (const auto& [formal, parameter] : open) declareOpenFormal(context, *formal, parameter);
  if (declaration.returnType != nullptr) frame.declaredResult = analyzeType(context, *declaration.returnType);
  if (instance.proc->isMethod() && (declaration.name == "init" || declaration.name == "init=")) {
    analyzeInitializer(context, *declaration.body, values[0]);
  } else {
    analyzeBlock(context, *declaration.body);
  }
  frame.build.span = {declaration.span.file, declaration.span.end - 1, declaration.span.end};
}

/// Runs `work` in the instance's own frame. An error in it fails the instance.
void within(Context& context, Instance& instance, ir::Emit work) {
  const bool isTrying = context.isTrying;
  inFrame(context, instance.function, &context.resolved.define(instance.function), instance.proc->scope, [&] {
    context.frame->instance = &instance;
    context.build().span = instance.function->span;
    context.isTrying = isTrying;
    context.silence = isTrying ? 1 : 0;
    if (!attempt(context, work)) instance.progress = Progress::Failed;
  });
}

void define(Context& context, Instance& instance) {
  const size_t errors = context.abandoned;
  instance.function->parameters.clear();
  context.resolved.define(instance.function).clear();
  within(context, instance, [&] {
    scoped(context, [&] { analyzeBody(context, instance); });
    if (context.abandoned != errors) throw Abandon();
    finishReturns(context);
    instance.progress = Progress::Done;
  });
}

std::string describeInstantiation(Context& context, const Candidate& candidate) {
  std::string text;
  for (const Slot& slot : candidate.slots) {
    if (slot.generality < 4 && slot.isPassed()) continue;
    if (slot.formal == nullptr && candidate.proc->owner != nullptr && candidate.proc->owner->generics.empty())
      continue;
    text += concat(text.empty() ? "" : ", ", slot.formal != nullptr ? slot.formal->pattern.name : "this",
                   slot.isPassed() ? ": " : " = ", spell(context, slot.value));
  }
  return text;
}

void checkDepth(Context& context, const Proc& proc) {
  size_t nesting = 0;
  for (const Instance* caller = context.frame->instance;
       caller != nullptr && proc.instances.size() > kMaxNestedInstantiations; caller = caller->caller)
    nesting += caller->proc == &proc ? 1 : 0;
  if (nesting < kMaxNestedInstantiations && proc.instances.size() <= kMaxInstantiations) return;
  fail(context, code::kCompileLimit, {},
       concat("'", proc.declaration->name, "' needs more than ",
              nesting < kMaxNestedInstantiations ? kMaxInstantiations : kMaxNestedInstantiations,
              " instantiations"),
       "a generic proc that calls itself needs a 'param' condition that ends the recursion");
}

/// Whether the current scope shows the procs that the instance took from the scope of its first call.
bool findsTheSame(Context& context, const Instance& instance) {
  return std::ranges::all_of(instance.foundAtCall,
                             [&](const auto& found) {
                               return procsForCall(context, context.frame->scope, found.first) ==
                                      found.second;
                             }) &&
         std::ranges::all_of(instance.seenAtCall, [&](const auto& seen) {
           return seesExtension(context, context.frame->scope, *seen.first) == seen.second;
         });
}

std::string instanceKey(Context& context, const Candidate& candidate) {
  const Proc& proc = *candidate.proc;
  std::string key;
  for (const Slot& slot : candidate.slots) appendKey(key, slot.value);
  if (proc.isMethod() && candidate.slots[0].intent == Intent::Ref) key += "ref";
  for (const Slot& slot : candidate.slots) {
    key += slot.keepsAddress || slot.isCopiedByCaller ? '&' : ',';
    if (isDefaultArray(slot)) key += '=';
    if (slot.exactClass != nullptr) key += slot.exactClass->name;
  }
  while (proc.instances.contains(key) && !findsTheSame(context, *proc.instances.at(key))) key += '\'';
  return key;
}

Instance& createInstance(Context& context, const Candidate& candidate) {
  Proc& proc = *candidate.proc;
  const ast::ProcDecl& declaration = *proc.declaration;
  Instance& instance = context.arena.instances.emplace_back(Instance{.proc = &proc,
                                                                     .slots = candidate.slots,
                                                                     .progress = Progress::Started,
                                                                     .caller = context.frame->instance,
                                                                     .callSpan = context.span(),
                                                                     .callScope = context.frame->scope});
  for (Slot& slot : instance.slots) {
    slot.usage = makeFormalUsage(context, proc, slot);
    slot.isReturned = false;
  }
  const Composite* owner = proc.isMethod() && candidate.slots[0].value.type != nullptr
                               ? compositeOf(context, candidate.slots[0].value.type)
                               : nullptr;
  const Name name = declaration.name.empty() ? "anonymous proc" : declaration.name;
  instance.function = context.program.makeFunction(
      owner != nullptr ? concat(owner->aggregate->declaration->name, ".", name) : std::string(name),
      context.types.voidType(), declaration.name.empty() ? declaration.span : declaration.nameSpan);
  instance.function->instantiation = describeInstantiation(context, candidate);
  instance.function->isInline = declaration.isInline;
  instance.function->isLibrary = context.sources.isLibrary(declaration.span);
  return instance;
}

}  // namespace

Instance* unfinishedInstance(Context& context, const Candidate& candidate) {
  const auto found = candidate.proc->instances.find(instanceKey(context, candidate));
  Instance* instance = found != candidate.proc->instances.end() ? found->second : nullptr;
  return instance != nullptr && instance->progress == Progress::Started && !instance->knowsResult ? instance
                                                                                                  : nullptr;
}

Instance& instantiate(Context& context, const Candidate& candidate) {
  Proc& proc = *candidate.proc;
  const ast::ProcDecl& declaration = *proc.declaration;
  const std::string key = instanceKey(context, candidate);
  Instance*& entry = proc.instances[key];
  if (entry == nullptr) {
    checkDepth(context, proc);
    Instance& instance = *(entry = &createInstance(context, candidate));

    // A proc may name module-level variables whose own initializers call it, so its body waits if it can.
    bool waits = false;
    within(context, instance, [&] {
      declareResult(context, instance);
      if (declaration.isExtern) return declareExtern(context, instance);
      waits = !context.isTrying && instance.result.is(ValueKind::Data) && proc.scope->frame == nullptr &&
              !instance.function->isLibrary && instance.function->instantiation.empty();
      if (!waits) return;
      declareParameters(context, proc, instance.slots);
      if (declaration.throws) declareErrorParameter(context);
    });
    if (waits) {
      context.agenda.postponed.emplace_back([&context, &instance] { define(context, instance); });
    } else if (instance.progress == Progress::Failed) {
      instance.knowsResult = false;
    } else if (!declaration.isExtern) {
      define(context, instance);
    }
    if (context.isTrying && instance.progress == Progress::Failed) {
      context.resolved.define(instance.function).clear();
      proc.instances.erase(key);
      throw Abandon();
    }
  }
  if (entry->progress == Progress::Failed &&
      (!entry->knowsResult || entry->function->isLibrary || declaration.body == nullptr))
    throw Abandon();
  if (!entry->knowsResult) {
    fail(context, code::kInvalidReturn, {},
         concat("'", declaration.name, "' calls itself before any 'return' shows what it returns"),
         "declare its return type");
  }
  return *entry;
}

Value declareParameter(Context& context, Intent intent, const Type* type, Name name, bool keepsAddress) {
  const ir::Expr* parameter =
      addParameter(context, type, passesByReference(context, intent, type, keepsAddress), name);
  if (copies(intent)) releaseLater(context, parameter);
  const bool isShared = isSharedByTasks(context, type);
  return Value::data(parameter,
                     intent == Intent::Default ? isShared : intent == Intent::In || takesPlace(intent));
}

Values declareParameters(Context& context, const Proc& proc, const std::vector<Slot>& slots) {
  Values values;
  for (const Slot& slot : slots) {
    const SaveAndRestore at(context.build().span,
                            slot.formal != nullptr ? slot.formal->pattern.span : context.span());
    const Name name = slot.formal != nullptr ? slot.formal->pattern.name : "this";
    values.push_back(slot.isPassed()
                         ? declareParameter(context, slot.intent, slot.value.type, name,
                                            slot.keepsAddress || refers(proc.declaration->returnIntent))
                         : slot.value);
    if (slot.intent != Intent::Type) continue;
    forEachDomain(values.back(),
                  [&](Value& domain) { domain = Value::data(addParameter(context, domain.type, true)); });
  }
  return values;
}

void declareErrorParameter(Context& context) {
  context.frame->handler = {.slot = addParameter(context, errorType(context), true)};
}

std::optional<Call> declaredCall(Context& context, const Proc& proc) {
  Call call{.name = proc.declaration->name, .mayPromote = false};
  const SaveAndRestore inside(context.frame->scope, proc.scope);
  for (const ast::Formal& formal : proc.declaration->formals) {
    if (formal.type == nullptr || formal.isVariadic || formal.intent == Intent::Type ||
        formal.intent == Intent::Param)
      return std::nullopt;
    Value type;
    probe(context, [&] {
      type = analyzeType(context, *formal.type);
      const bool isBareClass = isClassPattern(type) && type.pattern->aggregate != nullptr &&
                               type.pattern->aggregate->generics.empty();
      type = isBareClass ? typeArgument(context, type) : withDefaults(context, type);
    });
    if (!type.is(ValueKind::Type)) return std::nullopt;
    call.arguments.push_back({{}, standIn(context, type.type)});
  }
  return call;
}

void checkUncalled(Context& context, Proc& proc) {
  const ast::ProcDecl& declaration = *proc.declaration;
  if (!proc.instances.empty() || declaration.isExtern || declaration.procKind == ast::ProcKind::Iterator ||
      declaration.receiver != nullptr || declaration.where != nullptr)
    return;
  context.build().span = declaration.nameSpan;
  std::optional<Call> call;
  // A formal's type may depend on an earlier formal, which makes the proc generic rather than wrong.
  compiles(context, [&] { call = declaredCall(context, proc); });
  if (!call) return;
  if (proc.isMethod()) {
    if (!genericsOf(context, *proc.owner).empty() || declaration.thisIntent == Intent::Type) return;
    call->receiver = standIn(context, instantiate(context, *proc.owner, {})->type);
  }
  if (const std::optional<Candidate> candidate = chooseOverload(context, {{&proc}}, *call))
    instantiate(context, *candidate);
}

}  // namespace toyc::sema
