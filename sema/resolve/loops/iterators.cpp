// An iterator's body is emitted into each loop over it, with the loop's body at each `yield`.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <bit>

#include "ir/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/cursors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

/// Where an iterator is called.
struct Site {
  Span span;
  Scope* scope = nullptr;
};

bool takesTag(const Proc& proc) {
  return proc.declaration->procKind == ast::ProcKind::Iterator &&
         std::ranges::any_of(proc.declaration->formals, [](const ast::Formal& formal) {
           return formal.intent == Intent::Param && formal.pattern.name == "tag";
         });
}

/// A tuple expression refers to each of its elements, as the index of a `zip` does.
Value yieldedPlace(Context& context, const ast::Expr& expr, bool isConstant) {
  const auto* tuple = expr.as<ast::Tuple>();
  const auto isExpansion = [](const ast::Expr* each) { return each->kind == ast::ExprKind::Expand; };
  if (tuple != nullptr && std::ranges::none_of(tuple->elements, isExpansion)) {
    Values places;
    for (const ast::Expr* each : tuple->elements) places.push_back(yieldedPlace(context, *each, isConstant));
    return Value::pack(std::move(places));
  }
  const Value place = stabilize(context, asData(context, analyzePlace(context, expr, isConstant)));
  return isConstant ? place.constant() : place;
}

bool isOwned(const Type* type) {
  return type->is(TypeKind::Class) && type->management == ir::Management::Owned;
}

bool mustCopy(Context& context, Span iterator, const Value& value) {
  if (value.isTemporary || context.sources.isLibrary(iterator)) return false;
  if (hasOwnCopier(context, value.type, "init=")) return true;
  const ir::Variable* root = ir::rootVariable(value.expr);
  const bool isOwn = root != nullptr && !root->isReference && value.owner != nullptr &&
                     value.owner->block != nullptr && isWithin(value.owner->span, iterator);
  if (isOwn || context.frame->position != nullptr ||
      (isPlain(context, value.type) && !value.type->isHeapArray()))
    return false;
  // To copy an owner is to take its object.
  return !anyPart(value.type, isOwned) && compiles(context, [&] { takeValue(context, value); });
}

Value yielded(Context& context, const ast::ProcDecl& declaration, const ast::Yield& statement,
              const Value& declared) {
  if (refers(declaration.returnIntent))
    return yieldedPlace(context, *statement.value, declaration.returnIntent == Intent::ConstRef);
  const Value raw = analyzeRead(context, *statement.value);
  const bool isArray = declared.is(ValueKind::Type) && declared.type->is(TypeKind::Array);
  Value value = convertTo(context, raw, isArray ? Value() : declared);
  if (isPlain(context, value.type)) value.expr = context.build().snapshot(value.expr);
  value = yieldedCopy(context, declaration.span, value);
  value.isParam = false;
  return value.constant();
}

/// The loop of an iterator that is only declarations and one `foreach`, whose body is declarations and a
/// `yield`. Its elements can be computed in any order.
const ast::Loop* independentLoop(const ast::ProcDecl& declaration) {
  const auto endsIn = [](const ast::Block* block, ast::StmtKind kind) {
    return block != nullptr && !block->statements.empty() && block->statements.back()->kind == kind &&
           std::all_of(block->statements.begin(), block->statements.end() - 1,
                       [](const ast::Stmt* each) { return each->kind == ast::StmtKind::Variables; });
  };
  if (!endsIn(declaration.body, ast::StmtKind::Loop)) return nullptr;
  const auto& loop = declaration.body->statements.back()->cast<ast::Loop>();
  return loop.header.kind == ast::LoopKind::Foreach && loop.header.intents.empty() &&
                 endsIn(loop.body, ast::StmtKind::Yield)
             ? &loop
             : nullptr;
}

Sequence independentElements(Context& context, const Candidate& candidate, const Values& values,
                             const ast::Loop& loop) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  Instance* instance = &context.arena.instances.emplace_back(Instance{.proc = candidate.proc,
                                                                      .slots = candidate.slots,
                                                                      .caller = frame.instance,
                                                                      .callSpan = context.span()});
  const SaveAndRestore<Control> inIterator(
      frame, Control{.scope = frame.scope, .instance = instance, .handler = frame.handler});
  frame.scope = enterInline(context, candidate, values);
  const Value declared =
      declaration.returnType != nullptr ? analyzeType(context, *declaration.returnType) : Value();
  declareBefore(context, *declaration.body, loop);
  Sequence sequence = mapped(
      iterate(context, analyze(context, *loop.header.iterand)),
      [&context, &declaration, &loop, declared, instance, scope = frame.scope](const Value& index) {
        const SaveAndRestore<Control> inLoop(*context.frame, Control{.scope = makeScope(context, scope),
                                                                     .instance = instance,
                                                                     .handler = context.frame->handler});
        bindNames(context, context.frame->scope, loop.header.index, index);
        declareBefore(context, *loop.body, *loop.body->statements.back());
        return yielded(context, declaration, loop.body->statements.back()->cast<ast::Yield>(), declared);
      });
  // An iterator has no shape: an array made from it starts at 0.
  return flattened(context, std::move(sequence));
}

