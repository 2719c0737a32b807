#include "codegen/pipelines.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/limit_inlining.h"
#include "codegen/narrow_absolute.h"

namespace toyc::codegen {
namespace {

// gpu_lower has already inlined and simplified, so one round of each kind of pass does what LLVM's own
// pipelines do in several. Tail calls stay calls, so that endless recursion is reported as an overflow and
// does not hang.

constexpr std::string_view kInlining =
    "function(simplifycfg,sroa,early-cse),ipsccp,globalopt,"
    "cgscc(function(limit-inlining),inline,function-attrs,"
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)),"
    "deadargelim,globalopt,globaldce,";

constexpr std::string_view kScalarAndLoops =
    "jump-threading,correlated-propagation,reassociate,"
    "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>),early-cse,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch),"
    "simplifycfg<switch-range-to-icmp>,instcombine<no-verify-fixpoint>,"
    "loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sroa,gvn,memcpyopt,dse,adce,"
    "instcombine<no-verify-fixpoint>,loop-mssa(licm),simplifycfg<hoist-common-insts;sink-common-insts>,";

constexpr std::string_view kVectorization =
    "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg<switch-to-lookup;no-keep-loops>,"
    "slp-vectorizer,vector-combine,";

constexpr std::string_view kAfterUnrolling =
    "sroa<preserve-cfg>,infer-alignment,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
    "div-rem-pairs,simplifycfg<no-keep-loops>";

std::string pipelineFor(Side side, const Options& options) {
  // No vector-combine here: it splits a vector load into parts that forget that they are read-only.
  if (side == Side::Gpu) {
    return llvm::join_items("", "nvvm-reflect,function(nvvm-intr-range),", kInlining, "function(",
                            kScalarAndLoops, "loop-unroll<O3>,", kAfterUnrolling,
                            ",narrow-absolute),constmerge,globaldce");
  }
  if (options.debugInfo) return "function(unreachableblockelim)";
  if (side == Side::Emulated) return "function(sroa,early-cse,simplifycfg)";
  return llvm::join_items("", "inferattrs,", kInlining, "require<globals-aa>,function(invalidate<aa>,",
                          kScalarAndLoops, kVectorization, "loop-unroll<O3;no-runtime>,", kAfterUnrolling,
                          ")");
}

}  // namespace

void runPipeline(llvm::Module& module, llvm::TargetMachine& machine, Side side, const Options& options) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerPipelineParsingCallback([](llvm::StringRef name, llvm::FunctionPassManager& passes, auto) {
    if (name == "limit-inlining") passes.addPass(LimitInlining());
    if (name == "narrow-absolute") passes.addPass(NarrowAbsolute());
    return name == "limit-inlining" || name == "narrow-absolute";
  });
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
