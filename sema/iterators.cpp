// An iterator's body is emitted into each loop over it, with the loop's body at each `yield`.

#include <algorithm>
#include <bit>

#include "sema/arrays.h"
#include "sema/calls.h"
#include "sema/conversions.h"
#include "sema/expressions.h"
#include "sema/objects.h"
#include "sema/ownership.h"
#include "sema/sequences.h"
#include "sema/statements.h"
#include "sema/types.h"

namespace toyc::sema {
namespace {

Value yielded(Context& context, const ast::ProcDecl& declaration, const ast::Yield& statement,
              const Value& declared) {
  if (refers(declaration.returnIntent)) {
    Value place = stabilize(context, asData(context, analyzePlace(context, *statement.value)));
    place.isMutable &= declaration.returnIntent == Intent::Ref;
    return place;
  }
  const Value raw = analyze(context, *statement.value);
  const bool isArray = declared.is(ValueKind::Type) && declared.type->is(TypeKind::Array);
  Value value = convertTo(context, raw, isArray ? Value() : declared);
  if (isPlain(context, value.type)) value.expr = context.build().snapshot(value.expr);
  value.isMutable = value.isParam = false;
  value.frozenBy = nullptr;
  return value;
}

Scope* enter(Context& context, const Candidate& candidate, Values values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Slot& slot = candidate.slots[i];
    if (!slot.isPassed()) continue;
    if (copies(slot.intent))
      values[i] = temporary(context, context.build().local(values[i].type, takeValue(context, values[i])));
    const bool isShared = slot.intent == Intent::Default && values[i].is(TypeKind::Array);
    values[i].isMutable =
        slot.intent == Intent::In || (values[i].isMutable && (slot.intent == Intent::Ref || isShared));
    values[i].isParam = false;
  }
  return bindFormals(context, *candidate.proc, candidate.slots, values);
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

void declareAllButLast(Context& context, const ast::Block& block) {
  const size_t errors = context.abandoned;
  context.frame->scope = makeScope(context, context.frame->scope);
  for (size_t i = 0; i + 1 < block.statements.size(); ++i) analyzeStatement(context, *block.statements[i]);
  if (context.abandoned != errors) throw Abandon();
}

Sequence independentElements(Context& context, const Candidate& candidate, const Values& values,
                             const ast::Loop& loop) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  Instance* instance = &context.instances.emplace_back(
      Instance{.proc = candidate.proc, .caller = frame.instance, .callSpan = context.span()});
  const SaveAndRestore<Control> inIterator(
      frame, Control{.scope = frame.scope, .instance = instance, .handler = frame.handler});
  frame.scope = enter(context, candidate, values);
  const Value declared =
      declaration.returnType != nullptr ? analyzeType(context, *declaration.returnType) : Value();
  declareAllButLast(context, *declaration.body);
  Sequence sequence = mapped(
      iterate(context, analyze(context, *loop.header.iterand)),
      [&context, &declaration, &loop, declared, instance, scope = frame.scope](const Value& index) {
        const SaveAndRestore<Control> inLoop(*context.frame, Control{.scope = makeScope(context, scope),
                                                                     .instance = instance,
                                                                     .handler = context.frame->handler});
        bindNames(context, context.frame->scope, loop.header.index, index);
        declareAllButLast(context, *loop.body);
        return yielded(context, declaration, loop.body->statements.back()->cast<ast::Yield>(), declared);
      });
  // An iterator has no shape: an array made from it starts at 0.
  return flattened(context, std::move(sequence));
}

void emitInline(Context& context, const Candidate& candidate, const Values& values, Span callSpan,
                Consumer consume) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  if (declaration.body == nullptr)
    fail(context, code::kMisplaced, declaration.nameSpan, concat("'", declaration.name, "' has no body"));
  requireStack(context);
  const Control loop = frame;
  const Span loopSpan = context.span();
  Instance& instance = context.instances.emplace_back(
      Instance{.proc = candidate.proc, .caller = frame.instance, .callSpan = callSpan});
  withExit(context, [&](Exit end) {
    Value declared;
    const auto yield = [&](const ast::Yield& statement) {
      const Value value = yielded(context, declaration, statement, declared);
      const SaveAndRestore<Control> inLoop(frame, loop);
      const SaveAndRestore at(frame.build.span, loopSpan);
      consume(value);
    };
    const Generator generator{yield, end};
    const SaveAndRestore<Control> inIterator(
        frame,
        Control{
            .scope = loop.scope, .instance = &instance, .handler = loop.handler, .generator = &generator});
    frame.scope = enter(context, candidate, values);
    if (declaration.returnType != nullptr) declared = analyzeType(context, *declaration.returnType);
    analyzeBlock(context, *declaration.body);
  });
}

