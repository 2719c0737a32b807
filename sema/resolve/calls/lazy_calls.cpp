// Iterators are passed and returned without being run. A proc that is given one gets an instance of its own,
// in which the formal stands for the caller's sequence. A proc that returns one is emitted at each call.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "frontend/walk.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

/// Whether the formal is indexed or asked for a member, as only an array can be; or leads a parallel loop,
/// unless it `mayLead` one.
template <class Node>
bool isUsedAsArray(const Node& node, Name name, const Binding& formal, bool mayLead) {
  bool found = false;
  if constexpr (std::is_same_v<Node, ast::Expr>) {
    const auto* call = node.template as<ast::Call>();
    const auto* member = node.template as<ast::Member>();
    found = (call != nullptr && ast::isNamed(*call->callee, name)) ||
            (member != nullptr && member->name != "type" && ast::isNamed(*member->object, name));
  } else if (const auto* loop = node.template as<ast::Loop>()) {
    found = !mayLead && loop->header.isDataParallel() && formal.isMentionedIn(loop->header.iterand->span);
  }
  const auto visit = [&](const auto& child) { found = found || isUsedAsArray(child, name, formal, mayLead); };
  ast::forEachChild(node, visit, visit);
  return found;
}

bool yieldsPlaces(Context& context, const Sequence& sequence) {
  bool refers = false;
  probe(context, [&] {
    forEachInOrder(context, sequence, [&](const Value& element) { refers |= element.isMutable; });
  });
  return refers;
}

bool takesLazily(Context& context, const ast::ProcDecl& proc, const Slot& slot, const Sequence& sequence) {
  const ast::Formal* formal = slot.formal;
  if (formal == nullptr || formal->isVariadic || !formal->pattern.elements.empty() || slot.promotes ||
      (formal->type != nullptr && !ast::isNamed(*formal->type, "_iteratorRecord")) || copies(slot.intent) ||
      takesPlace(slot.intent))
    return false;
  const Binding* binding = context.names.bindings(formal->pattern.span).declaredAt(formal->pattern.span);
  // A proc value could not capture it.
  return binding != nullptr && !binding->isUsedByProc &&
         !isUsedAsArray<ast::Stmt>(
             *proc.body, formal->pattern.name, *binding,
             !sequence.isSerial || sequence.tagged != nullptr || yieldsPlaces(context, sequence));
}

/// The caller's variables that the sequence names must not have moved by the time that the callee runs it.
void mentionVariablesOf(Context& context, const Sequence& sequence) {
  llvm::SetVector<ir::Variable*> variables;
  probe(context, [&] {
    const tree::Block code =
        context.build().collect([&] { forEachInOrder(context, sequence, [](const Value&) {}); });
    llvm::DenseSet<const ir::Variable*> own;
    tree::forEachNode(code, [&](tree::Node& node) {
      own.insert_range(tree::partsOf(node).declared);
      if (const auto* mention = node.as<tree::Mention>();
          mention != nullptr && !own.contains(mention->variable))
        variables.insert(mention->variable);
    });
  });
  for (ir::Variable* variable : variables) context.build().append(tree::Mention{variable});
}

/// Each block on the way, with its statement that leads on. Empty if anything but blocks and `if`s is on the
/// way.
std::vector<std::pair<const ast::Block*, const ast::Stmt*>> pathTo(const ast::Block& body,
                                                                   const ast::Stmt& goal) {
  std::vector<std::pair<const ast::Block*, const ast::Stmt*>> path;
  const auto leadsOn = [&](const ast::Stmt* each) {
    return each != nullptr && isWithin(goal.span, each->span);
  };
  for (const ast::Block* block = &body; block != nullptr;) {
    const ast::Stmt* next = *llvm::find_if(block->statements, leadsOn);
    path.emplace_back(block, next);
    if (next == &goal) return path;
    const auto* choice = next->as<ast::If>();
    block = choice == nullptr ? next->as<ast::Block>()
                              : (leadsOn(choice->then) ? choice->then : choice->otherwise);
  }
  return {};
}

