#include "gpu_lower/nodes/passes.h"

#include "gpu_lower/model/runtime_use.h"
#include "gpu_lower/model/traits.h"
#include "gpu_lower/nodes/cut_loops.h"
#include "gpu_lower/nodes/distributed_arrays.h"
#include "gpu_lower/nodes/far_atomics.h"
#include "gpu_lower/nodes/on_statements.h"
#include "gpu_lower/nodes/uncut_versions.h"

namespace toyc::lower {

bool spansNodes(const ir::Program& program) {
  const auto hasOn = [](const ir::Function* function) {
    return anyStmt(function->body, [](const ir::Stmt& stmt) { return stmt.kind == ir::StmtKind::On; });
  };
  return callsRuntime(program, "toy_node_locale") &&
         (callsRuntime(program, "toy_number_distribution") || callsRuntime(program, "toy_run_on") ||
          llvm::any_of(program.functions, hasOn));
}

bool mayHaveFarMemory(const ir::Program& program) {
  return spansNodes(program) || callsRuntime(program, "toy_number_distribution");
}

void runDistributionPasses(PassRunner& passes) {
  ir::Program& program = passes.program;
  const bool distributes = callsRuntime(program, "toy_number_distribution");
  passes.require("cut-loops", [&] {
    if (distributes) keepUncutVersions(program, [&] { cutLoops(program); });
    placeArrays(program, distributes);
    if (spansNodes(program)) giveOnStatementsOneExit(program);
  });
}

void runNodePasses(PassRunner& passes) {
  ir::Program& program = passes.program;
  passes.require("span-nodes", [&] {
    if (spansNodes(program)) sendWorkToNodes(program);
    if (mayHaveFarMemory(program)) guardAtomics(program);
  });
}

}  // namespace toyc::lower
