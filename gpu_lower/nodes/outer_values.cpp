#include "gpu_lower/nodes/outer_values.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/capture/captures.h"
#include "gpu_lower/emit/cpu/outline.h"
#include "gpu_lower/model/provenance.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/places.h"
#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/regions/slices.h"

namespace toyc::lower {
namespace {

using namespace ir;

void copyVariables(Stmt& parallel, const Effects& effects, LaunchValues& launch) {
  const std::vector<Variable*> outer = freeVariables({&parallel});
  llvm::DenseSet<const Variable*> located;
  forEachExpr(Block{&parallel}, [&](const Expr* expr) {
    if (expr->op == Op::AddressOf) located.insert(rootVariable((*expr)[0]));
  });
  rewrite(launch.host.program, {&parallel}, [&](const Expr* expr) -> const Expr* {
    Location location{.type = expr->type};
    const Expr* root = expr;
    for (; root->op == Op::Field && (*root)[0]->type->is(TypeKind::Record); root = (*root)[0])
      location.path.insert(location.path.begin(), static_cast<unsigned>(root->integer));
    location.root = root->variable;
    if (root->op != Op::Variable || !llvm::is_contained(outer, location.root) ||
        located.contains(location.root))
      return expr;
    const bool isFixed = location.root->isConstant && !location.root->isReference;
    const bool mayChange =
        effects.mayWrite(location) || (effects.has(kAtomics) && !expr->type->isHeapArray());
    const bool isOwn = isFixed && root == expr && !location.root->isGlobal;
    if (isOwn || (!isFixed && mayChange) || !(isCopyable(expr->type) || expr->type->isHeapArray()))
      return expr;
    return launch.pin(expr);
  });
}

/// As in `Grids[level].u[i]`. An element that does not exist gives zeros, which the loop's checks keep
/// unused.
size_t copyHoldersOfArrays(Stmt& parallel, const Effects& effects, LaunchValues& launch) {
  Emitter& host = launch.host;
  const NeededPlaces places({&parallel});
  AffineAnalysis analysis(host.program, parallel);
  std::vector<std::pair<const Expr*, const Expr*>> copies;
  const auto copyOf = [&](const Expr* element) -> const Expr* {
    Expr hoisted = *element;
    for (const Expr*& operand : hoisted.operands) {
      if (operand = analysis.invariant(operand); operand == nullptr) return element;
    }
    const Expr* place = host.fold(hoisted);
    const auto known = llvm::find_if(copies, [&](const auto& entry) { return equal(entry.first, place); });
    if (known != copies.end()) return known->second;
    Exprs tests;
    for (unsigned d = 0; d < hoisted[0]->type->rank; ++d)
      tests.push_back(host.binary(Op::InRange, hoisted[d + 1], host.arraySize(hoisted[0], d)));
    return copies.emplace_back(place, launch.pin(host.all(tests).select(place, host.zero(place->type))))
        .second;
  };
  rewrite(host.program, {&parallel}, [&](const Expr* expr) {
    const bool leadsOn =
        isHeapElement(expr) && (expr->type->is(TypeKind::Class) || holds(expr->type, TypeKind::Pointer));
    if (!leadsOn || places.all.contains(expr) || holds(expr->type, TypeKind::Atomic) ||
        llvm::any_of(locate(expr), [&](const Location& location) { return effects.mayWrite(location); }))
      return expr;
    return copyOf(expr);
  });
  return copies.size();
}

}  // namespace

void copyOuterValues(Stmt& parallel, EffectAnalysis& effects, LaunchValues& launch) {
  readMembersAtLaunch(parallel, effects, launch);
  const Effects own = effects.of(&parallel);
  if (own.has(kCommunicates | kTasksOrLocales)) return;
  copyVariables(parallel, own, launch);
  if (own.has(kAtomics | kAsksWhere) || copyHoldersOfArrays(parallel, effects.of(&parallel), launch) == 0)
    return;
  simplify(launch.host.program, parallel.blocks[kBody]);
  copyOuterValues(parallel, effects, launch);
}

const Expr* useOwnersOfSlices(Stmt& parallel, EffectAnalysis& effects, Emitter& before) {
  const auto declaresSlice = [](const Stmt* stmt) {
    return isTimelessConstant(*stmt) && stmt->variable->type->isHeapArray() &&
           stmt->variable->type->storage != Storage::Owned;
  };
  if (llvm::none_of(parallel.blocks[kBody], declaresSlice) ||
      effects.of(&parallel).has(kCommunicates | kTasksOrLocales | kAtomics))
    return before.boolean(true);
  Stmt frame{.kind = StmtKind::Scope, .span = parallel.span, .blocks = {{&parallel}}};
  const OuterConstants outer;
  Region region(before.program, frame, outer);
  lookThroughSlices(region);
  if (region.body() != Block{&parallel}) return nullptr;
  before.append(region.prelude);
  return region.assumptions.emit(before);
}

}  // namespace toyc::lower
