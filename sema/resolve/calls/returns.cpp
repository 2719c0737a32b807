// `return`, and the inference of result types.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/walk.h"
#include "sema/flow/reachability.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

bool isOwnLocal(const Context& context, const Value& value) {
  const Symbol* symbol = value.owner;
  return symbol != nullptr && symbol->block != nullptr && symbol->scope->frame == context.frame;
}

bool isNamedByRef(Context& context, const Value& variable) {
  const Binding* binding = variable.owner->isAliased && !variable.is(TypeKind::Class)
                               ? context.names.bindingOf(*variable.owner)
                               : nullptr;
  return binding != nullptr && !binding->isMentionedIn(variable.span);
}

/// A `defer`, a manager or an iterator that began after the variable does its work after the `return`.
bool mayCleanupUse(Context& context, const Value& variable) {
  const Cleanup* release = findRelease(context, variable.expr->variable);
  const auto& all = context.frame->cleanups;
  const auto runsCode = [](const Cleanup& each) {
    return each.isLive && each.node != nullptr && each.node->variable == nullptr && !each.node->isFree &&
           each.node->when != tree::When::OnError;
  };
  if (release == nullptr || std::none_of(release, all.data() + all.size(), runsCode)) return false;
  const Binding* binding = context.names.bindingOf(*variable.owner);
  Value source = variable;
  source.owner = nullptr;
  return (binding != nullptr && binding->isUsedByDefer) ||
         (!variable.is(TypeKind::Class) && !context.sources.isLibrary(context.span()) &&
          compiles(context, [&] { takeValue(context, source); }));
}

/// The variable that `value` is, if the return can move it out rather than copy it.
const ir::Variable* movableLocal(Context& context, const Value& value) {
  const bool isWhole = value.is(ValueKind::Data) && isOwnLocal(context, value) && isWholeVariable(value) &&
                       !isNamedByRef(context, value) && !mayCleanupUse(context, value);
  return isWhole && !value.expr->variable->isReference ? value.expr->variable : nullptr;
}

void leave(Context& context, const ir::Expr* result, const ir::Variable* kept = nullptr) {
  tree::Builder& build = context.build();
  const Cleanup* release = kept != nullptr ? findRelease(context, kept) : nullptr;
  if (result != nullptr) noteDeparture(context, result);
  build.append(tree::Return{result, release != nullptr ? release->node : nullptr});
  noteExit(context, 0);
  context.frame->hasLeft = true;
}

void setResult(Context& context, const Type* type) {
  Instance& instance = *context.frame->instance;
  instance.knowsResult = true;
  instance.result = standIn(context, type);
  instance.function->result = instance.returnsPlace ? context.types.pointer(type, true) : type;
}

bool hasRunTimeBounds(Value type) {
  bool found = type.items.size() == 1 && type.items[0].expr != nullptr && !ir::isLiteral(type.items[0].expr);
  forEachDomain(type, [&](const Value& domain) { found |= !ir::isLiteral(domain.expr); });
  return found;
}

void returnStatic(Context& context, Intent intent, const Value& value) {
  if (intent == Intent::Type && value.is(ValueKind::Pack) && std::ranges::all_of(value.items, &Value::isType))
    return returnStatic(context, intent, makeTuple(context, value.items));
  Frame& frame = *context.frame;
  if (frame.runtimeBranches != 0)
    fail(context, code::kNotParam, value.span,
         "a proc that returns a param or a type cannot choose it at run time");
  if (intent == Intent::Type && !value.isType())
    fail(context, code::kInvalidReturn, value.span,
         concat("this proc must return a type, not ", describe(value)));
  Value result =
      intent == Intent::Type ? value : requireParam(context, convertTo(context, value, frame.declaredResult));
  if (hasRunTimeBounds(result)) result.items.clear();
  frame.instance->result = result;
  frame.instance->knowsResult = true;
  frame.hasLeft = true;
}

