// Parallel loops and their `with` clauses.

#include <algorithm>

#include "frontend/walk.h"
#include "ir/walk.h"
#include "sema/lookahead/captures.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/writes.h"

namespace toyc::sema {
namespace {

using ast::LoopKind;
using ArrayIntents = std::vector<tree::ArrayIntent>;

Value outerVariable(Context& context, const ast::TaskIntent& intent) {
  const SaveAndRestore outside(context.frame->scope, context.frame->scope->parent);
  Value value = asData(context, lookUp(context, intent.name, intent.span));
  if (value.isParam)
    fail(context, code::kMisplaced, intent.span,
         concat("'", intent.name, "' is a param, so it takes no intent"));
  // An object's fields can be changed through any reference to it.
  const bool isOwnObject = intent.name == "this" && value.is(TypeKind::Class);
  if ((intent.intent == Intent::Ref && !isOwnObject) || intent.intent == Intent::Reduce)
    requireMutable(context, value, "changed by the loop");
  return value;
}

/// A reduction of values that are only bytes belongs to the loop; any other is merged under a lock.
bool needsLock(Context& context, const ast::TaskIntent& intent) {
  if (intent.intent != Intent::Reduce) return false;
  const Type* type = outerVariable(context, intent).type;
  return type->is(TypeKind::Array) || !isPlain(context, type) ||
         reductionClass(context, intent.reduction).isType();
}

void declareAccumulator(Context& context, const ast::TaskIntent& intent, const ir::Expr* variable) {
  Scope* scope = context.frame->scope;
  Symbol* symbol = define(context, scope, intent.name, intent.span, Value::data(variable, true));
  symbol->value.owner = symbol;
  scope->reductions[symbol] = intent.reduction;
}

/// Each task starts from the identity, and gives what it has gathered to the construct's one object of the
/// class.
void mergeByClassLater(Context& context, const ast::TaskIntent& intent, const ir::Expr* lock,
                       const Value& object) {
  const Value target = outerVariable(context, intent);
  const ir::Expr* identity = initialValue(context, callMethod(context, object, "identity"),
                                          intent.type != nullptr ? Value() : typeOf(context, target));
  const Value own = temporary(context, context.build().local(identity->type, identity));
  declareAccumulator(context, intent, own.expr);
  context.frame->scope->reducers[context.frame->scope->symbols.at(intent.name)] = object;
  addCleanup(context, [&context, object, target, own = own.shared(), lock] {
    markCpuOnly(context, "gpu-reduce-intent");
    whileLocked(context, lock, [&] {
      callMethod(context, object, "accumulate", {{{}, own}});
      assign(context, target, callMethod(context, object, "generate"));
    });
  });
}

/// The atomic operation that folds a number into an element of this type, if there is one.
std::optional<ir::Intrinsic> atomicFor(Name op, const Type* element) {
  using enum ir::Intrinsic;
  static const std::map<Name, ir::Intrinsic> kAtomics = {{"+", AtomicAdd},       {"min", AtomicMinimum},
                                                         {"max", AtomicMaximum}, {"&", AtomicAnd},
                                                         {"|", AtomicOr},        {"^", AtomicXor}};
  const auto found = kAtomics.find(op);
  if (found == kAtomics.end() || !element->isNumber() || element->bits < 32) return std::nullopt;
  return found->second == AtomicAdd || element->is(TypeKind::Int) ? std::optional(found->second)
                                                                  : std::nullopt;
}

void merge(Context& context, Name op, const Value& target, const Value& own) {
  if (!target.is(TypeKind::Array)) return accumulate(context, op, target, own, true);
  forEachInOrder(context, zip(context, {target, own}),
                 [&](const Value& pair) { merge(context, op, pair.items[0], pair.items[1]); });
}

void mergeLater(Context& context, const ast::TaskIntent& intent, const ir::Expr* lock, ArrayIntents* arrays) {
  tree::Builder& build = context.build();
  const Value target = outerVariable(context, intent);
  for (const Scope* scope = context.frame->scope;
       scope != nullptr && reductionClass(context, intent.reduction).isType(); scope = scope->parent) {
    if (const auto found = scope->reducers.find(target.owner); found != scope->reducers.end())
      return mergeByClassLater(context, intent, lock, found->second);
  }
  const Type* scalar = target.type;
  while (scalar->is(TypeKind::Array)) scalar = scalar->element;
  const Value identity = Value::data(makeReduction(context, intent.reduction, scalar).identity);
  const Value own =
      Value::data(build.local(target.is(TypeKind::Array) ? typeOf(context, target).type : target.type), true);
  if (arrays != nullptr && target.is(TypeKind::Array)) {
    if (const std::optional<ir::Intrinsic> atomic = atomicFor(intent.reduction, target.type->element))
      arrays->push_back({own.expr->variable, target.expr, *atomic,
                         combinerOf(context, intent.reduction, target.type->element)});
  }
  const auto withCopy = [&context, own](ir::Emit work) {
    context.build().append(tree::WithOwnCopy{own.expr->variable, nested(context, work)});
  };
  withCopy([&] { moveInto(context, own.expr, initialValue(context, identity, typeOf(context, target))); });
  declareAccumulator(context, intent, own.expr);
  addCleanup(context, [=, &context, op = intent.reduction, span = intent.span] {
    const SaveAndRestore at(context.build().span, span);
    withCopy([&] {
      markCpuOnly(context, "gpu-reduce-intent");
      whileLocked(context, lock, [&] { merge(context, op, target, own); });
      release(context, own.expr);
    });
  });
}

void declareTaskVariable(Context& context, const ast::TaskIntent& intent, const ir::Expr* lock) {
  const ast::Pattern name{.span = intent.span, .name = intent.name};
  const SaveAndRestore at(context.build().span, intent.span);
  const bool isNew = intent.type != nullptr || intent.initializer != nullptr;
  if (intent.intent == Intent::Reduce) return mergeLater(context, intent, lock, nullptr);
  if (!isNew && !copies(intent.intent)) {
    Value outer = outerVariable(context, intent);
    if (intent.intent != Intent::Ref) outer = outer.constant();
    define(context, context.frame->scope, intent.name, intent.span,
           refers(intent.intent) ? outer : borrowedByTask(context, outer));
    return;
  }
  Value value;
  if (!isNew || intent.initializer != nullptr)
    value = isNew ? analyze(context, *intent.initializer) : outerVariable(context, intent);
  if (refers(intent.intent))
    return bindNames(context, context.frame->scope, name, stabilize(context, asData(context, value)));
  value.owner = nullptr;
  const Value type = intent.type != nullptr
                         ? settleStorage(context, withDefaults(context, analyzeType(context, *intent.type)),
                                         context.frame->inlineArrayBytes)
                         : Value();
  const ir::Expr* initial = value.is(ValueKind::None)
                                ? defaultValue(context, requireType(context, type), intent.name)
                                : initialValue(context, value, type, intent.name);
  declareVariable(context, name,
                  intent.intent == Intent::In || intent.intent == Intent::Var ? Intent::Var : Intent::Const,
                  initial);
}

/// Whether this is a scalar that something can write while a parallel construct runs, under another name or
/// from another proc.
bool mayChangeMeanwhile(Context& context, const Symbol& symbol) {
  const Value& value = symbol.value;
  if (!value.is(ValueKind::Data) || !value.expr->isPlace() || value.expr->op == Op::ExternValue ||
      !isCopiedByDefault(context, value.type))
    return false;
  const ir::Variable* root = ir::rootVariable(value.expr);
  if (root == nullptr || root->isReference ||
      (value.owner != nullptr && value.owner != &symbol && value.owner->value.isMutable))
    return true;
  const Binding* binding = context.names.bindingOf(symbol);
  return value.isMutable && (symbol.scope->frame == nullptr || symbol.isAliased ||
                             (binding != nullptr && binding->isUsedByProc));
}

/// Each task's copy of an array or domain has the value from before any task could change it through a proc.
void captureCollection(Context& context, Scope& scope, const ast::TaskIntent& intent) {
  const Symbol* symbol = copies(intent.intent) && intent.type == nullptr && intent.initializer == nullptr
                             ? findSymbol(context, &scope, intent.name)
                             : nullptr;
  if (symbol == nullptr || symbol->state != Symbol::State::Ready || context.frame->position != nullptr ||
      (!symbol->value.is(TypeKind::Array) && !symbol->value.is(TypeKind::Domain)))
    return;
  const Binding* binding = context.names.bindingOf(*symbol);
  if (!refers(symbol->intent) && (binding == nullptr || !binding->isUsedByProc || !symbol->value.isMutable))
    return;
  const Value value = lookUp(context, intent.name, intent.span);
  if (storedType(context, value) != value.type) return;
  Value original = value;
  original.owner = nullptr;
  scope.captures[symbol] =
      temporary(context, context.build().local(value.type, takeValue(context, original))).expr;
}

/// Older Chapel programs write a loop's attributes as calls in its body.
void readBodyAttributes(Context& context, const ast::Block& body, ir::ParallelLoop& loop) {
  for (const ast::Stmt* statement : body.statements) {
    const ast::Call* call = ast::callOf(*statement);
    if (call == nullptr || !isAttributeCall(context, *call)) continue;
    if (call->arguments.empty()) {
      loop.demand = ir::GpuDemand::AssertOnGpu;
    } else {
      loop.blockSize =
          checkedAttribute(context, "gpu.blockSize", *call->arguments.back().value, kMaxBlockSize);
    }
  }
}

void takeAttributes(Context& context, ir::ParallelLoop& loop) {
  LoopAttributes* attributes = context.frame->attributes;
  if (attributes == nullptr) return;
  attributes->isUsed = true;
  loop.demand = std::max(loop.demand, attributes->demand);
  loop.iterationsPerThread = attributes->iterationsPerThread;
  if (attributes->blockSize != nullptr) loop.blockSize = attributes->blockSize;
}

void emitLoop(Context& context, const ast::Loop& loop, const Sequence& sequence, ParallelPlan plan,
              Exit end) {
  const ast::LoopHeader& header = loop.header;
  const SaveAndRestore inside(context.frame->scope, parallelScope(context, header.span, header.intents));
  const ir::Expr* lock = nullptr;
  for (const ast::TaskIntent& intent : header.intents) {
    if (needsLock(context, intent)) {
      lock = makeLock(context);
    } else if (intent.intent == Intent::Reduce) {
      const Value target = stabilize(context, outerVariable(context, intent));
      ir::Reduction& reduction = plan.loop.reductions.emplace_back(
          makeReduction(context, intent.reduction, target.type, intent.name));
      reduction.target = target.expr;
      declareAccumulator(context, intent, context.build().use(reduction.variable));
    }
  }
  const IteratorTask task(context);
  const SaveAndRestore attributes(context.frame->attributes);
  if (context.frame->attributes == nullptr && context.frame->taskSetup != nullptr &&
      context.frame->position == nullptr)
    context.frame->attributes = context.frame->taskSetup->attributes;
  plan.setup = [&](ArrayIntents& arrays) {
    for (const ast::TaskIntent& intent : header.intents) {
      const SaveAndRestore at(context.build().span, intent.span);
      if (needsLock(context, intent)) mergeLater(context, intent, lock, &arrays);
    }
    declareTaskVariables(context, header.intents, lock);
    task.begin();
  };
  forEachInParallel(context, sequence, std::move(plan),
                    [&](const Value& element) { analyzeIteration(context, loop, element, end); });
}

}  // namespace

bool isAttributeCall(Context& context, const ast::Call& call) {
  const auto* callee = call.callee->as<ast::Identifier>();
  if (callee == nullptr) return false;
  const size_t count = call.arguments.size();
  const auto* primitive = count == 2 ? call.arguments[0].value->as<ast::String>() : nullptr;
  if (callee->name == "__primitive") return primitive != nullptr && primitive->value == "gpu set blockSize";
  const bool hasForm =
      (callee->name == "assertOnGpu" && count == 0) || (callee->name == "setBlockSize" && count == 1);
  return hasForm && findSymbol(context, context.frame->scope, callee->name) == nullptr;
}

std::optional<Value> threadCoordinate(Context& context, Name primitive) {
  constexpr int64_t kDefaultBlockSize = 512;
  tree::Builder& build = context.build();
  const LoopPosition* position = context.frame->position;
  if (position == nullptr || !primitive.starts_with("gpu ") || !primitive.ends_with(" x"))
    return std::nullopt;
  // A loop with a block size gives its threads the iterations in order, so the coordinates hold on either
  // side.
  if (position->loop->blockSize == nullptr) position->loop->blockSize = build.constant(kDefaultBlockSize);
  const ir::Expr* size = position->loop->blockSize;
  const ir::Expr* each = position->loop->iterationsPerThread != nullptr ? position->loop->iterationsPerThread
                                                                        : build.constant(1);
  const ir::Expr* order =
      build.binary(Op::Divide, orderOf(context, position->positions, position->counts), each);
  const ir::Expr* perBlock = build.multiply(size, each);
  const ir::Expr* result = nullptr;
  if (primitive == "gpu threadIdx x") result = build.binary(Op::Remainder, order, size);
  if (primitive == "gpu blockIdx x") result = build.binary(Op::Divide, order, size);
  if (primitive == "gpu blockDim x") result = size;
  if (primitive == "gpu gridDim x")
    result = build.binary(
        Op::Divide,
        build.add(product(context, position->counts), build.subtract(perBlock, build.constant(1))), perBlock);
  return result != nullptr ? std::optional(Value::data(build.convert(result, context.types.integer(32))))
                           : std::nullopt;
}

Scope* captureScope(Context& context, Span header, const std::vector<ast::TaskIntent>& intents, Span body) {
  Scope* scope = makeScope(context, context.frame->scope);
  for (const ast::TaskIntent& intent : intents) {
    const Value type = intent.intent == Intent::Reduce ? reductionClass(context, intent.reduction) : Value();
    if (!type.isType()) continue;
    const Value target = asData(context, lookUp(context, intent.name, intent.span));
    const Value object = makeReducer(
        context, type, intent.type != nullptr ? analyzeType(context, *intent.type) : typeOf(context, target));
    callMethod(context, object,
               hasMember(context, object, "initialAccumulate") ? "initialAccumulate" : "accumulate",
               {{{}, target}});
    scope->reducers[target.owner] = object;
  }
  for (const ast::TaskIntent& intent : intents) captureCollection(context, *scope, intent);
  std::vector<Mention> captured;
  for (const Mention& mention : capturesOf(context.names.bindings(body), header, body)) {
    if (std::ranges::find(intents, mention.name, &ast::TaskIntent::name) == intents.end())
      captured.push_back(mention);
  }
  // For a scalar, `const` says what no intent does.
  for (const ast::TaskIntent& intent : intents) {
    if (intent.intent == Intent::Const && intent.type == nullptr && intent.initializer == nullptr)
      captured.push_back({intent.span, intent.name});
  }
  for (const Mention& mention : captured) {
    const Symbol* symbol = findSymbol(context, scope, mention.name);
    if (symbol == nullptr || symbol->state != Symbol::State::Ready || !mayChangeMeanwhile(context, *symbol))
      continue;
    Value value;
    compiles(context, [&] { value = findName(context, mention.name, mention.span); });
    if (!value.is(ValueKind::Data) || !ir::equal(value.expr, symbol->value.expr)) continue;
    const ir::Expr* copy = scope->captures[symbol] = context.build().snapshot(value.expr);
    if (copy != value.expr) copy->variable->name = mention.name;
  }
  return scope;
}

Value borrowedByTask(Context& context, const Value& value) {
  if (!value.is(TypeKind::Class) || !isOwning(value.type) || isProc(value.type) ||
      context.sources.isLibrary(context.span()))
    return value;
  Value borrow = convert(context, value, borrowed(context, value.type));
  borrow.owner = value.owner;
  borrow.frozenBy = value.frozenBy;
  borrow.mayShare = value.type->management == ir::Management::Shared;
  return borrow;
}

Scope* parallelScope(Context& context, Span header, const std::vector<ast::TaskIntent>& intents) {
  Scope* scope = makeScope(context, context.frame->scope);
  scope->parallelHeader = header;
  scope->intents = &intents;
  return scope;
}

void declareTaskVariables(Context& context, const std::vector<ast::TaskIntent>& intents,
                          const ir::Expr* lock) {
  for (const ast::TaskIntent& intent : intents) {
    if (intent.intent == Intent::Reduce && context.frame->scope->symbols.contains(intent.name)) continue;
    if (intent.intent == Intent::Reduce && lock == nullptr)
      fail(context, code::kUnsupportedUse, intent.span, "a reduce intent here is not supported",
           "use a 'forall' statement");
    declareTaskVariable(context, intent, lock);
  }
}

void forEachInParallel(Context& context, const Sequence& sequence, ParallelPlan plan, Consumer consume,
                       Consumer afterScan) {
  Frame& frame = *context.frame;
  tree::Builder& build = frame.build;
  if (sequence.candidates) {
    return forEachInParallel(context, *sequence.candidates, std::move(plan),
                             [&](const Value& index) { sequence.filter(index, FilterPart::Whole, consume); });
  }
  const bool isPlainLoop = plan.loop.reductions.empty() && !plan.loop.scan && !plan.setup;
  if (sequence.isUnbounded)
    fail(context, code::kNotIterable, {}, "a parallel loop cannot run over an unbounded range");
  // An array that an error leaves half made is undone in order.
  const bool mayUseTasks = isPlainLoop && frame.handler.slot == nullptr && frame.attributes == nullptr;
  if (const std::optional<Sequence> version = mayUseTasks ? parallelVersion(context, sequence) : std::nullopt)
    return forEachInTasks(context, *version, [&] { return frame.scope; }, consume);
  if (sequence.isSerial && isPlainLoop) return forEachInOrder(context, sequence, consume);
  // One task runs all of a sequence that must be in order.
  const Exprs counts = sequence.isSerial ? Exprs{build.constant(1)} : sequence.counts;
  for (size_t i = 0; !sequence.isSerial && i < sequence.areCountable.size(); ++i)
    requireCountable(context, sequence.areCountable[i]);
  takeAttributes(context, plan.loop);
  Exprs positions;
  for (size_t i = 0; i < counts.size(); ++i) {
    plan.loop.indices.push_back(context.program.makeVariable({}, context.types.integer(), build.span));
    plan.loop.indices.back()->isConstant = true;
    positions.push_back(build.use(plan.loop.indices.back()));
  }
  const SaveAndRestore noAttributes(frame.attributes, static_cast<LoopAttributes*>(nullptr));

  const SaveAndRestore inlined(frame.inlineArrayBytes, plan.setup ? kLoopArrayBytes : kInlineArrayBytes);
  const LoopPosition position{&plan.loop, counts, positions};
  const SaveAndRestore outermost(frame.position, frame.position != nullptr ? frame.position : &position);
  const size_t outer = frame.cleanups.size();
  tree::Parallel node{.counts = counts};
  if (plan.setup) node.setup = build.collect([&] { plan.setup(node.arrays); });
  // A `foreach` stays on the locale that reaches it.
  const bool staysHere = sequence.isSerial || plan.loop.origin == ir::LoopOrigin::Foreach;
  const ir::Expr* placement = staysHere ? nullptr : placementOf(context, sequence.domain, counts);
  node.body = nested(context, [&] {
    declarePlacement(context, placement);
    if (!sequence.isSerial) return consume(sequence.at(positions));
    markCpuOnly(context, "gpu-serial-iterator");
    forEachInOrder(context, sequence, consume);
  });
  endCleanups(context, outer);
  if (afterScan) node.afterScan = nested(context, [&] { afterScan(Value::data(build.tuple(positions))); });
  node.loop = std::move(plan.loop);
  build.append(std::move(node));
}

void analyzeParallelLoop(Context& context, const ast::Loop& loop) {
  Frame& frame = *context.frame;
  const ast::LoopHeader& header = loop.header;
  const bool isForeach = header.kind == LoopKind::Foreach;
  if (header.iterand == nullptr)
    fail(context, code::kNotIterable, header.span, "this loop has nothing to run over");
  Sequence sequence;
  {
    const SaveAndRestore noAttributes(frame.attributes, static_cast<LoopAttributes*>(nullptr));
    sequence = iterate(context, analyzeIterand(context, *header.iterand));
  }
  if (sequence.isUnrolled && !context.sources.isLibrary(header.span))
    fail(context, code::kNotIterable, header.span,
         "the elements of this tuple differ in type, so only a 'for' loop can run over it");
  ParallelPlan plan{{.origin = isForeach ? ir::LoopOrigin::Foreach : ir::LoopOrigin::Forall}};
  readBodyAttributes(context, *loop.body, plan.loop);
  const SaveAndRestore inside(frame.scope,
                              captureScope(context, header.span, header.intents, loop.body->span));
  const SaveAndRestore at(frame.build.span, header.span);
  const SaveAndRestore noReturn(frame.enclosure, isForeach ? frame.enclosure : "a 'forall' loop");
  const SaveAndRestore innerLoops(frame.loops, isForeach ? frame.loops : std::vector<LoopExits>());
  if (isForeach)
    return withExit(context, [&](Exit end) { emitLoop(context, loop, sequence, std::move(plan), end); });
  const std::optional<Sequence> version = parallelVersion(context, sequence);
  if (!version)
    return wrapTaskErrors(context, [&] { emitLoop(context, loop, sequence, std::move(plan), {}); });
  scoped(context, [&] {
    const ir::Expr* lock = makeLock(context);
    const auto declare = [&] {
      frame.scope = parallelScope(context, header.span, header.intents);
      declareTaskVariables(context, header.intents, lock);
      return frame.scope;
    };
    // What the iterator throws outside its tasks is no task's error.
    forEachInTasks(context, *version, declare, [&](const Value& element) {
      wrapTaskErrors(context, [&] { analyzeIteration(context, loop, element, {}); });
    });
  });
}

}  // namespace toyc::sema
