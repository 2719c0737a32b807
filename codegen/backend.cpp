#include "codegen/backend.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "codegen/emission_stages.h"
#include "codegen/pipelines.h"
#include "codegen/processors.h"
#include "codegen/ptx.h"

namespace toyc::codegen {
namespace {

void initializeTargets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

std::unique_ptr<llvm::TargetMachine> makeMachine(Side side, Generation generation, const Options& options) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeTargets);
  const bool isGpu = side == Side::Gpu;
  const llvm::Triple triple(isGpu ? "nvptx64-nvidia-cuda" : "x86_64-unknown-linux-gnu");
  std::string unused;
  llvm::TargetOptions settings;
  if (options.fastFloat) settings.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  // The comments in PTX that name inlined source and blocks only make it slower to load.
  settings.MCOptions.AsmVerbose = false;
  const std::string processor =
      isGpu ? "sm_" + std::to_string(capabilityOf(generation)) : nameOfCpuLevel(options.cpuLevel);
  const bool isQuick = !isGpu && (side == Side::Emulated || options.debugInfo);
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, unused)
          ->createTargetMachine(triple, processor, isGpu ? "+ptx78" : "", settings, llvm::Reloc::PIC_,
                                std::nullopt,
                                isQuick ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default));
}

void collectError(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

constexpr llvm::StringLiteral kReflect = "__nvvm_reflect";

const llvm::Function* firstUndefined(const llvm::Module& module, const Options& options) {
  const auto found = llvm::find_if(module, [&](const llvm::Function& function) {
    return function.isDeclaration() && !function.isIntrinsic() && !function.use_empty() &&
           function.getName() != kReflect && !options.c.deviceFunctions.contains(function.getName().str());
  });
  return found != module.end() ? &*found : nullptr;
}

/// libdevice asks how exact to be, and LLVM's own answer is "approximate".
void askForExactResults(llvm::Module& module) {
  llvm::Function* reflect = module.getFunction(kReflect);
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (!llvm::getConstantStringInfo(call->getArgOperand(0), question) ||
        !question.starts_with("__CUDA_PREC_"))
      continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

/// For each call of an internal function, NVPTX looks at every other call of it.
void exportBusyFunctions(llvm::Module& module) {
  constexpr unsigned kManyCalls = 1000;
  unsigned count = 0;
  for (llvm::Function& function : module) {
    if (!function.hasLocalLinkage() || !function.hasNUsesOrMore(kManyCalls)) continue;
    function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    // It rewrites only an internal name that PTX does not allow. No kernel's name begins like this.
    function.setName("_busy" + llvm::Twine(++count));
  }
}

/// That pass takes a tenth of the host's compile time or more, and x86's addressing leaves it little to gain.
/// It stays for a program with fewer parts than this, where it costs a fraction of a second.
constexpr size_t kPartsWithoutStrengthReduction = 8;

class WithoutStrengthReduction final : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*code*/) const override {
    return pass != "Loop Strength Reduction" && pass != "Canonicalize Freeze Instructions in Loops";
  }
};

}  // namespace

Backend::Backend(Side side, const Options& options, Generation generation)
    : side_(side),
      generation_(generation),
      options_(options),
      context_(std::make_unique<llvm::LLVMContext>()),
      machine_(makeMachine(side, generation, options)),
      module_(std::make_unique<llvm::Module>("toy", *context_)) {
  context_->setDiscardValueNames(options.product != Product::Llvm);
  context_->setDiagnosticHandlerCallBack(collectError, &errors_);
  module_->setTargetTriple(machine_->getTargetTriple());
  module_->setDataLayout(machine_->createDataLayout());
  if (side == Side::Gpu) return;
  module_->setPICLevel(llvm::PICLevel::BigPIC);
  if (!options.isLibrary) module_->setPIELevel(llvm::PIELevel::Large);
}

Backend::~Backend() = default;

