#include "gpu_lower/analysis/assert_on_gpu.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

bool isAsserted(const ir::Stmt* stmt) {
  return stmt->loop != nullptr && stmt->loop->demand == ir::GpuDemand::AssertOnGpu;
}

void emitTest(ir::Builder& build, const ir::Stmt& loop) {
  const ir::Type* localeType = build.types.integer(32);
  // A loop that asserts is eligible, so on a GPU's locale only a bulk copy comes this way.
  const ir::Expr* holds = build.binary(ir::Op::NotEqual, build.make(ir::Op::Here, localeType),
                                       build.constant(toy::abi::kHostLocale, localeType));
  for (const ir::Expr* count : loop.operands)
    holds = build.binary(ir::Op::Or, holds, build.binary(ir::Op::Equal, count, build.zero(count->type)));
  build.check(
      holds,
      "this loop is marked @assertOnGpu, but it is on the CPU because the current locale is LOCALE0, "
      "not a GPU; reach it from inside 'on here.gpus[0]', or mark it @gpu.assertEligible to allow both");
}

}  // namespace

void failAssertedLoopsOnCpu(ir::Program& program) {
  for (ir::Function* function : program.functions) {
    ir::forEachBlock(function->body, [&](ir::Block& block) {
      if (llvm::none_of(block, isAsserted)) return;
      ir::Builder build(program, &block);
      for (ir::Stmt* stmt : std::exchange(block, {})) {
        build.span = stmt->span;
        if (isAsserted(stmt)) emitTest(build, *stmt);
        block.push_back(stmt);
      }
    });
  }
}

}  // namespace toyc::lower