void emitInline(Context& context, const Candidate& candidate, const Values& values, const Site& site,
                Consumer consume) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  if (declaration.body == nullptr)
    fail(context, code::kMisplaced, declaration.nameSpan, concat("'", declaration.name, "' has no body"));
  requireStack(context);
  const Control loop = frame;
  const Span loopSpan = context.span();
  Instance& instance = context.arena.instances.emplace_back(Instance{.proc = candidate.proc,
                                                                     .slots = candidate.slots,
                                                                     .caller = frame.instance,
                                                                     .callSpan = site.span,
                                                                     .callScope = site.scope});
  const unsigned tasks = frame.tasks;
  withExit(context, [&](Exit end) {
    Value declared;
    bool hasYielded = false;
    const auto yield = [&](const ast::Yield& statement) {
      hasYielded = true;
      const Value value = yielded(context, declaration, statement, declared);
      if (instance.result.type == nullptr && value.is(ValueKind::Data))
        instance.result =
            Value::of(refers(declaration.returnIntent) ? value.type : storedType(context, value));
      if (value.is(ValueKind::Data) && !context.sources.isLibrary(statement.span) &&
          value.type->kind != instance.result.type->kind &&
          commonType(context, standIn(context, instance.result.type), value) == nullptr)
        fail(context, code::kInvalidReturn, value.span,
             concat("this yields '", value.type, "', but an earlier 'yield' gives '", instance.result.type,
                    "'"));
      const SaveAndRestore<Control> inLoop(frame, loop);
      // An error cannot jump out of the task that the iterator has begun.
      if (frame.tasks != tasks) frame.handler = frame.taskHandler;
      const SaveAndRestore at(frame.build.span, loopSpan);
      consume(value);
    };
    const Generator generator{yield, end};
    const SaveAndRestore<Control> inIterator(frame, Control{.scope = loop.scope,
                                                            .instance = &instance,
                                                            .handler = loop.handler,
                                                            .generator = &generator,
                                                            .taskSetup = loop.taskSetup});
    frame.scope = enterInline(context, candidate, values);
    frame.scope->instance = &instance;
    if (declaration.returnType != nullptr) declared = analyzeType(context, *declaration.returnType);
    analyzeBlock(context, *declaration.body);
    if (hasYielded || !declared.is(ValueKind::Type) || declared.type->is(TypeKind::Void)) return;
    // The loop still learns the type of the elements.
    const SaveAndRestore<Control> inLoop(frame, loop);
    const SaveAndRestore reachable(frame.hasLeft, false);
    const SaveAndRestore labels(frame.usedLabels);
    probe(context, [&] {
      consume(Value::data(standIn(context, declared.type).expr, declaration.returnIntent == Intent::Ref));
    });
  });
}

/// The copy of this iterator's body that is around this point, or null.
const Instance* beingEmitted(const Context& context, const Candidate& candidate) {
  for (const Instance* instance = context.frame->instance;
       instance != nullptr && instance->function == nullptr; instance = instance->caller) {
    if (instance->proc == candidate.proc &&
        keyOf(valuesOf(instance->slots)) == keyOf(valuesOf(candidate.slots)))
      return instance;
  }
  return nullptr;
}

/// An override has its own defaults for the arguments that the call of `inherited` left out.
Values withOwnDefaults(Context& context, const Candidate& actual, const Candidate& inherited, Values values) {
  FormalScope formals(context, *actual.proc);
  const SaveAndRestore inside(context.frame->scope, formals.scope());
  for (size_t i = 0; i < values.size() && actual.proc != inherited.proc; ++i) {
    const Slot& slot = actual.slots[i];
    if (!inherited.slots[i].argument && slot.isPassed() && slot.formal->defaultValue != nullptr &&
        !takesPlace(slot.intent))
      values[i] = stabilize(
          context, convert(context, analyzeRead(context, *slot.formal->defaultValue), values[i].type));
    formals.bind(actual.slots, i, values[i]);
  }
  return values;
}

