#include "sema/resolve/interface/calls.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/formats.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

Value callPromoted(Context& context, const Candidate& candidate, const Call& call) {
  Call each = call;
  Values operands;
  std::vector<size_t> positions;

  for (const Slot& slot : candidate.slots) {
    if (!slot.argument) continue;
    Value& argument = each.at(*slot.argument);
    if (slot.promotes) {
      operands.push_back(argument);
      positions.push_back(*slot.argument);
    } else if (!argument.isType()) {
      argument = asData(context, argument);
      if (takesPlace(slot.intent) && !isSharedByTasks(context, argument.type) &&
          !candidate.proc->scope->module->isLibrary)
        fail(context, code::kOuterVariable, argument.span,
             "every call of this promoted proc would change this one variable at once",
             "call it in a 'for' loop");
      argument = takesPlace(slot.intent) || refers(slot.intent) ? stabilize(context, argument)
                                                                : readOnce(context, argument);
    }
  }
  return promote(context, operands,
                 [&context, each, positions, proc = candidate.proc](const Values& elements) {
                   Call element = each;
                   for (size_t i = 0; i < positions.size(); ++i) element.at(positions[i]) = elements[i];
                   return callProcs(context, {{proc}}, element);
                 });
}

/// A value for each slot, with defaults evaluated where the earlier formals are visible. Unless the proc
/// `runs`, data stays a stand-in.
Values prepareArguments(Context& context, const Candidate& candidate, const Call& call, bool runs) {
  const auto& slots = candidate.slots;
  std::optional<FormalScope> formals;
  if (std::any_of(slots.begin(), slots.end(), [](const Slot& slot) { return !slot.argument; }))
    formals.emplace(context, *candidate.proc);
  Frame& frame = *context.frame;
  const SaveAndRestore callSpan(frame.callSpan, frame.callScope == nullptr ? context.span() : frame.callSpan);
  const SaveAndRestore callScope(frame.callScope,
                                 frame.callScope == nullptr && formals ? frame.scope : frame.callScope);
  Values values;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    Value value = slot.value;
    if (value.is(ValueKind::Type) && !value.items.empty()) {
      const SaveAndRestore inside(context.frame->scope,
                                  slot.argument ? context.frame->scope : formals->scope());
      value = slot.argument ? call.at(*slot.argument) : analyzeType(context, *slot.formal->defaultValue);
    }
    if (slot.isPassed() && runs) {
      const SaveAndRestore inside(context.frame->scope,
                                  slot.argument ? context.frame->scope : formals->scope());
      value = slot.argument ? call.at(*slot.argument) : analyzeRead(context, *slot.formal->defaultValue);
      if (!slot.argument && slot.initializesDefault)
        value = temporary(context, initialValue(context, value, analyzeType(context, *slot.formal->type)));
      if (!slot.argument && takesPlace(slot.intent) && !value.isMutable) {
        value = temporary(
            context,
            context.build().local(slot.value.type, initialValue(context, value, Value::of(slot.value.type))));
        value.isMutable = true;
      }

      value = prepareArgument(context, value,
                              isLentToResult(*candidate.proc, slot) ? Intent::ConstRef : slot.intent,
                              slot.value.type);
      // The call may change what says where it is.
      if (slot.intent == Intent::InOut) value = stabilize(context, value);
    }  // A later default sees the formal's own copy.
    if (formals && copies(slot.intent) && value.is(TypeKind::Record) && !value.isTemporary &&
        !candidate.proc->scope->module->isLibrary && slot.isPassed() && runs)
      value = temporary(context, takeValue(context, value));
    if (formals) {
      const bool isTemporary = value.isTemporary;
      value = stabilize(context, value);
      formals->bind(slots, i, value);
      value.isTemporary = isTemporary;
    }
    values.push_back(std::move(value));
  }
  return values;
}

