#include "codegen/emission_stages.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Pass.h>
#include <llvm/Target/TargetMachine.h>

namespace toyc::codegen {
namespace {

/// Takes all the passes of a code generator, and keeps those of one stage.
class StagePasses final : public llvm::legacy::PassManagerBase {
 public:
  explicit StagePasses(EmissionStage wanted) : wanted_(wanted) {}

  void add(llvm::Pass* pass) override {
    if (pass->getPassName() == "CodeGen Prepare") current_ = EmissionStage::Select;
    // An immutable pass describes the target, for both stages.
    if (current_ == wanted_ || pass->getAsImmutablePass() != nullptr) {
      kept_.add(pass);
    } else {
      delete pass;
    }
  }

  void run(llvm::Module& module) {
    if (current_ != EmissionStage::Select)
      llvm::report_fatal_error("its code generator has other passes than toyc expects");
    kept_.run(module);
  }

 private:
  const EmissionStage wanted_;
  EmissionStage current_ = EmissionStage::Prepare;
  llvm::legacy::PassManager kept_;
};

}  // namespace

void runEmissionStage(EmissionStage stage, llvm::Module& module, llvm::TargetMachine& machine,
                      llvm::raw_pwrite_stream& output) {
  StagePasses passes(stage);
  machine.addPassesToEmitFile(passes, output, nullptr, llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
}

}  // namespace toyc::codegen
