#include "codegen/pipelines.h"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

namespace toyc::codegen {
namespace {

const char* pipelineFor(Side side, const Options& options) {
  if (side == Side::Gpu) return "default<O3>";
  if (options.debugInfo) return "function(unreachableblockelim)";
  return side == Side::Host ? "default<O2>" : "function(sroa,early-cse,simplifycfg)";
}

}  // namespace

void runPipeline(llvm::Module& module, llvm::TargetMachine& machine, Side side, const Options& options) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = side == Side::Host;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipelineFor(side, options)));
  passes.run(module, modules);
}

}  // namespace toyc::codegen
