#include "sema/resolve/interface/reflection.h"

#include <algorithm>
#include <cctype>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/overloads.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

bool isCompilerError(const ast::Stmt* statement) {
  const ast::Call* call = ast::callOf(*statement);
  return call != nullptr && ast::isNamed(*call->callee, "compilerError");
}

/// An error in a proc's body is reported whoever calls it, so one that only refuses is never instantiated.
Value callUnlessRefused(Context& context, const std::vector<Procs>& levels, const Call& call) {
  const Candidate candidate = requireOverload(context, levels, call);
  const ast::Block* body = candidate.proc->declaration->body;
  if (body != nullptr && std::ranges::any_of(body->statements, isCompilerError))
    fail(context, code::kCompilerError, {}, concat("'", call.name, "' refuses this call"));
  return emitCall(context, candidate, call);
}

/// Whether a call resolves does not depend on whether its arguments may be written.
Values asVariables(Values values) {
  for (Value& value : values) value.isMutable = value.is(ValueKind::Data) && !value.isParam;
  return values;
}

bool isAssignment(Name op) {
  return op.ends_with('=') && op != "==" && op != "!=" && op != "<=" && op != ">=";
}

}  // namespace

Value callByName(Context& context, Name name, const Values& arguments) {
  const Values operands = asVariables(arguments);
  const bool isOperator = !name.empty() && name[0] != '_' && std::ispunct(static_cast<uint8_t>(name[0])) != 0;
  if (isOperator && operands.size() == 1) return unary(context, name, operands[0]);
  if (isOperator && operands.size() == 2 && isAssignment(name)) {
    assignWith(context, name, operands[0], operands[1]);
    return {};
  }
  if (isOperator && operands.size() == 2) return binary(context, name, operands[0], operands[1]);
  const std::vector<Procs> levels = procsForCall(context, context.frame->scope, name);
  if (levels.empty()) fail(context, code::kUnknownName, {}, concat("'", name, "' is not declared"));
  return callUnlessRefused(context, levels, {.name = name, .arguments = unnamed(operands)});
}

Value callMethodByName(Context& context, const Value& receiver, Name name, const Values& arguments) {
  if (name == "init" && receiver.is(ValueKind::Data) && compositeOf(context, receiver.type) != nullptr)
    return construct(context, Value::of(receiver.type), unnamed(arguments));
  if (const std::optional<Value> target = forwardee(context, receiver, name))
    return callMethodByName(context, *target, name, arguments);
  return callUnlessRefused(
      context, {methodsOn(context, receiver, name)},
      {.name = name, .receiver = asVariables({receiver})[0], .arguments = unnamed(asVariables(arguments))});
}

Value gatherProcs(Context& context, const Type* type, const Type* formal) {
  std::vector<Proc*> procs;
  for (Proc& proc : context.arena.procs) {
    const ast::ProcDecl& declaration = *proc.declaration;
    if (proc.scope->frame == nullptr && !context.sources.isLibrary(declaration.span) && !proc.isMethod() &&
        declaration.procKind == ast::ProcKind::Proc && declaration.throws && declaration.formals.size() == 1)
      procs.push_back(&proc);
  }
  Values pairs;
  for (Proc* proc : procs) {
    const std::optional<Call> call = declaredCall(context, *proc);
    if (!call || call->arguments[0].value.type != formal) continue;
    const Value name = Value::param(context.build().string(std::string(proc->declaration->name)));
    pairs.push_back(Value::pack({name, forwardTo(context, *proc, type)}));
  }
  return Value::pack(std::move(pairs));
}

Value describeCallSite(Context& context, Name part) {
  const Frame& frame = *context.frame;
  const bool isMatching = frame.callScope != nullptr;
  const Span span = isMatching ? frame.callSpan : frame.statement;
  const auto text = [&](Name name) { return Value::param(context.build().string(std::string(name))); };
  if (part == "line") return Value::param(context.build().constant(context.sources.position(span).line));
  if (part == "file") return text(context.sources.file(span.file).path);
  const Name module = (isMatching ? frame.callScope : frame.scope)->module->declaration->name;
  if (part == "module") return text(module);
  return frame.instance != nullptr ? text(frame.instance->proc->declaration->name)
                                   : text(concat("chpl__init_", module));
}

}  // namespace toyc::sema
