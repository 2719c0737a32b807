// Iterators are passed and returned without being run. A proc that is given one gets an instance of its own,
// in which the formal stands for the caller's sequence. A proc that returns one is emitted at each call.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "frontend/walk.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/tree/walk.h"

namespace toyc::sema {
namespace {

/// Whether the name is indexed, or asked for a member, as only an array can be.
template <class Node>
bool isUsedAsArray(const Node& node, Name name) {
  bool found = false;
  if constexpr (std::is_same_v<Node, ast::Expr>) {
    const auto* call = node.template as<ast::Call>();
    const auto* member = node.template as<ast::Member>();
    found = (call != nullptr && ast::isNamed(*call->callee, name)) ||
            (member != nullptr && member->name != "type" && ast::isNamed(*member->object, name));
  }
  const auto visit = [&](const auto& child) { found = found || isUsedAsArray(child, name); };
  ast::forEachChild(node, visit, visit);
  return found;
}

bool takesSequences(const ast::ProcDecl& proc, const Slot& slot) {
  const ast::Formal* formal = slot.formal;
  return formal != nullptr && !formal->isVariadic && formal->pattern.elements.empty() && !slot.promotes &&
         (formal->type == nullptr || ast::isNamed(*formal->type, "_iteratorRecord")) &&
         (slot.intent == Intent::Default || slot.intent == Intent::Const ||
          slot.intent == Intent::ConstRef) &&
         !isUsedAsArray<ast::Stmt>(*proc.body, formal->pattern.name);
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
  bool refers = false;
  probe(context, [&] {
    forEachInOrder(context, sequence, [&](const Value& element) { refers |= element.isMutable; });
  });
  return refers && sequence.origin != ir::LoopOrigin::Expression;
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
    if (!actual.is(ValueKind::Sequence) || !takesSequences(declaration, slot) ||
        !mustStayLazy(context, actual))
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
         !context.frame->bareReturn.valid() && declaration.body->statements.back() == &statement &&
         llvm::none_of(instance.slots, [](const Slot& slot) {
           return slot.intent == Intent::Out || slot.intent == Intent::InOut;
         });
}

Value emitAtCall(Context& context, const Candidate& candidate, const Values& values) {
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
  declareAllButLast(context, *declaration.body);
  const ast::Expr& result = *declaration.body->statements.back()->cast<ast::Return>().value;
  return refers(declaration.returnIntent)
             ? analyzePlace(context, result, declaration.returnIntent == Intent::ConstRef)
             : analyzeRead(context, result);
}

}  // namespace toyc::sema
