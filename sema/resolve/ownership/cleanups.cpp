// Scopes, temporaries and the lifetimes of borrows.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

constexpr int64_t kFewCleanups = 16;
constexpr int64_t kMaxCleanupCopies = 500000;

std::optional<size_t> slotOf(const Context& context, const Symbol& formal) {
  const Instance* instance = context.frame->instance;
  for (size_t i = 0;
       formal.isFormal && formal.block == nullptr && instance != nullptr && i < instance->slots.size(); ++i) {
    if (instance->slots[i].formal != nullptr && instance->slots[i].formal->pattern.span == formal.span)
      return i;
  }
  return std::nullopt;
}

/// From here on the variable may hold that borrow. Between two formals, each call must check it.
void noteBorrow(Context& context, Symbol& holder, Symbol* lender) {
  const std::optional<size_t> to = slotOf(context, holder);
  const std::optional<size_t> from = slotOf(context, *lender);
  if (to && from && *to != *from) context.frame->instance->storedBorrows.emplace(*to, *from);
  if (holder.block != nullptr && holder.value.is(ValueKind::Data) && canBorrow(holder.value.type) &&
      !lender->name.empty() && lender->scope->frame == holder.scope->frame &&
      lender->scope->serial <= holder.scope->serial)
    holder.value.lender = shorterLived(holder.value.lender, lender);
}

}  // namespace

Value temporary(Context& context, const ir::Expr* value) {
  if (isPlain(context, value->type) || ir::isLiteral(value)) return Value::data(value);
  const bool isUnnamed =
      value->op == Op::Variable && !value->variable->isReference && value->variable->name.empty();
  Value result = Value::data(isUnnamed ? value : context.build().local(value->type, value));
  result.isTemporary = true;
  releaseLater(context, result.expr);
  return result;
}

void releaseLater(Context& context, const ir::Expr* variable) {
  if (isPlain(context, variable->type)) return;
  noteArrival(context, variable);
  addCleanup(context, [&context, variable] { release(context, variable); }, {.variable = variable->variable});
}

tree::Cleanup& addCleanup(Context& context, std::function<void()> resolve, tree::Cleanup cleanup) {
  Frame& frame = *context.frame;
  tree::Cleanup& node = frame.build.append(std::move(cleanup));
  frame.cleanups.push_back({&node, std::move(resolve), frame.exits});
  return node;
}

void endsWithScope(Context& context) { context.frame->cleanups.emplace_back(); }

void noteExit(Context& context, size_t remaining) {
  Frame& frame = *context.frame;
  ++frame.exits;
  // Lowering has a short way to run many releases.
  const int64_t copies = llvm::count_if(llvm::drop_begin(frame.cleanups, remaining), [](const Cleanup& each) {
    return each.isLive && each.node != nullptr && !each.node->isFree &&
           (each.node->variable == nullptr || !each.node->startsActive);
  });
  if (copies > kFewCleanups) frame.cleanupCopies += copies;
  if (frame.cleanupCopies > kMaxCleanupCopies) {
    fail(context, code::kCompileLimit, {},
         concat("the ways out of this proc need more than ", kMaxCleanupCopies, " copies of its cleanups"),
         "each 'return', 'break' and throwing call repeats every 'defer' that it leaves: split the proc");
  }
}

void resolveCleanup(Context& context, const Cleanup& cleanup) {
  Frame& frame = *context.frame;
  if (!cleanup.resolve) return;
  const bool runsAtEnd = cleanup.isLive && !frame.hasLeft && cleanup.node->when != tree::When::OnError;
  if (!runsAtEnd && cleanup.exits == frame.exits) return;
  const SaveAndRestore noHandler(frame.handler, Handler());
  const SaveAndRestore noAttributes(frame.attributes, static_cast<LoopAttributes*>(nullptr));
  const SaveAndRestore reachable(frame.hasLeft, false);
  cleanup.node->code = frame.build.collect([&] { scoped(context, cleanup.resolve); });
}

void endCleanups(Context& context, size_t remaining) {
  std::vector<Cleanup>& cleanups = context.frame->cleanups;
  while (cleanups.size() > remaining) {
    const Cleanup last = std::move(cleanups.back());
    cleanups.pop_back();
    resolveCleanup(context, last);
  }
}

Cleanup* findRelease(Context& context, const ir::Variable* variable) {
  for (Cleanup& cleanup : llvm::reverse(context.frame->cleanups)) {
    if (cleanup.isLive && cleanup.node != nullptr && cleanup.node->variable == variable) return &cleanup;
  }
  return nullptr;
}