Value resultOf(Context& context, const Instance& instance, const ir::Expr* result, const Values& arguments) {
  if (result == nullptr) return {};
  const bool isView = instance.result.type->isHeapArray() && isPlain(context, instance.result.type);
  Value value =
      instance.returnsPlace ? Value::data(context.build().dereference(result)) : returnedBy(context, result);
  if (instance.returnsPlace || isView) {
    value.isMutable = instance.result.isMutable;
    value.owner = !arguments.empty() && instance.proc->isMethod() && !arguments[0].is(TypeKind::Class)
                      ? arguments[0].owner
                      : nullptr;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (instance.slots[i].isReturned) value = asPartOf(context, value, arguments[i]);
    }
  }
  for (const Value& argument : arguments) {
    if ((instance.returnsPlace || isView || value.is(TypeKind::Pointer)) && argument.owner != nullptr &&
        !instance.proc->isMethod())
      argument.owner->isAliased = true;
  }
  const Name lender = instance.proc->declaration->lender;
  for (size_t i = 0; i < arguments.size() && !isProc(value.type) && canBorrow(value.type); ++i) {
    const ast::Formal* formal = instance.slots[i].formal;
    if (!lender.empty() && lender != (formal == nullptr ? "this" : formal->pattern.name)) continue;
    const bool isLent =
        arguments[i].is(ValueKind::Data) && isOwning(arguments[i].type) && !copies(instance.slots[i].intent);
    value.lender = shorterLived(value.lender, isLent ? arguments[i].owner : arguments[i].lender);
  }
  if (!isView || instance.returnsPlace) return value;
  return lendView(context, value, instance.function->isLibrary ? arguments : Values());
}

/// The library's collections keep their elements behind pointers, so a body cannot show that it returns one.
Value asPartOfReceiver(Context& context, const Candidate& candidate, const Values& arguments,
                       const Value& result) {
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  const bool isPart = declaration.returnIntent == Intent::Ref && declaration.thisIntent == Intent::Default &&
                      candidate.proc->isMethod() && candidate.proc->scope->module->isLibrary &&
                      (arguments[0].is(TypeKind::Record) || arguments[0].is(TypeKind::Array));
  return isPart ? asPartOf(context, result, arguments[0]) : result;
}

/// Whether the bytes of these values, which share their arrays' elements, make a tuple of this type.
bool lendsArrays(const Value& pack, const Type* tuple) {
  return std::ranges::any_of(pack.items, [](const Value& item) { return item.is(TypeKind::Array); }) &&
         std::ranges::equal(pack.items, tuple->fields, [](const Value& item, const ir::Field& field) {
           return item.is(ValueKind::Data) && item.type == field.type;
         });
}

/// For a call that nothing matches: one that is forwarded, or promoted over a value that has `these`.
std::optional<Value> callIndirectly(Context& context, const std::vector<Procs>& levels, Call call) {
  if (const std::optional<Value> target = forwardee(context, call.receiver, call.name, true))
    return callMethod(context, *target, call.name, call.arguments);
  bool hasIterable = false;
  for (Argument& argument : call.arguments) {
    const std::optional<Value> elements = elementsForPromotion(context, argument.value);
    hasIterable |= elements.has_value();
    argument.value = elements.value_or(argument.value);
  }
  const std::optional<Candidate> candidate =
      hasIterable ? chooseOverload(context, levels, call) : std::nullopt;
  return candidate && candidate->promotes ? std::optional(emitCall(context, *candidate, call)) : std::nullopt;
}

/// Assigns the arguments of `out` and `inout` formals, from the first to the last.
void writeBack(Context& context, const std::vector<Slot>& slots, const Call& call, const Values& values,
               const Values& passed) {
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].value.is(ValueKind::NoInit))
      receiveOpenArgument(context, call.at(slots[i].argument.value_or(0)));
    if (slots[i].isCopiedByCaller && passed[i].expr != values[i].expr)
      assignFromOwn(context, values[i], passed[i]);
  }
}

/// What a proc stores through one formal must not outlive what it has borrowed from another.
void checkStoredBorrows(Context& context, const Instance& instance, const Values& arguments) {
  for (const auto& [holder, lent] : instance.storedBorrows)
    checkLifetime(context, arguments[lent], &arguments[holder]);
}

