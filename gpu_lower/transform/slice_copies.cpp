#include "gpu_lower/transform/slice_copies.h"

#include "gpu_lower/emitter.h"
#include "gpu_lower/model/footprint.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/scalar/passes.h"
#include "gpu_lower/transform/launches.h"

namespace toyc::lower {
namespace {

using namespace ir;

bool mayHaveGaps(const Type* array) {
  return array->storage == Storage::StridedSlice || (array->storage != Storage::Owned && array->rank > 1);
}

bool suits(const Stmt& stmt) {
  if (stmt.loop->origin != LoopOrigin::Copy || stmt.loop->isFallback) return false;
  const Type* target = stmt.loop->copyTarget->type;
  const Type* source = stmt.loop->copySource->type;
  return target->isHeapArray() && source->isHeapArray() && (mayHaveGaps(target) || mayHaveGaps(source));
}

bool appendVersions(Emitter& build, Stmt& copy) {
  if (!suits(copy)) return false;
  const Expr* target = copy.loop->copyTarget;
  const Expr* source = copy.loop->copySource;
  const Value launches = build.var(canLaunch(build));
  build.branch(launches, [&] {
    Value holds = build(areDisjoint(build, addressesOf(build, target), addressesOf(build, source)));
    for (const Expr* array : {target, source}) holds = holds & isAtHome(build, build.arrayData(array));
    build.assign(launches, holds);
  });
  Substitution renamed;
  const Block kernel = clone(build.program, {&copy}, renamed);
  makeKernel(*kernel.front()->loop);
  kernel.front()->loop->isGpuOnly = true;
  kernel.front()->loop->sourceLoops = 0;
  build.branch(launches, [&] { build.append(kernel); }, [&] { build.append(Block{&copy}); });
  return true;
}

}  // namespace

size_t launchSliceCopies(Program& program) {
  return countsCopies(program) ? 0 : replaceRepeatedLoops(program, appendVersions);
}

}  // namespace toyc::lower