/// Runs the proc's `defer`s, and ends the records that its result cannot use.
void endWhatIsNotReturned(Context& context, size_t outer, const ast::Expr& result) {
  Frame& frame = *context.frame;
  const SaveAndRestore noHandler(frame.handler, Handler());
  const auto isUnused = [&](const ir::Variable* variable) {
    const Symbol* symbol =
        variable->name.empty() ? nullptr : findSymbol(context, frame.scope, variable->name);
    const Binding* binding =
        symbol != nullptr && symbol->block != nullptr && symbol->value.expr->variable == variable
            ? context.names.bindingOf(*symbol)
            : nullptr;
    return binding != nullptr && variable->type->is(TypeKind::Record) && !symbol->isAliased &&
           !binding->isUsedByProc && !binding->isMentionedIn(result.span);
  };
  for (size_t i = frame.cleanups.size(); i-- > outer;) {
    const Cleanup each = frame.cleanups[i];
    if (!each.isLive || each.node == nullptr) continue;
    const bool isDefer = each.node->variable == nullptr && !each.resolve;
    if (!isDefer && (each.node->variable == nullptr || !isUnused(each.node->variable))) continue;
    cancelCleanup(context, frame.cleanups[i]);
    scoped(context, [&] { addCleanup(context, each.resolve, {.code = each.node->code}); });
  }
}

/// A proc that calls itself with another iterator each time would need instances without end.
bool recursesWithAnother(const Context& context, const Proc& proc, const Value& sequence) {
  for (const Instance* caller = context.frame->instance; caller != nullptr; caller = caller->caller) {
    if (caller->proc == &proc)
      return llvm::none_of(caller->slots,
                           [&](const Slot& slot) { return slot.value.sequence == sequence.sequence; });
  }
  return false;
}

bool isDirect(const Context& context, const Proc& proc) {
  const ast::ProcDecl& declaration = *proc.declaration;
  return !proc.scope->module->isLibrary && declaration.body != nullptr && !declaration.name.empty() &&
         declaration.name != "init" && declaration.name != "init=" &&
         !context.names.overrides.contains(declaration.name);
}

}  // namespace

bool mustStayLazy(Context& context, const Value& value) {
  if (!value.is(ValueKind::Sequence) || value.sequence->candidates || !value.sequence->scan.empty())
    return false;
  const Sequence& sequence = *value.sequence;
  if (!sequence.hasPositions() || sequence.isSerial || sequence.isUnbounded || sequence.tagged) return true;
  return sequence.origin != ir::LoopOrigin::Expression && yieldsPlaces(context, sequence);
}

std::optional<Candidate> withLazyArguments(Context& context, const Candidate& candidate, const Call& call) {
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  if (!isDirect(context, *candidate.proc) || declaration.returnIntent == Intent::Param ||
      declaration.returnIntent == Intent::Type)
    return std::nullopt;
  std::optional<Candidate> lazy;
  for (const auto& [index, slot] : llvm::enumerate(candidate.slots)) {
    if (!slot.argument || !slot.isPassed()) continue;
    const Value& actual = call.at(*slot.argument);
    if (!actual.is(ValueKind::Sequence) || !takesLazily(context, declaration, slot, *actual.sequence) ||
        recursesWithAnother(context, *candidate.proc, actual) || !mustStayLazy(context, actual))
      continue;
    mentionVariablesOf(context, *actual.sequence);
    if (!lazy) lazy = candidate;
    lazy->slots[index].value = actual;
  }
  return lazy;
}

bool canEmitAtCall(const Context& context, const ast::Return& statement) {
  const Instance& instance = *context.frame->instance;
  const ast::ProcDecl& declaration = *instance.proc->declaration;
  return isDirect(context, *instance.proc) && declaration.returnType == nullptr && !instance.knowsResult &&
         !context.frame->bareReturn.valid() && context.frame->runtimeBranches == 0 &&
         !pathTo(*declaration.body, statement).empty() && llvm::none_of(instance.slots, [](const Slot& slot) {
           return slot.intent == Intent::Out || slot.intent == Intent::InOut;
         });
}

Value emitAtCall(Context& context, const Candidate& candidate, const ast::Return& exit,
                 const Values& values) {
  Frame& frame = *context.frame;
  const ast::ProcDecl& declaration = *candidate.proc->declaration;
  requireStack(context);
  Instance& instance = context.arena.instances.emplace_back(Instance{.proc = candidate.proc,
                                                                     .slots = candidate.slots,
                                                                     .caller = frame.instance,
                                                                     .callSpan = context.span(),
                                                                     .callScope = frame.scope});
  const SaveAndRestore<Control> inside(frame,
                                       Control{.scope = frame.scope,
                                               .instance = &instance,
                                               .handler = declaration.throws ? frame.handler : Handler()});
  frame.scope = enterInline(context, candidate, values);
  frame.scope->instance = &instance;
  const size_t outer = frame.cleanups.size();
  for (const auto& [block, inner] : pathTo(*declaration.body, exit)) declareBefore(context, *block, *inner);
  Value result = refers(declaration.returnIntent)
                     ? analyzePlace(context, *exit.value, declaration.returnIntent == Intent::ConstRef)
                     : analyzeRead(context, *exit.value);
  endWhatIsNotReturned(context, outer, *exit.value);
  return result;
}

}  // namespace toyc::sema