/// A recursive call whose result is dropped can be made before any `return` has shown that result's type.
bool callsBeforeResult(Context& context, const Candidate& candidate, const Values& values) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  const bool isSimple = std::ranges::all_of(
      candidate.slots, [](const Slot& slot) { return slot.isPassed() || slot.intent == Intent::Param; });
  if (frame.dropped != context.span() || declaration.throws || declaration.returnIntent != Intent::Default ||
      !isSimple)
    return false;
  const Instance* instance = unfinishedInstance(context, candidate);
  if (instance == nullptr) return false;
  Exprs arguments;
  Values passed = values;
  for (size_t i = 0; i < values.size(); ++i) {
    if (candidate.slots[i].isCopiedByCaller) passed[i] = copyForInOut(context, values[i]);
    if (candidate.slots[i].isPassed())
      passArgument(context, passed[i], candidate.slots[i].intent, *instance->function, arguments);
  }
  // Until then, a call with no result shows the flow analyses what it uses.
  tree::Region& place = frame.build.append(tree::Region{
      frame.build.collect([&] { frame.build.append(tree::Call{instance->function, arguments}); })});
  context.agenda.postponed.emplace_back([&context, &place, instance, arguments, span = context.span()] {
    const SaveAndRestore reachable(context.frame->hasLeft, false);
    place.body = nested(context, [&] {
      context.build().span = span;
      if (const ir::Expr* result = context.build().call(instance->function, arguments))
        temporary(context, result);
    });
  });
  writeBack(context, candidate.slots, {}, values, passed);
  return true;
}

/// An operator in the scope that declares an operand's type goes wherever its values do.
bool seesOperator(Context& context, const Proc& declared) {
  if (declared.declaration->receiver == nullptr || context.sources.isLibrary(context.span())) return true;
  const Symbol* type = findSymbol(context, declared.scope, ast::receiverName(*declared.declaration));
  return type == nullptr || type->scope == declared.scope ||
         seesExtension(context, context.frame->scope, declared);
}

Value callNamed(Context& context, const Value& procs, Arguments arguments, bool isQualified, bool isDirect) {
  Call call{.name = procs.name, .arguments = std::move(arguments), .isDirect = isDirect};
  std::vector<Procs> levels;
  if (procs.items.empty() || !isQualified)
    levels = visibleProcs(context, procs.items.empty() ? procs.scope : context.frame->scope, procs.name);
  if (procs.items.empty() && !isQualified) {
    const std::vector<Procs> stated = procsOfImplementation(context, procs.name);
    levels.insert(levels.begin(), stated.begin(), stated.end());
  }
  if (!procs.items.empty()) {
    // Inside a method, a name may mean another method or an ordinary proc.
    Call method = call;
    method.receiver = procs.items[0];
    if (levels.empty() ||
        chooseOverload(context, {methodsOn(context, method.receiver, procs.name)}, method)) {
      call = std::move(method);
      call.receiver = receiverInInitializer(context, call.receiver, procs.name);
      levels = {methodsOn(context, call.receiver, procs.name)};
    }
  }
  std::optional<Candidate> chosen = chooseOverload(context, levels, call);
  if (!chosen && call.receiver.is(ValueKind::None) && !isQualified) {
    levels = procsForCall(context, context.frame->scope, procs.name);
    chosen = chooseOverload(context, levels, call);
  }
  if (!chosen) {
    if (const std::optional<Value> result = callIndirectly(context, levels, call)) return *result;
  }
  const Candidate candidate = chosen ? std::move(*chosen) : requireOverload(context, levels, call);
  const bool isIndexed = context.input.keepsReferences && !context.sources.isLibrary(procs.span);
  std::vector<tree::Reference>& references = context.resolved.references;
  const size_t entry = references.size();
  if (isIndexed) references.push_back({procs.span, candidate.proc->declaration->nameSpan});
  checkFormat(context, *candidate.proc, call);
  if (const std::optional<Value> written = writeSequences(context, candidate, call)) return *written;
  Value result = emitCall(context, candidate, call);
  if (isIndexed) references[entry].type = result.type;
  if (procs.name == "gpus" && context.sources.isLibrary(candidate.proc->declaration->span))
    result.locale = ir::LocaleKind::Gpu;
  return result;
}

}  // namespace

