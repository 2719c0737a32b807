#include "gpu_lower/plan/offers.h"

#include <llvm/ADT/STLExtras.h>

#include "gpu_lower/scalar/simplify.h"
#include "gpu_lower/transform/kernels/addresses.h"
#include "gpu_lower/transform/kernels/divide.h"
#include "gpu_lower/transform/kernels/loads_first.h"
#include "gpu_lower/transform/kernels/narrow.h"

namespace toyc::lower {

using namespace ir;

void note(Pass& pass, Draft& draft, std::string remark, size_t changes) {
  pass.fired += changes;
  if (!llvm::is_contained(draft.remarks, remark)) draft.remarks.push_back(std::move(remark));
}

bool attempt(Pass& pass, Draft& draft, llvm::function_ref<size_t(Draft&)> transform, const char* remark) {
  const size_t changes = pass.isEnabled ? transform(draft) : 0;
  if (changes != 0) note(pass, draft, remark, changes);
  return changes != 0;
}

bool reducesReals(const Stmt& stmt) {
  return stmt.loop != nullptr && llvm::any_of(stmt.loop->reductions, [](const Reduction& reduction) {
           return holds(reduction.variable->type, TypeKind::Real);
         });
}

void Offers::narrow(Draft& draft) const {
  attempt(choices.narrowing, draft, narrowPositions, "positions are computed in 32 bits");
}

void Offers::raiseLoads(Draft& draft, int64_t bytes, bool seesAllIterations) const {
  attempt(
      choices.loadingFirst, draft, [&](Draft& same) { return loadFirst(same, bytes, seesAllIterations); },
      "loads are made ahead of checks, stores and divisions");
}

void Offers::divide(Draft& draft) const {
  if (!attempt(choices.division, draft, divideByMultiplying,
               "division by a launch's constant became multiplication"))
    return;
  expandOffsets(draft);
  simplify(draft.program(), draft.body());
}

Candidate& Offers::add(Draft draft, const Schedule& schedule, bool roundsItsOwnWay) {
  const bool isAlone = roundsItsOwnWay || reducesReals(parallel) || !choices.timing.isEnabled;
  return plan.candidates.emplace_back(Candidate{.draft = std::move(draft),
                                                .schedule = schedule,
                                                .rounding = isAlone ? newRounding() : 0,
                                                .isFallback = areFallbacks || areDemoted});
}

}  // namespace toyc::lower
