#include "gpu_lower/emit/gpu/cpu_fallback.h"

#include "gpu_lower/scalar/passes.h"
#include "ir/walk.h"

namespace toyc::lower {
namespace {

bool needsKernel(const ir::Block& block) {
  bool asks = false;
  ir::forEachExpr(block, [&](const ir::Expr* expr) {
    asks |= expr->op == ir::Op::ThreadIndex || (expr->op == ir::Op::OnGpu && expr->integer != 0);
  });
  return asks;
}

}  // namespace

bool watchesDevices(const ir::Program& program) {
  return countsCopies(program) || llvm::any_of(program.functions, [](const ir::Function* function) {
           return function->cpuSymbol == "toy_trace_gpu_events" ||
                  function->cpuSymbol == "toy_begin_timeline";
         });
}

bool canCpuStandIn(const ir::Program& program, ir::Stmt& parallel, EffectAnalysis& effects) {
  if (effects.of(&parallel).has(kBarriers | kSharedArrays | kPrints) || needsKernel({&parallel}))
    return false;
  ir::FunctionSearch callees(program);
  callees.follow({&parallel});
  return llvm::none_of(callees.found(), [](const ir::Function* callee) {
    return (callee->cpuSymbol.empty() && !callee->gpuSymbol.empty()) || needsKernel(callee->body);
  });
}

}  // namespace toyc::lower