/// The function that starts this iterator, to be pulled for a call of `called`.
ir::Function* startingFunction(Context& context, const Candidate& candidate, const Candidate& called,
                               const Handover& handover, Scope* callScope) {
  Values values;
  const auto prepare = [&] {
    Frame& frame = *context.frame;
    frame.instance = nullptr;
    frame.scope = callScope;
    // The same parameters serve each override, wherever it is declared.
    values = declareParameters(context, *candidate.proc, candidate.slots);
    frame.function->name = candidate.proc->declaration->name;
    frame.function->isLibrary = context.sources.isLibrary(candidate.proc->declaration->span);
    for (size_t i = 0; i < values.size(); ++i)
      values[i].isTemporary = copies(candidate.slots[i].intent) && !isPlain(context, values[i].type);
  };
  std::string purpose =
      concat("start ", std::bit_cast<int64_t>(candidate.proc), keyOf(valuesOf(candidate.slots)));
  if (std::ranges::any_of(called.slots, [](const Slot& slot) { return !slot.argument; })) {
    for (const Slot& slot : called.slots) purpose += slot.argument ? "+" : "-";
    purpose += concat(std::bit_cast<int64_t>(called.proc));
  }
  return resumableFunction(context, purpose, handover, prepare, [&](Consumer consume) {
    emitInline(context, candidate, withOwnDefaults(context, candidate, called, values),
               {context.span(), callScope}, consume);
  });
}

Handover handoverOf(Context& context, const Candidate& candidate, const Values& values, const Site& site) {
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  Handover handover{.isByReference = refers(declaration.returnIntent),
                    .isMutable = declaration.returnIntent == Intent::Ref,
                    .throws = declaration.throws};
  probe(context, [&] {
    if (declaration.returnType != nullptr) {
      const SaveAndRestore inside(context.frame->scope,
                                  bindFormals(context, *candidate.proc, candidate.slots, values));
      handover.element = typeArgument(context, analyzeType(context, *declaration.returnType)).type;
    } else if (const Instance* enclosing = beingEmitted(context, candidate);
               enclosing != nullptr && enclosing->result.type != nullptr) {
      handover.element = enclosing->result.type;
    } else {
      // If it calls itself before it yields, its other yields must tell.
      const SaveAndRestore others(candidate.proc->skipsRecursion, enclosing != nullptr);
      emitInline(context, candidate, values, site, [&](const Value& element) {
        if (handover.element == nullptr)
          handover.element = handover.isByReference ? element.type : storedType(context, element);
      });
    }
  });
  if (handover.element == nullptr)
    fail(context, code::kInvalidReturn, site.span,
         concat("cannot tell what '", declaration.name, "' yields, because it is recursive or overridden"),
         "declare the type, as in 'iter items(): int'");
  return handover;
}

/// An iterator that is recursive or overridden cannot be inlined.
void emitPulled(Context& context, const Candidate& candidate, const Values& values, const Site& site,
                bool dispatches, Consumer consume) {
  const Handover handover = handoverOf(context, candidate, values, site);
  ir::Function* function = startingFunction(context, candidate, candidate, handover, site.scope);
  if (dispatches) {
    addDispatch(context, function, values[0].type->declaration, [=, &context](const ir::Class* actual) {
      return startingFunction(context, findOverride(context, candidate, actual), candidate, handover,
                              site.scope);
    });
  }
  scoped(context, [&] {
    Exprs arguments;
    for (size_t i = 0; i < values.size(); ++i) {
      if (candidate.slots[i].isPassed())
        passArgument(context, values[i], candidate.slots[i].intent, *function, arguments);
    }
    const Cursor cursor(context, handover, function, std::move(arguments), dispatches);
    tree::Builder& build = context.build();
    build.loop([&](uint32_t label) {
      build.splice(nested(context, [&] {
        build.branch(build.unary(Op::Not, cursor.advance()), [&] { build.append(tree::Jump{label}); });
        consume(cursor.current());
      }));
    });
  });
}

/// The call with the arguments that choose a parallel version of its iterator, if there is one.
std::optional<Sequence> callWithTag(Context& context, const Procs& overloads, Call call, Name tag,
                                    const Value& followThis) {
  const SaveAndRestore inside(context.frame->scope, context.core);
  call.arguments.push_back({"tag", memberOf(context, lookUp(context, "iterKind", context.span()), tag, {})});
  if (!followThis.is(ValueKind::None)) call.arguments.push_back({"followThis", followThis});
  const std::optional<Candidate> candidate = chooseOverload(context, {overloads}, call);
  if (!candidate) return std::nullopt;
  return *emitCall(context, *candidate, call).sequence;
}

