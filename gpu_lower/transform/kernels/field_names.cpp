#include "gpu_lower/transform/kernels/field_names.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/model/traits.h"

namespace toyc::lower {

using namespace ir;

FieldName nameOf(const Expr* access) {
  const Class* owner = (*access)[0]->type->declaration;
  while (owner->parent != nullptr && access->integer < std::ssize(owner->parent->fields))
    owner = owner->parent;
  return {owner, access->integer};
}

Value isViewed(Emitter& build, const Expr* object, const Views& views) {
  Value result = build(build.boolean(false));
  for (const Type* view : views)
    result = result | build.fold({.op = Op::IsInstance,
                                  .type = result->type,
                                  .span = build.span,
                                  .operands = {object},
                                  .target = view});
  return result;
}

const Expr* fieldOf(Emitter& build, const Expr* object, const FieldName& name) {
  return build.objectField(
      build.convert(object, build.types.reference(name.first, Management::Borrowed, true)),
      static_cast<size_t>(name.second));
}

bool hasOnlyPlainAccesses(const Draft& draft) {
  const auto isIndirect = [&](const Expr* expr) {
    return expr->op == Op::AddressOf || (expr->op == Op::Dereference && !draft.resolve(expr));
  };
  const auto isOpaque = [](const Stmt& stmt) {
    return (stmt.kind == StmtKind::Call && !stmt.function->isPure) ||
           (stmt.kind == StmtKind::Declare && stmt.variable->isReference) ||
           (stmt.kind == StmtKind::Intrinsic &&
            (stmt.intrinsic < Intrinsic::Output || stmt.intrinsic > Intrinsic::EndFailure));
  };
  const auto isAliased = [](const Buffer& buffer) { return buffer.mayBeAliased; };
  return !anyExpr(draft.body(), isIndirect) && !anyStmt(draft.body(), isOpaque) &&
         llvm::none_of(draft.offload.footprint.buffers, isAliased);
}

}  // namespace toyc::lower