void cancelCleanup(Context& context, Cleanup& cleanup) {
  Frame& frame = *context.frame;
  frame.build.append(tree::Toggle{cleanup.node, false});
  if (&cleanup < frame.cleanups.data() + frame.trialStart) return;
  cleanup.isLive = false;
  if (cleanup.exits == frame.exits) cleanup.resolve = nullptr;
}

bool cancelRelease(Context& context, const ir::Variable* variable) {
  Cleanup* cleanup = findRelease(context, variable);
  if (cleanup != nullptr) cancelCleanup(context, *cleanup);
  return cleanup != nullptr;
}

void scoped(Context& context, ir::Emit body) {
  Frame& frame = *context.frame;
  const size_t remaining = frame.cleanups.size();
  const size_t start = frame.build.block->size();
  if (body) body();
  if (frame.cleanups.size() == remaining) return;
  endCleanups(context, remaining);
  frame.build.append(tree::Region{frame.build.takeFrom(start)});
}

tree::Block nested(Context& context, ir::Emit body) {
  const SaveAndRestore reachable(context.frame->hasLeft, false);
  const SaveAndRestore deeper(context.frame->runtimeBranches, context.frame->runtimeBranches + 1);
  return context.build().collect([&] { scoped(context, body); });
}

void emitIf(Context& context, const ir::Expr* condition, ir::Emit then, ir::Emit otherwise) {
  tree::Builder& build = context.build();
  build.branch(
      condition, [&] { build.splice(nested(context, then)); },
      [&] { build.splice(nested(context, otherwise)); });
}

Value stabilize(Context& context, const Value& value) {
  Value result = value.shared();
  for (Value& item : result.items) item = stabilize(context, item);
  if (!value.is(ValueKind::Data)) return result;
  result.expr =
      value.expr->isPlace() ? context.build().bind(value.expr) : context.build().snapshot(value.expr);
  return result;
}

Value readOnce(Context& context, const Value& value) {
  Value result = stabilize(context, value);
  if (value.is(ValueKind::Data) && isPlain(context, value.type) && !ir::holds(value.type, TypeKind::Array) &&
      !ir::holds(value.type, TypeKind::Atomic))
    result.expr = context.build().snapshot(result.expr);
  return result;
}

const ir::Expr* asPlace(Context& context, const ir::Expr* value) {
  return value->isPlace() ? value : context.build().local(value->type, value);
}

Symbol* ownerOf(Context& context, const Value& value) {
  if (!value.isTemporary) return value.owner;
  return &context.arena.symbols.emplace_back(Symbol{.span = value.span,
                                                    .scope = context.frame->scope,
                                                    .value = value.shared(),
                                                    .block = context.build().block});
}

Symbol* shorterLived(Symbol* left, Symbol* right) {
  if (left == nullptr || left->block == nullptr) return right;
  return right != nullptr && right->block != nullptr && right->scope->serial > left->scope->serial ? right
                                                                                                   : left;
}

bool canBorrow(const Type* type) {
  if (type->is(TypeKind::Class)) return type->management == ir::Management::Borrowed || isProc(type);
  if (type->is(TypeKind::Array)) return !type->element->is(TypeKind::Record) && canBorrow(type->element);
  if (type->element != nullptr) return type->is(TypeKind::Tuple) && canBorrow(type->element);
  return std::any_of(type->fields.begin(), type->fields.end(),
                     [](const ir::Field& field) { return canBorrow(field.type); });
}

void checkLifetime(Context& context, const Value& value, const Value* target) {
  const Symbol* lender = value.lender;
  if (lender == nullptr || !canBorrow(value.type) || context.sources.isLibrary(context.span())) return;
  const Symbol* holder = target != nullptr ? target->owner : nullptr;
  if (holder != nullptr) noteBorrow(context, *target->owner, value.lender);
  if (lender->block == nullptr) return;
  const bool isTemporary = lender->name.empty();
  if (lender->scope->frame != context.frame && !isTemporary) return;
  // What a borrowed or unmanaged reference points at has a lifetime that we do not know.
  if (target != nullptr && (holder == nullptr || (!isTemporary && holder->block != nullptr &&
                                                  holder->scope->serial >= lender->scope->serial)))
    return;
  const std::string owner = isTemporary ? "a temporary" : concat("'", lender->name, "'");
  fail(context,
       {.code = &code::kDanglingBorrow,
        .span = value.span,
        .message =
            target != nullptr
                ? concat("'", holder->name, "' would outlive the object that it borrows from ", owner)
                : concat("this returns a borrow of an object that ", owner, " deletes when the proc ends"),
        .notes = {{lender->span, "the object's owner is here"}},
        .help = "hand over the 'owned' value itself, or use 'shared'"});
}

}  // namespace toyc::sema
