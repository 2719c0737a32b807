// `on`, `begin`, `cobegin`, `coforall` and `sync`.

#include <algorithm>

#include "ir/walk.h"
#include "sema/aggregates.h"
#include "sema/calls.h"
#include "sema/conversions.h"
#include "sema/errors.h"
#include "sema/expressions.h"
#include "sema/names.h"
#include "sema/ownership.h"
#include "sema/sequences.h"
#include "sema/statements.h"

namespace toyc::sema {
namespace {

constexpr Name kReason = "gpu-task";

const Type* groupType(Context& context) { return context.types.pointer(context.types.voidType(), true); }

/// What the tasks of one `coforall` or `cobegin` share.
struct Team {
  const ir::Expr* group = nullptr;
  const ir::Expr* lock = nullptr;
  /// Holds the first error that a task throws; null where an error halts the program.
  const ir::Expr* error = nullptr;
};

/// The group's tasks are waited for at the end of the current scope.
const ir::Expr* beginGroup(Context& context, bool isSync) {
  const ir::Expr* group =
      callRuntime(context, "toy_begin_group", groupType(context), {context.build().boolean(isSync)}, kReason);
  addCleanup(context, [&context, group, span = context.span()] {
    const SaveAndRestore at(context.build().span, span);
    callRuntime(context, "toy_end_group", context.types.voidType(), {group}, kReason);
  });
  return group;
}

/// Runs `spawnAll`, waits for its tasks, and passes on their first error.
void runTeam(Context& context, llvm::function_ref<void(const Team&)> spawnAll) {
  ir::Builder& build = context.build();
  Team team{.lock = makeLock(context)};
  if (context.frame->handler.slot != nullptr)
    team.error = temporary(context, build.local(errorType(context), build.zero(errorType(context)))).expr;
  scoped(context, [&] {
    team.group = beginGroup(context, false);
    spawnAll(team);
  });
  if (team.error == nullptr || context.frame->hasLeft) return;
  emitIf(context, build.binary(Op::NotEqual, team.error, build.zero(team.error->type)),
         [&] { throwError(context, temporary(context, moveOut(context, Value::data(team.error)))); });
}

void runTask(Context& context, const Team& team, ir::Emit body) {
  if (team.error == nullptr) return scoped(context, body);
  ir::Builder& build = context.build();
  const Value own = temporary(context, build.local(team.error->type, build.zero(team.error->type)));
  withExit(context, [&](Exit failed) {
    const SaveAndRestore handler(context.frame->handler, Handler{own.expr, failed});
    body();
  });
  if (context.frame->hasLeft) return;
  emitIf(context, build.binary(Op::NotEqual, own.expr, build.zero(own.type)), [&] {
    whileLocked(context, team.lock, [&] {
      build.branch(build.binary(Op::Equal, team.error, build.zero(own.type)),
                   [&] { build.assign(team.error, moveOut(context, own)); });
    });
  });
}

/// A task takes a copy of a value that is only bytes, since its creator may go on to change or leave it.
bool isCopied(Context& context, const ir::Variable& variable) {
  const Type* type = variable.type;
  return !variable.isReference && isPlain(context, type) && !ir::holds(type, TypeKind::Atomic) &&
         (type->isHeapArray() || !ir::holds(type, TypeKind::Array));
}

/// `prepare` declares what the task owns; `body` is what it does.
void spawn(Context& context, const Team& team, Span header, const std::vector<ast::TaskIntent>& intents,
           ir::Emit prepare, ir::Emit body) {
  Frame& frame = *context.frame;
  Scope* scope = parallelScope(context, header, intents);
  const SaveAndRestore<Control> inside(
      frame, Control{.scope = scope, .instance = frame.instance, .enclosure = "a task"});
  const size_t outer = frame.cleanups.size();
  const size_t start = frame.build.block->size();
  declareTaskVariables(context, intents, team.lock);
  if (prepare) prepare();
  std::set<const ir::Variable*> owned;
  std::set<const ir::Variable*> shared;
  for (size_t i = start; i < frame.build.block->size(); ++i) owned.insert((*frame.build.block)[i]->variable);
  for (const ast::TaskIntent& intent : intents) {
    const Value& value = scope->symbols.at(intent.name)->value;
    if (refers(intent.intent) && value.expr != nullptr) shared.insert(ir::rootVariable(value.expr));
  }
  ir::Block task = nested(context, [&] {
    scoped(context, [&] { runTask(context, team, body); });
    if (!frame.hasLeft) emitCleanups(context, outer);
  });
  frame.cleanups.resize(outer);
  ir::forEachStmt(task, [&](ir::Stmt& stmt) {
    if (stmt.kind == ir::StmtKind::Assign) shared.insert(ir::rootVariable(stmt.operands[0]));
  });
  Exprs operands = {team.group};
  for (ir::Variable* variable : ir::freeVariables(task)) {
    if (owned.contains(variable) ? !variable->isReference
                                 : !shared.contains(variable) && isCopied(context, *variable))
      operands.push_back(frame.build.use(variable));
  }
  frame.build.append(ir::StmtKind::Spawn, std::move(operands))->blocks = {std::move(task)};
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
  ir::Builder& build = context.build();
  build.labelled(ir::StmtKind::Loop, [&](uint32_t label) {
    const ir::Expr* wasHeld =
        build.intrinsic(ir::Intrinsic::AtomicExchange, {lock, build.boolean(true)}, context.types.boolean());
    build.branch(build.unary(Op::Not, wasHeld), [&] { build.leave(label); });
  });
  body();
  build.intrinsic(ir::Intrinsic::AtomicStore, {lock, build.boolean(false)});
}

void analyzeTask(Context& context, const ast::Task& statement) {
  const Span header = {statement.span.file, statement.span.begin,
                       std::max(statement.span.begin, statement.body->span.begin - 1)};
  const SaveAndRestore at(context.build().span, header);
  const auto body = [&] { analyzeBlock(context, *statement.body); };
  if (statement.taskKind == ast::TaskKind::Begin)
    return spawn(context, {context.build().zero(groupType(context))}, header, statement.intents, {}, body);
  if (statement.taskKind == ast::TaskKind::Sync) {
    beginGroup(context, true);
    return body();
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

void analyzeCoforall(Context& context, const ast::Loop& loop) {
  const Sequence sequence = iterate(context, analyze(context, *loop.header.iterand));
  const SaveAndRestore at(context.build().span, loop.header.span);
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
  ir::Builder& build = context.build();
  const Value value = asData(context, analyze(context, where));
  const Composite* composite = compositeOf(context, value.type);
  const bool isLocale = composite != nullptr && composite->aggregate == &coreAggregate(context, "locale");
  const ir::Expr* id = build.snapshot(
      memberOf(context, isLocale ? value : callCore(context, "_localeOf", {value}), "_id", {}).expr);
  const SaveAndRestore at(build.span, Span{where.span.file, context.frame->statement.begin, where.span.end});
  const SaveAndRestore launches(context.frame->inlineArrayBytes, int64_t{0});
  const ir::Block* outer = build.block;
  Construction* construction = context.frame->construction;
  const bool builds = construction != nullptr && construction->block == outer;
  ir::Block block = build.collect([&] {
    if (builds) construction->block = build.block;
    scoped(context, [&] {
      const ir::Expr* previous = callRuntime(context, "toy_enter_locale", id->type, {id}, "gpu-on");
      addCleanup(context, [&context, previous] {
        callRuntime(context, "toy_enter_locale", previous->type, {previous}, "gpu-on");
      });
      body();
    });
  });
  if (builds) construction->block = outer;
  ir::Stmt* stmt = build.append(ir::StmtKind::On);
  stmt->blocks = {std::move(block)};
  stmt->locale = isLocale ? value.locale : ir::LocaleKind::Unknown;
}

}  // namespace toyc::sema