void returnPlace(Context& context, Intent intent, const Value& value) {
  Instance& instance = *context.frame->instance;
  Value place = asData(context, value);
  if (ir::isLiteral(place.expr) && place.owner != nullptr && place.owner->scope->frame == nullptr &&
      !place.isParam) {
    // A module's constant has no storage until something needs its address.
    place.expr = tree::Builder(context.resolved, &context.agenda.libraryStart).local(place.type, place.expr);
  }
  const bool isView = place.type->isHeapArray() && isPlain(context, place.type);
  const ir::Variable* root = ir::rootVariable(place.expr);
  const bool isOnStack =
      !place.expr->isPlace() || (root != nullptr && !root->isReference &&
                                 (place.owner == nullptr || isOwnLocal(context, place) ||
                                  llvm::is_contained(instance.function->parameters, root)));
  if ((!isView && isOnStack) || (isOwnLocal(context, place) && !isPlain(context, place.owner->value.type))) {
    fail(context, code::kInvalidReturn, value.span,
         "this is gone when the proc ends, so it cannot be returned by 'ref'", "return it by value");
  }
  if (instance.knowsResult && instance.result.type != place.type) {
    fail(
        context, code::kInvalidReturn, value.span,
        concat("this refers to '", place.type, "', but an earlier 'return' to '", instance.result.type, "'"));
  }
  const bool isMutable =
      intent == Intent::Ref && place.isMutable && (!instance.knowsResult || instance.result.isMutable);
  for (Slot& slot : instance.slots)
    slot.isReturned |= intent == Intent::Ref && derivesFrom(place, slot.usage);
  instance.returnsPlace = !isView;
  setResult(context, place.type);
  instance.result.isMutable = isMutable;
  leave(context, isView ? place.expr : context.build().addressOf(place.expr));
}

void returnInferred(Context& context, const Value& value) {
  Frame& frame = *context.frame;
  const bool isArray = isCollection(value);
  Value data = isArray ? value : convertTo(context, value, frame.declaredResult);
  if (isArray && frame.declaredResult.isType() &&
      match(context, frame.declaredResult, dataType(context, value)) == nullptr)
    data = temporary(context, initialValue(context, value, frame.declaredResult));
  checkLifetime(context, data, nullptr);
  const ir::Variable* kept =
      data.is(ValueKind::Data) && !isPlain(context, data.type) ? movableLocal(context, data) : nullptr;
  Value returned = Value::data(kept != nullptr ? data.expr : takeValue(context, data));
  tree::Region& exit =
      frame.build.append(tree::Region{frame.build.collect([&] { leave(context, returned.expr, kept); })});
  returned.isParam = data.isParam;
  returned.span = value.span;
  frame.returns.push_back({&exit, returned});
  if (!frame.instance->knowsResult) setResult(context, returned.type);
}

/// The value of a `return`. The variables in a returned tuple end here, so the tuple takes their objects.
Value analyzeResult(Context& context, const ast::Expr& expr) {
  const auto* tuple = expr.as<ast::Tuple>();
  if (tuple == nullptr) return analyzeRead(context, expr);
  std::vector<ast::Argument> parts;
  for (const ast::Expr* element : tuple->elements) parts.push_back({{}, element});
  Values elements;
  for (Argument& element :
       analyzeArguments(context, parts, [&](size_t i) { return analyzeRead(context, *parts[i].value); })) {
    element.value.isLeaving = movableLocal(context, element.value) != nullptr;
    elements.push_back(std::move(element.value));
  }
  Value result = makeTuple(context, elements);
  result.span = expr.span;
  return result;
}

