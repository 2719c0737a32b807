#include "gpu_lower/emit/cpu/outline.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"

namespace toyc::lower {

using namespace ir;

Closure outline(Builder& build, const Function& owner, const Block& body,
                const std::vector<Variable*>& parameters, llvm::function_ref<bool(Variable*)> isCopied) {
  Program& program = build.program;
  std::vector<Variable*> captured = freeVariables(body);
  std::erase_if(captured, [&](Variable* variable) {
    return variable->isGlobal || llvm::is_contained(parameters, variable);
  });

  Type* record = build.types.nominal(TypeKind::Record, "context");
  Exprs fields;
  for (Variable* variable : captured) {
    fields.push_back(isCopied(variable) ? build.use(variable) : build.addressOf(build.use(variable)));
    record->fields.push_back({variable->name, fields.back()->type});
  }

  // No proc is so named, which keeps it apart from its owner in a debugger and among a failure's callers.
  const bool isProc = !owner.name.empty() && owner.name.find(' ') == std::string::npos;
  Function* function = program.makeFunction(isProc ? "parallel code of " + owner.name : owner.name,
                                            build.types.voidType(), build.span);
  function->isLibrary = owner.isLibrary;
  program.functions.push_back(function);
  Variable* context = program.makeVariable({}, record);
  context->isReference = true;
  function->parameters = {context};
  function->parameters.insert(function->parameters.end(), parameters.begin(), parameters.end());

  Builder inside(program, &function->body);
  inside.span = build.span;
  Substitution substitution;
  for (const auto [index, variable] : llvm::enumerate(captured)) {
    Variable* own = program.makeVariable(variable->name, variable->type, variable->span);
    own->isConstant = variable->isConstant;
    own->isReference = fields[index]->type != variable->type;
    const Expr* field = inside.field(inside.use(context), index);
    inside.declare(own, own->isReference ? inside.dereference(field) : field);
    substitution[variable] = inside.use(own);
  }
  inside.append(clone(program, body, substitution));

  const Type* address = build.types.pointer(build.types.voidType(), true);
  return {
      .function =
          build.fold({.op = Op::FunctionAddress, .type = address, .span = build.span, .function = function}),
      .context = build.addressOf(build.local(record, build.make(Op::Aggregate, record, std::move(fields)))),
      .contextBytes = layoutOf(record).size};
}

bool isCopyable(const Type* type) {
  constexpr int64_t kMostBytes = 256;
  return layoutOf(type).size <= kMostBytes && !holds(type, TypeKind::Atomic);
}

}  // namespace toyc::lower
