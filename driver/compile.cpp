// The pipeline, from the command line to an executable.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/codegen.h"
#include "codegen/processors.h"
#include "driver/c/c_code.h"
#include "driver/commands.h"
#include "driver/compilation.h"
#include "driver/cuda_toolkit.h"
#include "driver/errors.h"
#include "driver/exports/interface.h"
#include "driver/link.h"
#include "driver/outside_libraries.h"
#include "driver/run.h"
#include "driver/timings.h"
#include "frontend/ast_printer.h"
#include "frontend/diagnostic_output.h"
#include "gpu_lower/lower.h"
#include "gpu_lower/nodes/passes.h"
#include "gpu_lower/scalar/passes.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "llvm/ADT/STLExtras.h"

namespace toyc::driver {
namespace {

bool wantsColor() {
  const char* noColor = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (noColor == nullptr || *noColor == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string render(const std::vector<Diagnostic>& diagnostics, const Sources& sources,
                   DiagnosticsFormat format) {
  if (format == DiagnosticsFormat::Json) return renderJson(diagnostics, sources);
  if (format == DiagnosticsFormat::Sarif) return renderSarif(diagnostics, sources, version());
  return renderText(diagnostics, sources, wantsColor());
}

/// What keeps the kernels from being compiled for a GPU on this machine; empty if nothing does.
std::string findUnmetNeedOfToolkit(const ir::Program& program) {
  const ir::FunctionSearch onDevice = lower::searchFromKernels(program);
  for (const ir::Function* function : onDevice.found()) {
    if (!supportsCuda()) return "toyc's own build";
    if (function->gpuSymbol.starts_with("__nv_") && CudaToolkit::find().libdevice.empty())
      return "a kernel's call of '" + function->gpuSymbol + "'";
  }
  return {};
}

Failure internalError(const std::string& details) {
  return Failure("internal compiler error; please report it with the program that causes it\n" + details);
}

class Pipeline {
 public:
  Pipeline(const Installation& installation, const Invocation& invocation)
      : installation_(installation), invocation_(invocation), original_(installation, invocation) {}

  /// Returns false if the program has errors.
  bool run() {
    const bool isValid = lowerProgram();
    print(render(interface_.diagnosticsOf(*compilation_), interface_.sourcesOf(*compilation_),
                 invocation_.diagnosticsFormat),
          stderr);
    const bool needsCode = invocation_.emit != Emit::Ast && invocation_.emit != Emit::Ir;
    if (isValid && needsCode && invocation_.command != Command::Check) generateCode();
    if (invocation_.lowering.timePasses) print(timings_.table(), stderr);
    return isValid;
  }

 private:
  /// Every step that can find fault with the program.
  bool lowerProgram() {
    if (!compilation_->parse()) return false;
    timings_.endStep("parse");
    if (invocation_.emit == Emit::Ast) {
      std::string text;
      for (const ast::File* file : compilation_->files()) text += ast::print(*file);
      emit(text);
      return true;
    }

    if (!original_.parseUsedModules()) return false;
    amended_ = interface_.amend();
    if (amended_ != nullptr) compilation_ = amended_.get();
    if (original_.diagnostics().hasErrors() || (amended_ != nullptr && !amended_->parse())) return false;
    if (!compilation_->analyze()) return false;
    if (amended_ != nullptr) interface_.describe(*amended_);
    if (compilation_->diagnostics().hasErrors()) return false;
    checkProgramArguments(invocation_, compilation_->program());
    c_.emplace(compilation_->tools(), compilation_->program(), invocation_).findDeviceFunctions();
    if (invocation_.emit == Emit::Ir) emit(ir::toString(compilation_->program()));
    if (invocation_.emit == Emit::Ir) verify(ir::Stage::Structured);
    timings_.endStep("sema, and parsing the library");
    if (invocation_.emit == Emit::Ir) return true;

    const lower::Options& options = invocation_.lowering;
    if (invocation_.command == Command::Check && !options.reportGpu && options.dumpAfter.empty()) {
      lower::check(compilation_->program(), compilation_->sources(), options, compilation_->diagnostics());
      timings_.endStep("gpu_lower");
    } else {
      runPasses();
    }
    return !compilation_->diagnostics().hasErrors();
  }

  void runPasses() {
    const lower::Options& options = invocation_.lowering;
    ir::Program& program = compilation_->program();
    lower::Lowering lowering =
        lower::lower(program, compilation_->sources(), options, compilation_->diagnostics());
    if (!lowering.usageError.empty()) throw UsageError(lowering.usageError);
    hasCpuFallback_ = lowering.hasCpuFallback;
    kernelLoops_ = lowering.kernelLoops;
    needOfToolkit_ = findUnmetNeedOfToolkit(program);
    const bool losesGpu = !needOfToolkit_.empty() && likelyDevice() != "cpu" && likelyDevice() != "emulated";
    if (losesGpu) lowering.report.noteMissingToolkit();
    if (options.reportGpu) print(lowering.report.text(compilation_->sources(), invocation_.isReportShort));
    print(lowering.dump);
    if (!lowering.internalError.empty()) throw internalError(lowering.internalError);
    timings_.endStep("gpu_lower", lowering.timings);
    if (losesGpu) {
      print("toyc: warning: this program will not use a GPU, because " + needOfToolkit_ +
                " needs the CUDA Toolkit" + howToGetToolkit() + "\n",
            stderr);
    }
    if (options.checksRaces && llvm::none_of(program.functions, std::mem_fn(&ir::Function::isKernel)) &&
        !compilation_->diagnostics().hasErrors()) {
      print(
          "toyc: warning: '--check-races' checks only kernels, and this program has none: put its loops "
          "inside 'on here.gpus[0]'\n",
          stderr);
    }
  }

  void generateCode() {
    const Path executable = invocation_.emit != Emit::Executable ? Path()
                            : isLibrary()                        ? libraryPath()
                                                                 : outputPath();
    verify(ir::Stage::Lowered);
    codegen::Options options = codegenOptions();
    options.c = executable.empty() ? c_->linkage() : c_->compile(compilation_->headers());
    llvm::Expected<codegen::Output> output =
        codegen::generate(compilation_->program(), compilation_->sources(), options);
    if (!output) throw Failure(llvm::toString(output.takeError()));
    std::string details;
    for (const auto& [name, seconds] : output->timings) details += Timings::row("  " + name, seconds);
    timings_.endStep("codegen", details);

    if (executable.empty()) return emit(output->text);
    link(output->objects, executable);
    timings_.endStep("link");
  }

  bool isLibrary() const { return invocation_.library.kind != LibraryKind::None; }

  Path libraryPath() const {
    const Path path = interface_.libraryPath();
    std::filesystem::create_directories(path.parent_path());
    return path;
  }

  void link(const std::vector<std::string>& objects, const Path& output) {
    CTools& tools = compilation_->tools();
    LinkInputs inputs{.files = interface_.compileFunctions(*compilation_), .flags = c_->flags()};
    for (const std::string& bytes : objects) inputs.files.push_back(tools.temporary(".o", bytes));
    llvm::append_range(inputs.files, c_->objects());
    addOutsideLibraries(compilation_->program(), installation_, invocation_, tools, inputs);
    // Nodes pass each other the addresses of globals.
    if (!isLibrary() && lower::spansNodes(compilation_->program())) inputs.flags.emplace_back("-no-pie");
    const Linker linker(installation_, invocation_, tools);
    if (!isLibrary()) return linker.linkExecutable(inputs, output);
    interface_.writeCompanions(*compilation_, linker.linkLibrary(inputs, interface_.symbols(), output));
  }

  void verify(ir::Stage stage) {
    const std::string faults = ir::verify(compilation_->program(), stage);
    if (!faults.empty()) throw internalError(faults);
  }

  codegen::Options codegenOptions() const {
    const CudaToolkit& toolkit = CudaToolkit::find();
    if (!invocation_.gpuArch.empty() && invocation_.emit == Emit::Executable && toolkit.ptxas.empty())
      throw Failure("'--gpu-arch' needs the CUDA Toolkit" + howToGetToolkit());
    codegen::Options options{.debugInfo = invocation_.lowering.debugInfo,
                             .fastFloat = invocation_.lowering.fastFloat,
                             .gpuArch = invocation_.gpuArch,
                             .ptxasPath = toolkit.ptxas,
                             .libdevicePath = toolkit.libdevice,
                             .kernelSupportPath = installation_.library("kernel_support.bc")};
    options.supportsGpus = needOfToolkit_.empty() && !invocation_.lowering.checksRaces;
    options.cpuLevel = invocation_.cpuLevel.value_or(codegen::defaultCpuLevel());
    options.hasCpuFallback = hasCpuFallback_;
    options.isLibrary = isLibrary();
    options.lineTables = invocation_.profile;
    options.checksRaces = invocation_.lowering.checksRaces;
    options.kernelLoops = kernelLoops_;
    options.enumerators = compilation_->resolved().enumerators;
    options.gdbScriptPath = installation_.gdbScript();
    if (invocation_.emit == Emit::Llvm) options.product = codegen::Product::Llvm;
    if (invocation_.emit == Emit::Ptx) options.product = codegen::Product::Ptx;
    return options;
  }

  void emit(const std::string& text) {
    invocation_.output.empty() ? print(text) : writeFile(outputPath(), text);
  }

  /// Refuses a path whose writing would destroy something that the user wrote.
  Path outputPath() {
    Path output = invocation_.output.empty() ? programName(invocation_) : Path(invocation_.output);
    const auto refuse = [&](const std::string& reason) {
      return UsageError("the output '" + output.string() + "' " + reason + "; name another with -o");
    };
    if (std::filesystem::is_directory(output)) throw refuse("is a folder");
    if (!std::filesystem::is_directory(std::filesystem::absolute(output).parent_path())) {
      throw refuse("is in a folder that does not exist");
    }
    if (isSourceFile(output) || output.extension() == ".c" || output.extension() == ".cu" ||
        output.extension() == ".h") {
      throw refuse("is named like a source file");
    }
    std::vector<std::string> inputs = invocation_.operands;
    llvm::append_range(inputs, compilation_->program().requirements);
    for (uint32_t id = 1; id <= compilation_->sources().size(); ++id)
      inputs.push_back(compilation_->sources().file(id).path);
    for (const std::string& input : inputs) {
      if (std::error_code absent; std::filesystem::equivalent(input, output, absent))
        throw refuse("is one of the inputs");
    }
    return output;
  }

  const Installation& installation_;
  const Invocation& invocation_;
  Timings timings_;
  Compilation original_;
  Interface interface_{installation_, invocation_, original_};
  /// The program with its entries, and with what its `extern` blocks declare, if it has any.
  std::unique_ptr<Compilation> amended_;
  Compilation* compilation_ = &original_;
  std::optional<CCode> c_;
  bool hasCpuFallback_ = false;
  std::string needOfToolkit_;
  std::map<const ir::Function*, std::vector<Span>> kernelLoops_;
};

}  // namespace

int compile(const Installation& installation, const Invocation& invocation) {
  return Pipeline(installation, invocation).run() ? kStatusSuccess : kStatusFailure;
}

}  // namespace toyc::driver
