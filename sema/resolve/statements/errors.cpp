#include "sema/resolve/interface/errors.h"

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

const Type* baseError(Context& context) {
  return instantiate(context, coreAggregate(context, "Error"), {})->type;
}

void catchFrom(Context& context, const ast::Try& statement, size_t index, const ir::Expr* slot) {
  tree::Builder& build = context.build();
  if (index == statement.catches.size()) {
    const SaveAndRestore handler(context.frame->handler,
                                 statement.halts ? Handler() : context.frame->handler);
    return rethrow(context, slot);
  }
  const ast::Catch& clause = statement.catches[index];
  const Type* type = clause.type != nullptr ? typeArgument(context, analyzeType(context, *clause.type)).type
                                            : baseError(context);
  if (!type->is(TypeKind::Class) || !type->declaration->derivesFrom(baseError(context)->declaration)) {
    fail(context, code::kInvalidType, {},
         concat("only a subclass of 'Error' can be caught, not '", type, "'"));
  }
  const auto handle = [&] {
    const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
    scoped(context, [&] {
      declareVariable(
          context, clause.binding, Intent::Var,
          build.convert(slot, context.types.reference(type->declaration, ir::Management::Owned, false)));
      analyzeBlock(context, *clause.body);
    });
  };
  if (type->declaration == baseError(context)->declaration) return handle();
  emitBranches(context, isInstance(context, slot, type), handle,
               [&] { catchFrom(context, statement, index + 1, slot); });
}

}  // namespace

tree::Cleanup& undoOnError(Context& context, std::function<void()> undo, bool startsActive) {
  const auto resolve = [&context, undo = std::move(undo)] {
    const SaveAndRestore finished(context.frame->construction, static_cast<Construction*>(nullptr));
    undo();
  };
  return addCleanup(context, resolve, {.when = tree::When::OnError, .startsActive = startsActive});
}

void guarded(Context& context, ir::Emit work, ir::Emit undo) {
  Frame& frame = *context.frame;
  if (frame.handler.slot == nullptr) return work();
  const size_t own = frame.cleanups.size();
  undoOnError(context, undo);
  work();
  cancelCleanup(context, frame.cleanups[own]);
  resolveCleanup(context, std::exchange(frame.cleanups[own], {}));
}

const Type* errorType(Context& context) {
  return context.resolved.errorType =
             context.types.reference(baseError(context)->declaration, ir::Management::Owned, true);
}

tree::Handler routeError(Context& context) {
  Frame& frame = *context.frame;
  const Handler handler = frame.handler;
  if (handler.slot == nullptr) {
    const Type* error =
        context.types.reference(errorType(context)->declaration, ir::Management::Borrowed, false);
    if (context.resolved.uncaught == nullptr)
      context.resolved.uncaught = coreFunction(context, "_uncaught", {standIn(context, error)});
  } else if (handler.exit.label != 0) {
    noteJump(context, handler.exit);
  } else {
    noteExit(context, 0);
    frame.throws = true;
  }
  return {handler.slot, handler.exit.label};
}

void throwError(Context& context, const Value& error) {
  tree::Builder& build = context.build();
  markCpuOnly(context, "gpu-throw");
  const Value type = Value::of(errorType(context));
  const ir::Expr* thrown = initialValue(context, error, type);
  if (error.is(TypeKind::Nil) || error.type->isNilable) {
    thrown = build.local(type.type, thrown);
    emitIf(context, build.binary(Op::Equal, thrown, build.zero(type.type)),
           [&] { build.assign(thrown, initialValue(context, callCore(context, "_nilThrown", {}), type)); });
  }
  thrown = build.snapshot(thrown);
  const Type* borrowed = context.types.reference(type.type->declaration, ir::Management::Borrowed, true);
  callCore(context, "_noteThrow", {Value::data(build.convert(thrown, borrowed))});
  rethrow(context, thrown);
}

void rethrow(Context& context, const ir::Expr* error) {
  context.build().append(tree::Throw{error, routeError(context)});
  context.frame->hasLeft = true;
}

