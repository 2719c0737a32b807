// `on`, `begin`, `cobegin`, `coforall` and `sync`.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/walk.h"
#include "sema/flow/sharing.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

constexpr Name kReason = "gpu-task";

const Type* groupType(Context& context) { return context.types.pointer(context.types.voidType(), true); }

/// What the tasks of one `coforall` or `cobegin` share. A `begin` finds its group and sink at run time.
struct Team {
  const ir::Expr* group = nullptr;
  const ir::Expr* lock = nullptr;
  /// Gathers the errors that the tasks throw; null where an error halts the program.
  const ir::Expr* sink = nullptr;
  bool isBegin = false;
};

/// A lock, and the TaskErrors so far or nil.
const Type* sinkType(Context& context) {
  return context.types.tuple({context.types.atomic(context.types.boolean()), errorType(context)});
}

/// Runs `work`, which waits for its tasks, and passes on their errors. It gets null if nothing can catch
/// those.
void withErrorSink(Context& context, llvm::function_ref<void(const ir::Expr* sink)> work) {
  if (context.frame->handler.slot == nullptr) return scoped(context, [&] { work(nullptr); });
  tree::Builder& build = context.build();
  const ir::Expr* sink = build.local(sinkType(context), build.zero(sinkType(context)));
  const ir::Expr* errors = build.field(sink, 1);
  const auto passOn = [&context, errors] {
    emitIf(context, context.build().binary(Op::NotEqual, errors, context.build().zero(errors->type)),
           [&] { rethrow(context, errors); });
  };
  // A `return` that leaves a `sync` statement has no handler to go to.
  std::vector<Cleanup>& cleanups = context.frame->cleanups;
  const size_t own = cleanups.size();
  addCleanup(context, passOn, {.when = tree::When::OnSuccess});
  undoOnError(context, [&context, errors] { release(context, errors); });
  scoped(context, [&] { work(sink); });
  for (const size_t index : {own, own + 1}) cancelCleanup(context, cleanups[index]);
  if (!context.frame->hasLeft) passOn();
}

/// The group's tasks are waited for at the end of the current scope.
const ir::Expr* beginGroup(Context& context, bool isSync) {
  tree::Builder& build = context.build();
  endsWithScope(context);
  return build.use(build.append(tree::TaskGroup{build.result(groupType(context)), isSync}).group);
}

/// Runs `spawnAll`, waits for its tasks, and passes on their errors.
void runTeam(Context& context, llvm::function_ref<void(const Team&)> spawnAll) {
  const ir::Expr* lock = makeLock(context);
  withErrorSink(context, [&](const ir::Expr* sink) { spawnAll({beginGroup(context, false), lock, sink}); });
}

void handOver(Context& context, const Team& team, const ir::Expr* error) {
  tree::Builder& build = context.build();
  const ir::Expr* sink = team.sink;
  if (team.isBegin) {
    const ir::Expr* address = context.build().callRuntime("toy_error_sink", groupType(context), {}, kReason);
    emitIf(context, build.binary(Op::Equal, address, build.zero(address->type)),
           [&] { rethrow(context, error); });
    sink = build.dereference(
        build.snapshot(build.convert(address, context.types.pointer(sinkType(context), true))));
  }
  whileLocked(context, build.field(sink, 0), [&] {
    scoped(context, [&] {
      build.assign(build.field(sink, 1),
                   takeValue(context, callCore(context, "_withTaskError",
                                               {temporary(context, build.snapshot(build.field(sink, 1))),
                                                temporary(context, build.snapshot(error))})));
    });
  });
}

void runTask(Context& context, const Team& team, ir::Emit body) {
  Frame& frame = *context.frame;
  const SaveAndRestore own(frame.taskHandler, Handler());
  if (team.sink == nullptr && !team.isBegin) return scoped(context, body);
  interceptErrors(
      context,
      [&] {
        frame.taskHandler = frame.handler;
        body();
      },
      [&](const ir::Expr* error) { handOver(context, team, error); });
}

/// A task takes a copy of a value that is only bytes, since its creator may go on to change or leave it.
bool isCopied(Context& context, const ir::Variable& variable) {
  const Type* type = variable.type;
  return type != nullptr && !variable.isReference && isPlain(context, type) &&
         !ir::holds(type, TypeKind::Atomic) && (type->isHeapArray() || !ir::holds(type, TypeKind::Array));
}

/// `prepare` declares what the task owns; `body` is what it does.
void spawn(Context& context, const Team& team, Span header, const std::vector<ast::TaskIntent>& intents,
           ir::Emit prepare, ir::Emit body) {
  Frame& frame = *context.frame;
  Scope* scope = parallelScope(context, header, intents);
  const SaveAndRestore<Control> inside(frame, Control{.scope = scope,
                                                      .instance = frame.instance,
                                                      .generator = frame.generator,
                                                      .taskSetup = frame.taskSetup,
                                                      .construction = frame.construction,
                                                      .enclosure = "a task"});
  const size_t outer = frame.cleanups.size();

  const size_t yields = frame.yields;
  const IteratorTask iteratorTask(context);
  tree::Spawn task{.group = team.group, .isBegin = team.isBegin};
  // What the creator makes for the task moves to the task's own stack.
  Exprs owned;
  task.prologue = frame.build.collect([&] {
    declareTaskVariables(context, intents, team.lock);
    iteratorTask.begin();
    if (prepare) prepare();
    for (const Cleanup& each : llvm::drop_begin(frame.cleanups, outer)) {
      if (each.isLive && each.node != nullptr && each.node->variable != nullptr)
        owned.push_back(noteDeparture(context, frame.build.use(each.node->variable)));
    }
  });
  task.body = nested(context, [&] {
    const SaveAndRestore deeper(frame.tasks, frame.tasks + 1);
    for (const ir::Expr* variable : owned) noteArrival(context, variable);
    runTask(context, team, body);
  });
  endCleanups(context, outer);

  std::set<const ir::Variable*> referred;
  for (const ast::TaskIntent& intent : intents) {
    const Value& value = scope->symbols.at(intent.name)->value;
    if (refers(intent.intent) && value.expr != nullptr) referred.insert(ir::rootVariable(value.expr));
  }
  const auto takesCopy = [&](const ir::Variable& variable) {
    return !referred.contains(&variable) && isCopied(context, variable);
  };
  // The body of a loop over this iterator has intents of its own, and may change what it passes on.
  task.shared = flow::findShared(task, takesCopy, frame.yields != yields);
  frame.build.append(std::move(task));
}