Value commonResult(Context& context) {
  const auto& returns = context.frame->returns;
  Value common = returns[0].value;
  for (const OpenReturn& each : returns) {
    const Type* type = commonType(context, common, each.value);
    const auto isReturned = [&](const OpenReturn& other) {
      return other.value.type->declaration == type->declaration;
    };
    if (type == nullptr || (type->is(TypeKind::Class) && std::ranges::none_of(returns, isReturned))) {
      fail(context,
           {&code::kInvalidReturn,
            each.value.span,
            concat("this returns '", each.value.type, "', but an earlier 'return' gives '", common.type, "'"),
            {{returns[0].value.span, "the first 'return' is here"}},
            "declare the proc's return type"});
    }
    if (type != common.type || !each.value.isParam)
      common = each.value.type == type ? each.value : standIn(context, type);
  }
  return common;
}

void convertReturns(Context& context) {
  ir::Function& function = *context.frame->function;
  const Type* provisional = function.result;
  setResult(context, commonResult(context).type);
  bool recurses = false;
  tree::forEach<tree::Call>(*context.build().block,
                            [&](const tree::Call& call) { recurses |= call.target == &function; });
  if (recurses && provisional != function.result) {
    fail(context, code::kInvalidReturn, function.span,
         concat("'", function.name, "' calls itself, and its 'return' statements differ in type"),
         "declare its return type");
  }
  for (const OpenReturn& each : context.frame->returns) {
    if (each.value.type == function.result) continue;
    tree::Node* exit = each.holder->body.front();
    tree::Return& original = *exit->as<tree::Return>();
    const SaveAndRestore at(context.build().span, exit->span);

    each.holder->body = nested(context, [&] {
      if (original.kept != nullptr) context.build().append(tree::Toggle{original.kept, false});
      returnValue(context, each.value.isParam ? each.value : temporary(context, each.value.expr));
    });
  }
}

}  // namespace

void returnValue(Context& context, const Value& value) {
  const Type* type = context.frame->function->result;
  if (type->is(TypeKind::Void)) {
    if (!context.frame->hasLeft) leave(context, nullptr);
    return;
  }
  const ir::Variable* kept = value.type == type ? movableLocal(context, value) : nullptr;
  Value declared = context.frame->declaredResult.is(ValueKind::Type) && value.type != type
                       ? context.frame->declaredResult
                       : Value::of(type);
  declared.type = type;
  const Value data = type->is(TypeKind::Class) ? convert(context, value, type) : value;
  checkLifetime(context, data, nullptr);
  // A local array of another shape still gives up its records.
  const bool givesRecords = value.is(TypeKind::Array) && type->is(TypeKind::Array) &&
                            value.type->element == type->element && holdsRecords(context, type);
  if (const ir::Variable* emptied = kept == nullptr && givesRecords ? movableLocal(context, value) : nullptr;
      emptied != nullptr) {
    const Value taken = temporary(context, context.build().local(value.type, value.expr));
    return leave(context, initialValue(context, taken, declared), emptied);
  }
  leave(context, kept != nullptr ? value.expr : initialValue(context, data, declared), kept);
}