void interceptErrors(Context& context, ir::Emit work,
                     llvm::function_ref<void(const ir::Expr* error)> handle) {
  Frame& frame = *context.frame;
  tree::Builder& build = frame.build;
  const ir::Expr* slot = build.use(context.program.makeVariable({}, errorType(context), build.span));
  const Exit caught{context.program.makeLabel(), frame.cleanups.size(), frame.tasks};
  const size_t start = build.block->size();
  {
    const SaveAndRestore handler(frame.handler, Handler{slot, caught});
    scoped(context, work);
  }
  if (frame.usedLabels.erase(caught.label) == 0) return;
  tree::Try& node = build.append(tree::Try{slot->variable, caught.label, build.takeFrom(start)});
  bool catchesLeave = false;
  node.catches = nested(context, [&] {
    handle(slot);
    catchesLeave = frame.hasLeft;
  });
  frame.hasLeft &= catchesLeave;
}

void wrapTaskErrors(Context& context, ir::Emit work) {
  if (context.frame->handler.slot == nullptr) return work();
  interceptErrors(context, work, [&](const ir::Expr* error) {
    const Value none = Value::data(context.build().zero(error->type));
    rethrow(context,
            takeValue(context, callCore(context, "_withTaskError",
                                        {none, temporary(context, context.build().snapshot(error))})));
  });
}

void analyzeManage(Context& context, const ast::Manage& statement, size_t manager) {
  if (manager == statement.managers.size()) return analyzeBlock(context, *statement.body);
  Frame& frame = *context.frame;
  const ast::Manager& own = statement.managers[manager];
  Value object = asData(context, analyzePlace(context, *own.value));
  if (object.owner == nullptr && !object.is(TypeKind::Class)) {
    object.expr = frame.build.local(object.type, takeValue(context, object));
    object = temporary(context, object.expr);
    object.isMutable = true;
  }
  object = stabilize(context, object);
  const SaveAndRestore inside(frame.scope, makeScope(context, frame.scope));
  const bool isCopy = own.intent == Intent::Var || own.intent == Intent::Const;
  Value resource;
  {
    const SaveAndRestore read(frame.read, isCopy || own.intent == Intent::ConstRef ? context.span() : Span());
    resource = callMethod(context, object, "enterContext");
  }
  if (!own.resource.name.empty() &&
      (isCopy || (own.intent == Intent::Default && resource.owner == nullptr && !resource.isMutable))) {
    declareVariable(context, own.resource, own.intent == Intent::Const ? Intent::Const : Intent::Var,
                    initialValue(context, resource, {}));
  } else if (!own.resource.name.empty()) {
    resource.isMutable &= own.intent != Intent::ConstRef;
    bindNames(context, frame.scope, own.resource, asData(context, resource));
  }
  const auto leave = [&context, object](const ir::Expr* error) {
    callMethod(context, object, "exitContext", {{{}, temporary(context, context.build().snapshot(error))}});
  };
  const ir::Expr* error = frame.build.local(errorType(context), frame.build.zero(errorType(context)));
  withExit(context, [&](Exit caught) {
    const SaveAndRestore handler(frame.handler, Handler{error, caught});
    const size_t onJump = frame.cleanups.size();
    addCleanup(context, [leave, error] { leave(error); }, {.when = tree::When::OnSuccess});
    scoped(context, [&] { analyzeManage(context, statement, manager + 1); });
    cancelCleanup(context, frame.cleanups[onJump]);
  });
  if (!frame.hasLeft) leave(error);
}

void analyzeTry(Context& context, const ast::Try& statement) {
  Frame& frame = *context.frame;
  if (frame.construction != nullptr && !frame.construction->isComplete &&
      (!statement.catches.empty() || (!statement.halts && !frame.instance->proc->declaration->throws)))
    fail(context, code::kMisplaced, {},
         "an initializer cannot handle errors before all of its fields have values",
         "write 'init this;' before this, or use 'try!' with no 'catch'");
  if (statement.catches.empty()) {
    const SaveAndRestore handler(frame.handler, statement.halts ? Handler() : frame.handler);
    if (statement.isBlock) return analyzeBlock(context, *statement.body);
    for (const ast::Stmt* inner : statement.body->statements) analyzeStatement(context, *inner);
    return;
  }
  interceptErrors(
      context, [&] { analyzeBlock(context, *statement.body); },
      [&](const ir::Expr* error) { catchFrom(context, statement, 0, error); });
}

}  // namespace toyc::sema