/// Reads only the functions that the module needs, and makes them its own.
llvm::Error Backend::link(const std::string& path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) return llvm::createFileError(path, file.getError());
  auto library = llvm::getOwningLazyBitcodeModule(std::move(*file), *context_, true);
  if (!library) return llvm::createFileError(path, library.takeError());
  (*library)->setTargetTriple(module_->getTargetTriple());
  (*library)->setDataLayout(module_->getDataLayout());
  const auto adopt = [](llvm::Module& module, const llvm::StringSet<>& names) {
    for (const auto& name : names) {
      llvm::GlobalValue* value = module.getNamedValue(name.getKey());
      if (value == nullptr || value->isDeclaration()) continue;
      value->setLinkage(llvm::GlobalValue::InternalLinkage);
      auto* function = llvm::dyn_cast<llvm::Function>(value);
      if (function != nullptr) function->setComdat(nullptr);
    }
  };
  if (llvm::Linker::linkModules(*module_, std::move(*library), llvm::Linker::LinkOnlyNeeded, adopt))
    return llvm::createFileError(path, llvm::createStringError(errors_));
  return llvm::Error::success();
}

llvm::Error Backend::linkDeviceLibraries() {
  if (llvm::Error error = link(options_.kernelSupportPath)) return error;
  if (firstUndefined(*module_, options_) != nullptr && !options_.libdevicePath.empty()) {
    if (llvm::Error error = link(options_.libdevicePath)) return error;
  }
  if (const llvm::Function* missing = firstUndefined(*module_, options_)) {
    return llvm::createStringError("a kernel calls '" + missing->getName() + "', which " +
                                   (options_.libdevicePath.empty() ? "needs the CUDA Toolkit's libdevice"
                                                                   : "is not a function of libdevice"));
  }
  if (!options_.fastFloat) askForExactResults(*module_);
  for (llvm::Function& function : *module_) {
    // A function inlines only into one with the same features.
    for (const char* feature : {"target-cpu", "target-features", "no-builtins"})
      function.removeFnAttr(feature);
  }
  return llvm::Error::success();
}

llvm::Error Backend::optimize() {
  if (side_ == Side::Gpu) {
    if (llvm::Error error = linkDeviceLibraries()) return error;
  }
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*module_, &stream))
    return llvm::createStringError("internal: invalid LLVM IR: " + faults);
  runPipeline(*module_, *machine_, side_, options_);
  return llvm::Error::success();
}

std::string Backend::save() const {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module_, stream);
  return bitcode;
}

void Backend::load(const std::string& bitcode) {
  module_ = llvm::cantFail(llvm::parseBitcodeFile({bitcode, "toy"}, *context_));
}

llvm::Error Backend::load(const Partitions& partitions, size_t part) {
  static WithoutStrengthReduction gate;
  if (partitions.count() >= kPartsWithoutStrengthReduction) context_->setOptPassGate(gate);
  return partitions.load(part, *context_).moveInto(module_);
}

void Backend::prepareKernels() {
  exportBusyFunctions(*module_);
  llvm::raw_null_ostream nothing;
  runEmissionStage(EmissionStage::Prepare, *module_, *machine_, nothing);
}

llvm::Expected<std::string> Backend::emit() {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (side_ == Side::Gpu) {
    if (generation_ == Generation::Older) replaceRecentInstructions(*module_);
    runEmissionStage(EmissionStage::Select, *module_, *machine_, stream);
  } else {
    // A failure unwinds to the library's caller.
    if (options_.isLibrary) {
      for (llvm::Function& function : *module_) function.setUWTableKind(llvm::UWTableKind::Default);
    }
    llvm::legacy::PassManager passes;
    machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
    passes.run(*module_);
  }
  if (!errors_.empty()) return llvm::createStringError(errors_);
  return side_ == Side::Gpu ? withDeviceCode(std::string(bytes), options_.c) : std::string(bytes);
}

std::string Backend::print() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module_;
  return text;
}

}  // namespace toyc::codegen
