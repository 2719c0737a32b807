#include "gpu_lower/placement/halts.h"

#include "gpu_lower/placement/wording.h"
#include "ir/walk.h"
#include "runtime/abi.h"

namespace toyc::lower {
namespace {

/// Lets `emit` put statements before each one in the program.
void insertBeforeStmts(ir::Program& program, llvm::function_ref<void(ir::Builder&, const ir::Stmt&)> emit) {
  for (ir::Function* function : std::vector(program.functions)) {
    ir::forEachBlock(function->body, [&](ir::Block& block) {
      ir::Builder build(program, &block);
      for (ir::Stmt* stmt : std::exchange(block, {})) {
        build.span = stmt->span;
        emit(build, *stmt);
        block.push_back(stmt);
      }
    });
  }
}

void assertOnGpu(ir::Builder& build, const ir::Stmt& loop) {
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

void haltAtWaivedCalls(ir::Program& program, llvm::ArrayRef<Placement> placements,
                       const std::deque<Instance>& instances) {
  llvm::DenseMap<const ir::Stmt*, const Reason*> waived;
  for (const Placement& placement : placements) {
    if (placement.eligibility != Eligibility::Waived) continue;
    for (const Reason& reason : placement.reasons) waived[reason.chain.front().stmt] = &reason;
  }
  if (waived.empty()) return;
  // With other literal arguments, a kernel may be able to make the same call.
  for (const Instance& instance : instances) {
    for (const Event& event : instance.events) {
      if (instance.side == Side::Gpu && event.inner != nullptr && !event.inner->isBlocked)
        waived.erase(event.stmt);
    }
  }
  insertBeforeStmts(program, [&](ir::Builder& build, const ir::Stmt& stmt) {
    const Reason* reason = waived.lookup(&stmt);
    if (reason == nullptr) return;
    build.span = reason->site();
    build.check(build.unary(ir::Op::Not, build.make(ir::Op::OnGpu, build.types.boolean(), {}, 1)),
                "a GPU thread got here, but " + statementOf(*reason));
  });
}

void failAssertedLoopsOnCpu(ir::Program& program) {
  insertBeforeStmts(program, [](ir::Builder& build, const ir::Stmt& stmt) {
    if (stmt.loop != nullptr && stmt.loop->demand == ir::GpuDemand::AssertOnGpu) assertOnGpu(build, stmt);
  });
}

}  // namespace toyc::lower