Value analyzeCall(Context& context, const ast::Call& call) {
  const auto* identifier = call.callee->as<ast::Identifier>();
  const auto* member = call.callee->as<ast::Member>();
  if (identifier != nullptr) {
    if (const std::optional<Value> result = callPrimitive(context, identifier->name, call)) return *result;
  }
  if (const std::optional<Value> type = distributedType(context, call)) return *type;
  if (delegatesInitialization(context, call)) return {};
  if (const std::optional<Value> object = newOfComputedType(context, call)) return *object;
  Value callee;
  if (member != nullptr) {
    const Value object = analyzeReceiver(context, *member);
    if (member->name == "borrow" && call.arguments.empty()) {
      const auto lend = [&context](const Values& each) {
        return convert(context, each[0], borrowed(context, each[0].type));
      };
      if (object.is(TypeKind::Class)) return lend({object});
      if (object.is(TypeKind::Array) && object.type->element->is(TypeKind::Class))
        return promote(context, {object}, lend);
    }
    callee = memberOf(context, object, member->name, member->nameSpan);
    if (callee.is(ValueKind::Procs)) callee = callIfBare(context, callee);
  } else {
    // Reading an element only reads what holds it.
    callee = context.frame->read == call.span ? analyzeRead(context, *call.callee)
                                              : analyze(context, *call.callee);
  }
  Arguments arguments = analyzeArgumentsFor(context, callee, call);
  if (callee.isType()) return applyType(context, callee, arguments);
  if (!callee.is(ValueKind::Procs)) {
    callee.span = call.callee->span;
    const Name memberName = member != nullptr ? member->name : Name();
    return index(context, callee, arguments, identifier != nullptr ? identifier->name : memberName);
  }
  const auto* inner = member != nullptr ? member->object->as<ast::Member>() : nullptr;
  const bool isOnSuper = member != nullptr &&
                         (inner != nullptr ? inner->name == "super" : ast::isNamed(*member->object, "super"));
  return callNamed(context, callee, std::move(arguments), member != nullptr, isOnSuper);
}

std::vector<FormalOf> formalsFor(Context& context, const Value& callee,
                                 const std::vector<ast::Argument>& arguments, size_t index) {
  std::vector<Procs> levels =
      visibleProcs(context, callee.items.empty() ? callee.scope : context.frame->scope, callee.name);
  if (!callee.items.empty()) levels.push_back(methodsOn(context, callee.items[0], callee.name));
  std::vector<Name> names;
  for (const ast::Argument& argument : arguments) names.push_back(argument.name);
  std::vector<FormalOf> formals;
  for (const Procs& level : levels) {
    for (Proc* proc : level) {
      std::vector<Slot> slots;
      if (!takesCount(*proc->declaration, names.size()) ||
          !assignArguments(*proc->declaration, names, 0, slots).empty())
        continue;
      formals.push_back({proc, std::ranges::find(slots, index, &Slot::argument)->formal});
    }
  }
  return formals;
}

Value callIfBare(Context& context, const Value& procs) {
  const Procs nearest = procs.items.empty() ? visibleProcs(context, procs.scope, procs.name)[0]
                                            : methodsOn(context, procs.items[0], procs.name);
  const bool isBare = std::any_of(nearest.begin(), nearest.end(),
                                  [](const Proc* proc) { return !proc->declaration->hasParentheses; });
  return isBare ? callNamed(context, procs, {}, true, false) : procs;
}

Value callProcs(Context& context, const std::vector<Procs>& levels, const Call& call) {
  return emitCall(context, requireOverload(context, levels, call), call);
}

Procs methodsOn(Context& context, const Value& receiver, Name name) {
  const bool promotes = receiver.is(ValueKind::Sequence) ||
                        (receiver.is(TypeKind::Array) && !hasMember(context, receiver, name));
  const Value object = promotes ? standIn(context, elementTypeOf(context, receiver)) : receiver;
  Procs methods = methodsFor(context, object, name);
  std::erase_if(methods, [&](Proc* method) { return !acceptsReceiver(context, *method, object); });
  if (!std::ranges::all_of(methods, &Proc::isDefault)) std::erase_if(methods, std::mem_fn(&Proc::isDefault));
  return methods;
}

Value callMethod(Context& context, const Value& receiver, Name name, const Arguments& arguments) {
  if (const std::optional<Value> target = forwardee(context, receiver, name))
    return callMethod(context, *target, name, arguments);
  return callProcs(context, {methodsOn(context, receiver, name)},
                   {.name = name, .receiver = receiver, .arguments = arguments});
}

Value callCore(Context& context, Name name, const Values& arguments) {
  return callProcs(context, visibleProcs(context, context.core, name),
                   {.name = name, .arguments = unnamed(arguments), .mayPromote = false});
}

ir::Function* coreFunction(Context& context, Name name, const Values& arguments) {
  const Call call{.name = name, .arguments = unnamed(arguments), .mayPromote = false};
  return instantiate(context, requireOverload(context, visibleProcs(context, context.core, name), call))
      .function;
}

