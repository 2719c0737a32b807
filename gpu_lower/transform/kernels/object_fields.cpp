#include "gpu_lower/transform/kernels/object_fields.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "gpu_lower/model/changes.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/transform/kernels/field_names.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

using namespace ir;

constexpr size_t kMostFields = 8;

struct FieldUses {
  /// The one reference that they go through, or null if there are several.
  Variable* object = nullptr;
  Views views;
  const Expr* held = nullptr;
};

/// Gives a constant to each reference that the body is sure to load from a read-only array.
void nameReferences(Draft& draft) {
  Builder build(draft.program());
  std::vector<std::pair<const Expr*, const Expr*>> names;
  const auto named = [&](const Expr* expr) {
    const auto found = llvm::find_if(names, [&](const auto& name) { return equal(name.first, expr); });
    return found != names.end() ? found->second : expr;
  };
  draft.body() = build.collect([&] {
    for (Stmt* stmt : draft.body()) {
      for (const Expr* operand : stmt->operands) {
        forEachEvaluated(operand, [&](const Expr* expr) {
          if (isReadOnly(expr) && expr->type->is(TypeKind::Class) && isTimeless(draft.resolve(expr).offset) &&
              named(expr) == expr)
            names.emplace_back(expr, build.snapshot(expr));
        });
      }
      rewrite(draft.program(), {stmt}, named);
      build.block->push_back(stmt);
    }
  });
  draft.simplify();
}

llvm::MapVector<FieldName, FieldUses> findUses(const Draft& draft) {
  const AffineAnalysis analysis(draft.program(), draft.parallel);
  llvm::MapVector<FieldName, FieldUses> fields;
  forEachExpr(draft.body(), [&](const Expr* expr) {
    if (expr->op != Op::ObjectField || !expr->type->isNumber()) return;
    const Expr* object = (*expr)[0];
    while (analysis.definition(object)->op == Op::Convert && isTimeless(analysis.definition(object)))
      object = (*analysis.definition(object))[0];
    FieldUses& uses = fields[nameOf(expr)];
    uses.object = uses.views.empty() || uses.object == object->variable ? object->variable : nullptr;
    uses.views.insert((*expr)[0]->type);
  });
  return fields;
}

}  // namespace

size_t loadFieldsEarly(Draft& draft) {
  const auto updates = [](const Stmt& stmt) {
    return stmt.kind == StmtKind::Assign && stmt.operands[0]->op == Op::ObjectField;
  };
  if (!anyStmt(draft.body(), updates) || !hasOnlyPlainAccesses(draft)) return 0;
  nameReferences(draft);
  llvm::MapVector<FieldName, FieldUses> fields = findUses(draft);
  Emitter build(draft.program(), draft.parallel.span);
  llvm::DenseMap<const Stmt*, Block> loads;
  size_t count = 0;
  for (const Stmt* stmt : draft.body()) {
    if (stmt->kind != StmtKind::Declare || !stmt->variable->isConstant) continue;
    build.block = &loads[stmt];
    for (auto& [name, uses] : fields) {
      if (uses.object != stmt->variable || count == kMostFields) continue;
      const Expr* field = fieldOf(build, build.use(uses.object), name);
      uses.held = build.var(
          isViewed(build, build.use(uses.object), uses.views).select(field, build.zero(field->type)));
      ++count;
    }
  }

  const auto heldFor = [&](const Expr* expr) {
    const Expr* held = expr->op == Op::ObjectField ? fields.lookup(nameOf(expr)).held : nullptr;
    return held != nullptr ? held : expr;
  };
  forEachBlock(draft.body(), [&](Block& block) {
    block = build.collect([&] {
      for (Stmt* stmt : block) {
        const Expr* stored = updates(*stmt) ? stmt->operands[0] : nullptr;
        forEachOperand(*stmt,
                       [&](const Expr*& operand) { operand = rewrite(draft.program(), operand, heldFor); });
        build.block->push_back(stmt);
        if (stored != nullptr && heldFor(stored) != stored) build.assign(stored, heldFor(stored));
        build.append(loads.lookup(stmt));
      }
    });
  });
  return count;
}

}  // namespace toyc::lower
