#include "gpu_lower/capture/offload.h"

#include <algorithm>

namespace toyc::lower {

using namespace ir;

ir::Variable* makeHeader(ir::Program& program) {
  ir::Types& types = ir::Builder(program).types;
  ir::Variable* header = program.makeVariable(
      {}, types.tuple(std::vector(sizeof(toy::abi::KernelHeader) / sizeof(int64_t), types.integer())));
  header->isConstant = true;
  return header;
}

Value countIterations(LaunchValues& launch, const Stmt& parallel, size_t first, size_t end) {
  Value product = launch.host.int64(1);
  for (size_t dimension = first; dimension < std::min(end, parallel.operands.size()); ++dimension)
    product = product * parallel.operands[dimension];
  return launch.pin(product);
}

bool hasCostlyTask(const Stmt& parallel) {
  return !parallel.blocks[kTeardown].empty() ||
         std::ranges::any_of(parallel.blocks[kSetup],
                             [](const Stmt* stmt) { return stmt->kind != StmtKind::Declare; });
}

bool prefersFewThreads(const Stmt& parallel) {
  return !parallel.loop->reductions.empty() || hasCostlyTask(parallel);
}

}  // namespace toyc::lower