std::optional<Value> tryOperator(Context& context, Name op, const Values& operands) {
  const auto declared = context.names.operators.find(op);
  if (declared == context.names.operators.end()) return std::nullopt;
  Procs visible = declared->second;
  // An operator declared in a record applies only where one of its operands is of that record.
  std::erase_if(visible, [&](const Proc* proc) {
    return proc->owner != nullptr &&
           std::none_of(operands.begin(), operands.end(), [&](const Value& operand) {
             const Composite* composite =
                 operand.type != nullptr ? compositeOf(context, operand.type) : nullptr;
             return composite != nullptr && composite->derivesFrom(proc->owner);
           });
  });
  std::erase_if(visible,
                [&](const Proc* proc) { return proc->owner == nullptr && !seesOperator(context, *proc); });
  const Call call{.name = op, .arguments = unnamed(operands), .mayPromote = false};
  const std::optional<Candidate> candidate = chooseOverload(context, {visible}, call);
  return candidate ? std::optional(emitCall(context, *candidate, call)) : std::nullopt;
}

std::optional<Value> tryProgramsOperator(Context& context, Name op, const Values& operands) {
  const auto declared = context.names.operators.find(op);
  if (declared == context.names.operators.end() || context.sources.isLibrary(context.span()))
    return std::nullopt;
  Procs own;
  std::ranges::copy_if(declared->second, std::back_inserter(own), [&](const Proc* proc) {
    return proc->owner == nullptr && !proc->scope->module->isLibrary &&
           (proc->declaration->receiver == nullptr ||
            builtinType(context, ast::receiverName(*proc->declaration)).is(ValueKind::Type));
  });
  if (own.empty()) return std::nullopt;
  const Call call{.name = op, .arguments = unnamed(operands), .mayPromote = false};
  for (Proc* proc : own) {
    const std::optional<Candidate> candidate = chooseOverload(context, {{proc}}, call);
    if (candidate && std::ranges::all_of(candidate->slots, [](const Slot& slot) {
          return slot.cost == 0 && slot.generality < 4;
        }))
      return emitCall(context, *candidate, call);
  }
  return std::nullopt;
}

Value prepareArgument(Context& context, const Value& actual, Intent intent, const Type* type) {
  if (actual.is(ValueKind::Pack) && isReferring(type)) return referTo(context, actual, type);
  if (actual.is(ValueKind::Pack) && !copies(intent) && !takesPlace(intent) && lendsArrays(actual, type)) {
    Exprs parts;
    for (const Value& item : actual.items) parts.push_back(item.expr);
    return Value::data(context.build().tuple(std::move(parts)));
  }
  Value value = actual.is(ValueKind::Procs) ? convert(context, actual, type) : asData(context, actual);
  if (takesPlace(intent)) {
    // The result of a call may be changed: nothing else can see it.
    const bool isFresh =
        value.owner == nullptr &&
        (value.isTemporary || (value.expr->op == Op::Variable && value.type->is(TypeKind::Record)));
    if (!isFresh || (actual.is(ValueKind::Pack) && !context.sources.isLibrary(actual.span)))
      requireMutable(context, value, "passed by 'ref'");
    noteWrite(context, value);
    if (value.owner != nullptr) value.owner->mayBeNil = true;
    requireNoDependents(context, value);
    return value;
  }
  if (copies(intent) && type->is(TypeKind::Array) && value.type != type)
    return temporary(context, initialValue(context, value, Value::of(type)));
  if (copies(intent) || !isOwning(type) || !value.is(TypeKind::Class) ||
      value.type->management != type->management)
    return convert(context, value, type);
  value.expr = context.build().convert(value.expr, type);
  value.type = type;
  return value.shared();
}

void passArgument(Context& context, const Value& value, Intent intent, const ir::Function& callee,
                  Exprs& arguments) {
  const ir::Variable& parameter = *callee.parameters[arguments.size()];
  if (!copies(intent))
    return arguments.push_back(parameter.isReference ? asPlace(context, value.expr) : value.expr);
  arguments.push_back(takeValue(context, value));
}

const ir::Expr* invoke(Context& context, ir::Function* function, Exprs arguments, bool throws,
                       bool dispatches) {
  return context.build().call({.target = function,
                               .arguments = std::move(arguments),
                               .dispatches = dispatches,
                               .handler = throws ? std::optional(routeError(context)) : std::nullopt,
                               .isInParallelLoop = context.frame->position != nullptr});
}

Value returnedBy(Context& context, const ir::Expr* result) {
  return result != nullptr ? temporary(context, result) : Value();
}