void addParallelVersions(Context& context, Sequence& sequence, const Candidate& candidate, Call call,
                         const Values& values) {
  Procs overloads;
  for (const Procs& level :
       candidate.proc->isMethod()
           ? std::vector<Procs>{methodsFor(context, call.receiver, call.name)}
           : visibleProcs(context, candidate.proc->scope, candidate.proc->declaration->name)) {
    std::ranges::copy_if(level, std::back_inserter(overloads),
                         [](const Proc* proc) { return takesTag(*proc); });
  }
  if (overloads.empty() || takesTag(*candidate.proc)) return;
  for (size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<size_t> argument = candidate.slots[i].argument) call.at(*argument) = values[i];
  }
  sequence.tagged = [=, &context](Name tag, const Value& followThis) {
    return callWithTag(context, overloads, call, tag, followThis);
  };
}

}  // namespace

Value yieldedCopy(Context& context, Span iterator, const Value& value) {
  return value.is(ValueKind::Data) && mustCopy(context, iterator, value)
             ? temporary(context, takeValue(context, value))
             : value;
}

Scope* enterInline(Context& context, const Candidate& candidate, Values values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Slot& slot = candidate.slots[i];
    if (!slot.isPassed()) continue;
    if (copies(slot.intent) && !slot.isCopiedByCaller)
      values[i] = temporary(context, context.build().local(values[i].type, takeValue(context, values[i])));
    const bool isShared = slot.intent == Intent::Default && isSharedByTasks(context, values[i].type);
    values[i].isMutable =
        slot.intent == Intent::In || (values[i].isMutable && (takesPlace(slot.intent) || isShared));
    values[i].isParam = false;
    if (slot.formal != nullptr || !values[i].is(TypeKind::Record)) continue;
    if (slot.intent == Intent::Ref) reportUndeclaredWrite(context, *candidate.proc, values[i].type);
    if (Usage* own = makeFormalUsage(context, *candidate.proc, slot); own != nullptr && own->isAssumed) {
      passUsage(context, own, values[i]);
      values[i].usage = own;
    }
  }
  return bindFormals(context, *candidate.proc, candidate.slots, values);
}

void declareBefore(Context& context, const ast::Block& block, const ast::Stmt& end) {
  const size_t errors = context.abandoned;
  context.frame->scope = makeScope(context, context.frame->scope);
  context.frame->scope->statements = &block.statements;
  declareAhead(context, context.frame->scope, block.statements);
  analyzeStatements(context, llvm::ArrayRef(block.statements).take_until([&](const ast::Stmt* each) {
    return each == &end;
  }));
  if (context.abandoned != errors) throw Abandon();
}

Value callIterator(Context& context, Candidate candidate, const Call& call, const Values& values,
                   bool dispatches) {
  const bool isPulled = dispatches || beingEmitted(context, candidate) != nullptr;
  Values stable;
  for (const auto& [slot, value] : llvm::zip(candidate.slots, values)) {
    const bool isRead = value.is(ValueKind::Data) && isCopiedByDefault(context, value.type) &&
                        !refers(slot.intent) && !takesPlace(slot.intent);
    // The loop may begin long after the call.
    slot.isCopiedByCaller = slot.isPassed() && copies(slot.intent) && !isRead && !isPulled;
    if (slot.isCopiedByCaller) {
      const ir::Expr* copy = takeValue(context, value);
      stable.push_back(temporary(context, context.build().local(copy->type, copy)).shared());
    } else {
      stable.push_back(isRead ? readOnce(context, value) : stabilize(context, value));
    }
  }
  const Site site{context.span(), context.frame->scope};
  const ast::Loop* loop = independentLoop(*candidate.proc->declaration);
  Sequence sequence{.isSerial = true};
  if (loop != nullptr && !isPulled && !takesTag(*candidate.proc)) {
    sequence = independentElements(context, candidate, stable, *loop);
  } else {
    sequence.generate = [&context, candidate, stable, dispatches, site](Consumer consume) {
      if (candidate.proc->skipsRecursion) return;
      if (dispatches || beingEmitted(context, candidate) != nullptr) {
        emitPulled(context, candidate, stable, site, dispatches, consume);
      } else {
        emitInline(context, candidate, stable, site, consume);
      }
    };
  }
  addParallelVersions(context, sequence, candidate, call, stable);
  return sequenceValue(std::move(sequence));
}

}  // namespace toyc::sema