void analyzeReturn(Context& context, const ast::Return& statement) {
  Frame& frame = *context.frame;
  if (!frame.enclosure.empty())
    fail(context, code::kMisplaced, statement.span, concat("'return' cannot leave ", frame.enclosure));
  if (frame.tasks != 0 && frame.generator == nullptr)
    fail(context, code::kMisplaced, statement.span, "'return' cannot leave a task");
  if (frame.instance == nullptr)
    fail(context, code::kMisplaced, statement.span, "'return' is only allowed in a proc");
  if (frame.generator != nullptr) {
    if (statement.value != nullptr)
      fail(context, code::kInvalidReturn, statement.span, "an iterator cannot return a value", "use 'yield'");
    return jump(context, frame.generator->end);
  }
  if (frame.construction != nullptr && context.build().block == frame.construction->block)
    completeConstruction(context);
  const Instance& instance = *frame.instance;
  const Intent intent = instance.proc->declaration->returnIntent;
  const bool isDeclared = instance.knowsResult && frame.returns.empty() && !refers(intent);
  Value value;
  if (statement.value != nullptr)
    value = refers(intent) ? analyzePlace(context, *statement.value, intent == Intent::ConstRef)
                           : analyzeResult(context, *statement.value);
  if (frame.hasLeft) return;
  if ((value.is(ValueKind::Sequence) || value.is(ValueKind::Type)) && canEmitAtCall(context, statement) &&
      (intent == Intent::Type ? hasRunTimeBounds(value) : mustStayLazy(context, value)))
    frame.instance->emittedAtCall = &statement;
  // Only as a proc value does it need to return an array.
  if (instance.emittedAtCall != nullptr && intent != Intent::Type &&
      (refers(intent) || !compiles(context, [&] { asData(context, value); })))
    value = {};
  if (value.is(ValueKind::None)) {
    frame.bareReturn = statement.span;
    leave(context, nullptr);
  } else if (intent == Intent::Param || intent == Intent::Type) {
    returnStatic(context, intent, value);
  } else if (refers(intent)) {
    returnPlace(context, intent, value);
  } else if (!isDeclared) {
    returnInferred(context, value);
  } else if (frame.function->result->is(TypeKind::Void)) {
    fail(context, code::kInvalidReturn, statement.span, "this proc is declared to return nothing");
  } else {
    returnValue(context, value);
  }
}

void noteUnreachedReturn(Context& context, const ast::Return& statement) {
  Frame& frame = *context.frame;
  if (statement.value == nullptr || frame.instance == nullptr || frame.instance->knowsResult ||
      frame.generator != nullptr || context.sources.isLibrary(statement.span))
    return;
  const SaveAndRestore reachable(frame.hasLeft, false);
  const SaveAndRestore trying(context.isTrying, true);
  const SaveAndRestore uncounted(context.abandoned);
  compiles(context,
           [&] { frame.unreachedResult = storedType(context, analyzeResult(context, *statement.value)); });
}

void finishReturns(Context& context) {
  Frame& frame = *context.frame;
  Instance& instance = *frame.instance;
  const ast::ProcDecl& declaration = *instance.proc->declaration;
  instance.knowsResult = true;
  if (declaration.returnIntent == Intent::Param || declaration.returnIntent == Intent::Type) return;
  if (!frame.returns.empty()) convertReturns(context);
  const bool fallsOff = flow::fallsThrough(*frame.build.block);
  // With no `return` to narrow it, a generic result has its defaults.
  if (!fallsOff && !frame.bareReturn.valid() && instance.result.is(ValueKind::None) &&
      !refers(declaration.returnIntent)) {
    if (const Value declared = withDefaults(context, frame.declaredResult);
        declared.is(ValueKind::Type) && !declared.type->is(TypeKind::Void)) {
      setResult(context, declared.type);
    } else if (frame.unreachedResult != nullptr) {
      setResult(context, frame.unreachedResult);
    }
  }
  if (frame.function->result->is(TypeKind::Void)) {
    instance.neverReturns = !fallsOff && !frame.bareReturn.valid() && !frame.throws && frame.hasLeft;
    return;
  }
  if (frame.bareReturn.valid())
    fail(context, code::kInvalidReturn, frame.bareReturn,
         concat("this proc must return a value of type '", instance.result.type, "'"));
  if (!fallsOff) return;
  if (frame.function->result == context.types.tuple({})) {
    frame.build.append(tree::Return{frame.build.zero(frame.function->result)});
    return;
  }
  const auto& statements = declaration.body->statements;
  if (statements.empty() || statements.back()->kind != ast::StmtKind::Select)
    fail(context, code::kInvalidReturn, {},
         concat("'", declaration.name, "' can reach its end without returning a value"));
  frame.build.check(frame.build.boolean(false),
                    concat("halt reached - no case of the 'select' in '", declaration.name, "' applies"));
  frame.build.intrinsic(ir::Intrinsic::EndFailure);
}

}  // namespace toyc::sema