bool isBeingEmitted(const Context& context, const Proc* proc) {
  for (const Instance* instance = context.frame->instance;
       instance != nullptr && instance->function == nullptr; instance = instance->caller) {
    if (instance->proc == proc) return true;
  }
  return false;
}

/// A function that runs the whole iterator and adds its elements to a collector, its last parameter.
ir::Function* collectingFunction(Context& context, const Candidate& candidate, const Type* collector) {
  return helper(
      context, concat("collect", std::bit_cast<int64_t>(candidate.proc), keyOf(valuesOf(candidate.slots))),
      collector, context.types.voidType(), [&] {
        context.frame->instance = nullptr;
        context.frame->function->name = candidate.proc->declaration->name;
        context.frame->function->isLibrary = context.sources.isLibrary(candidate.proc->declaration->span);
        const Values values = declareParameters(context, *candidate.proc, candidate.slots);
        const Value output = Value::data(addParameter(context, collector, true), true);
        emitInline(context, candidate, values, context.span(),
                   [&](const Value& element) { callMethod(context, output, "_add", {{{}, element}}); });
      });
}

const Type* yieldType(Context& context, const Candidate& candidate, const Values& values, Span callSpan) {
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  const Type* type = nullptr;
  probe(context, [&] {
    if (declaration.returnType != nullptr) {
      const SaveAndRestore inside(context.frame->scope,
                                  bindFormals(context, *candidate.proc, candidate.slots, values));
      type = typeArgument(context, analyzeType(context, *declaration.returnType)).type;
    } else if (!isBeingEmitted(context, candidate.proc)) {
      emitInline(context, candidate, values, callSpan,
                 [&](const Value& element) { type = storedType(context, element); });
    }
  });
  if (type == nullptr)
    fail(context, code::kInvalidReturn, callSpan,
         concat("cannot tell what '", declaration.name, "' yields, because it is recursive or overridden"),
         "declare the type, as in 'iter items(): int'");
  return type;
}

/// An iterator that is recursive or overridden cannot be inlined: it runs to its end before the loop begins.
void emitCollected(Context& context, const Candidate& candidate, const Values& values, Span callSpan,
                   bool dispatches, Consumer consume) {
  const Value collector = makeCollector(context, yieldType(context, candidate, values, callSpan));
  ir::Function* function = collectingFunction(context, candidate, collector.type);
  if (dispatches) {
    addDispatch(context, function, values[0].type->declaration,
                [&context, candidate, type = collector.type](const ir::Class* actual) {
                  return collectingFunction(context, findOverride(context, candidate, actual), type);
                });
  }
  Exprs arguments;
  for (size_t i = 0; i < values.size(); ++i) {
    if (candidate.slots[i].isPassed())
      arguments.push_back(passArgument(context, values[i], candidate.slots[i].intent,
                                       *function->parameters[arguments.size()]));
  }
  arguments.push_back(collector.expr);
  invoke(context, function, arguments, false, dispatches);
  forEachInOrder(context, collectedElements(context, collector), consume);
}

}  // namespace

Value callIterator(Context& context, const Candidate& candidate, const Values& values, bool dispatches) {
  Values stable;
  for (size_t i = 0; i < values.size(); ++i) {
    stable.push_back(stabilize(context, values[i]));
    const bool isScalar = values[i].is(ValueKind::Data) && !values[i].type->isAggregate() &&
                          isPlain(context, values[i].type) && !values[i].is(TypeKind::Atomic);
    if (isScalar && !refers(candidate.slots[i].intent))
      stable.back().expr = context.build().snapshot(stable.back().expr);
  }
  const ast::Loop* loop = independentLoop(*candidate.proc->declaration);
  if (loop != nullptr && !dispatches && !isBeingEmitted(context, candidate.proc))
    return sequenceValue(independentElements(context, candidate, stable, *loop));
  Sequence sequence;
  sequence.isSerial = true;
  sequence.generate = [&context, candidate, stable, dispatches, span = context.span()](Consumer consume) {
    if (dispatches || isBeingEmitted(context, candidate.proc)) {
      emitCollected(context, candidate, stable, span, dispatches, consume);
    } else {
      emitInline(context, candidate, stable, span, consume);
    }
  };
  return sequenceValue(std::move(sequence));
}

}  // namespace toyc::sema