Value emitCall(Context& context, const Candidate& candidate, const Call& call) {
  if (candidate.isReader)
    return assumeUnwritten(
        context, emitCall(context, {candidate.proc, candidate.slots, candidate.promotes}, call), call);
  if (candidate.promotes) return callPromoted(context, candidate, call);
  if (const std::optional<Candidate> lazy = withLazyArguments(context, candidate, call))
    return emitCall(context, *lazy, call);
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  requireHandled(context, declaration);
  const ir::Class* exact = call.name != "init" ? classInInitializer(context, call.receiver) : nullptr;
  const bool dispatches = !call.isDirect && candidate.proc->isMethod() && candidate.slots[0].isPassed() &&
                          candidate.slots[0].value.is(TypeKind::Class) &&
                          context.names.overrides.contains(declaration.name) &&
                          compositeOf(context, candidate.slots[0].value.type) != nullptr;
  if (dispatches && exact != nullptr) {
    const Candidate actual = findOverride(context, candidate, exact);
    Call direct = call;
    direct.isDirect = true;
    direct.receiver = Value::data(context.build().convert(call.receiver.expr, actual.slots[0].value.type));
    return callProcs(context, {{actual.proc}}, direct);
  }
  if (dispatches && declaration.procKind != ast::ProcKind::Iterator &&
      declaration.returnIntent == Intent::Default &&
      std::ranges::any_of(candidate.slots,
                          [](const Slot& slot) { return slot.isPassed() && !slot.argument; }))
    return dispatchWithDefaults(context, candidate, call);
  const bool runs = declaration.returnIntent != Intent::Param && declaration.returnIntent != Intent::Type;
  Values values = prepareArguments(context, candidate, call, runs);

  if (declaration.procKind == ast::ProcKind::Iterator)
    return asPartOfReceiver(context, candidate, values,
                            callIterator(context, candidate, call, values, dispatches));
  const Candidate special = specialize(context, candidate, call);
  if (!dispatches && callsBeforeResult(context, special, values)) return {};
  Instance& instance = instantiate(context, special);
  if (instance.emittedAtCall != nullptr)
    return emitAtCall(context, candidate, *instance.emittedAtCall,
                      runs ? values : prepareArguments(context, candidate, call, true));
  if (!runs) return instance.result;
  if (const std::optional<Value> constant = evaluate(context, instance, values)) return *constant;
  const size_t beforeLoans = context.frame->cleanups.size();
  Exprs arguments;
  Values copiesPassed;
  for (size_t i = 0; i < values.size(); ++i) {
    const Slot& slot = instance.slots[i];
    if (slot.intent == Intent::Type)
      forEachDomain(values[i],
                    [&](const Value& domain) { arguments.push_back(lendDomain(context, domain)); });
    if (!slot.isPassed()) continue;
    const std::optional<size_t> given = candidate.slots[i].argument;
    passUsage(context, slot.usage,
              given && call.at(*given).is(ValueKind::Pack) ? call.at(*given) : values[i]);
    if (!instance.function->isLibrary && !copies(slot.intent)) values[i] = lendDomainOf(context, values[i]);
    if (declaration.isExtern && values[i].is(TypeKind::Array)) {
      arguments.push_back(
          context.build().snapshot(context.build().arrayData(asPlace(context, values[i].expr))));
    } else if (slot.isCopiedByCaller) {
      copiesPassed.resize(values.size());
      copiesPassed[i] = copyForInOut(context, values[i]);
      passArgument(context, copiesPassed[i], slot.intent, *instance.function, arguments);
    } else {
      passArgument(context, values[i], declaration.isExtern ? Intent::Default : slot.intent,
                   *instance.function, arguments);
    }
  }
  for (const Slot& slot : candidate.slots) {
    if (!slot.value.is(ValueKind::NoInit)) continue;
    const Value& open = call.at(slot.argument.value_or(0));
    arguments.push_back(passOpenArgument(context, open, *instance.function->parameters[arguments.size()]));
  }
  if (dispatches) dispatchToOverrides(context, instance);
  const ir::Expr* result = invoke(context, instance.function, std::move(arguments),
                                  declaration.throws && !declaration.isExtern, dispatches);
  endLoans(context, beforeLoans);
  writeBack(context, special.slots, call, values, copiesPassed);
  checkStoredBorrows(context, instance, values);
  if (instance.neverReturns && !dispatches) {
    context.build().intrinsic(ir::Intrinsic::EndFailure);
    context.frame->hasLeft = true;
  }
  return asPartOfReceiver(context, candidate, values, resultOf(context, instance, result, values));
}

}  // namespace toyc::sema