/// An iterator goes on to change what it has yielded, so each task owns its index, unless that is a lasting
/// place.
Value ownIndex(Context& context, const Value& value, bool isLasting) {
  Value result = value;
  for (Value& item : result.items) item = ownIndex(context, item, isLasting);
  if (!value.is(ValueKind::Data) || (value.expr->isPlace() && (value.isMutable || isLasting)))
    return stabilize(context, result);
  const ir::Expr* copy = takeValue(context, value.shared());
  return value.part(temporary(context, context.build().local(copy->type, copy)).expr);
}

}  // namespace

const ir::Expr* makeLock(Context& context) {
  const Type* type = context.types.atomic(context.types.boolean());
  return context.build().local(type, context.build().zero(type));
}

void whileLocked(Context& context, const ir::Expr* lock, ir::Emit body) {
  context.build().append(tree::Locked{lock, context.build().collect(body)});
}

void analyzeTask(Context& context, const ast::Task& statement) {
  const Span header = {statement.span.file, statement.span.begin,
                       std::max(statement.span.begin, statement.body->span.begin - 1)};
  const SaveAndRestore at(context.build().span, header);
  const auto body = [&] { analyzeBlock(context, *statement.body); };
  const SaveAndRestore inside(context.frame->scope);
  if (statement.taskKind != ast::TaskKind::Sync)
    context.frame->scope = captureScope(context, header, statement.intents, statement.body->span);
  if (statement.taskKind == ast::TaskKind::Begin)
    return spawn(context, {.group = context.build().zero(groupType(context)), .isBegin = true}, header,
                 statement.intents, {}, body);
  if (statement.taskKind == ast::TaskKind::Sync) {
    return withErrorSink(context, [&](const ir::Expr* sink) {
      const ir::Expr* group = beginGroup(context, true);
      if (sink != nullptr)
        context.build().callRuntime(
            "toy_set_error_sink", context.types.voidType(),
            {group, context.build().convert(context.build().addressOf(sink), group->type)}, kReason);
      wrapTaskErrors(context, body);
    });
  }
  runTeam(context, [&](const Team& team) {
    for (const ast::Stmt* each : statement.body->statements) {
      spawn(context, team, header, statement.intents, {}, [&] {
        const SaveAndRestore own(context.frame->scope, makeScope(context, context.frame->scope));
        declareAhead(context, context.frame->scope, {each});
        analyzeStatement(context, *each);
      });
    }
  });
}

void analyzeSerial(Context& context, const ast::Serial& statement) {
  tree::Builder& build = context.build();

  const ir::Expr* wanted =
      statement.condition != nullptr
          ? build.snapshot(asCondition(context, analyzeRead(context, *statement.condition)).expr)
          : build.boolean(true);
  const size_t start = build.block->size();
  analyzeBlock(context, *statement.body);
  build.append(tree::Serial{wanted, build.takeFrom(start)});
}

void analyzeCoforall(Context& context, const ast::Loop& loop) {
  const Sequence sequence = iterate(context, analyzeIterand(context, *loop.header.iterand));
  const SaveAndRestore at(context.build().span, loop.header.span);
  const SaveAndRestore inside(context.frame->scope,
                              captureScope(context, loop.header.span, loop.header.intents, loop.body->span));
  runTeam(context, [&](const Team& team) {
    forEachInOrder(context, sequence, [&](const Value& element) {
      Value index;
      spawn(
          context, team, loop.header.span, loop.header.intents,
          [&] { index = ownIndex(context, element, sequence.hasPositions()); },
          [&] { analyzeIteration(context, loop, index, {}); });
    });
  });
}

void emitOn(Context& context, const ast::Expr& where, ir::Emit body) {
  tree::Builder& build = context.build();
  const Value value = asData(context, analyzeRead(context, where));
  const Composite* composite = compositeOf(context, value.type);
  const bool isLocale = composite != nullptr && composite->aggregate == &coreAggregate(context, "locale");
  const ir::Expr* id = build.snapshot(
      memberOf(context, isLocale ? value : callCore(context, "_localeOf", {value}), "_id", {}).expr);
  const SaveAndRestore at(build.span, Span{where.span.file, context.frame->statement.begin, where.span.end});
  const SaveAndRestore launches(context.frame->inlineArrayBytes, int64_t{0});
  const tree::Block* outer = build.block;
  Construction* construction = context.frame->construction;
  const bool builds = construction != nullptr && construction->block == outer;
  tree::Block block = build.collect([&] {
    if (!builds) return scoped(context, body);
    const SaveAndRestore inside(construction->block, static_cast<decltype(construction->block)>(build.block));
    scoped(context, body);
  });
  build.append(tree::On{id, isLocale ? value.locale : ir::LocaleKind::Unknown, std::move(block)});
}

}  // namespace toyc::sema
