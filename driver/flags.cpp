#include "driver/flags.h"

#include <algorithm>
#include <array>

#include "codegen/processors.h"
#include "driver/errors.h"
#include "driver/process.h"
#include "llvm/ADT/StringExtras.h"
#include "runtime/abi.h"

namespace toyc::driver {
namespace {

using Value = const std::string&;

unsigned numberUpTo(unsigned limit, Value value) {
  unsigned number = 0;
  if (!llvm::to_integer(value, number, 10) || number == 0 || number > limit) {
    throw UsageError("expected a whole number from 1 to " + std::to_string(limit) + ", found '" + value +
                     "'");
  }
  return number;
}

/// The enumerator at the position of `value` in `names`.
template <class Enumeration>
Enumeration oneOf(std::initializer_list<llvm::StringRef> names, Value value) {
  const auto* found = std::find(names.begin(), names.end(), value);
  if (found == names.end())
    throw UsageError("expected one of " + llvm::join(names, ", ") + "; found '" + value + "'");
  return static_cast<Enumeration>(found - names.begin());
}

void addRerun(Invocation& invocation, Value value) {
  if (value.starts_with('=') || value.find('=') == std::string::npos)
    throw UsageError("expected VARIABLE=VALUE, found '" + value + "'");
  invocation.reruns.push_back(value);
}

void addSetting(Invocation& invocation, Value value) {
  const size_t equals = value.find('=');
  if (equals == 0) throw UsageError("expected NAME=VALUE, found '" + value + "'");
  invocation.settings[value.substr(0, equals)] =
      equals == std::string::npos ? "true" : value.substr(equals + 1);
}

void setArchitecture(Invocation& invocation, Value value) {
  llvm::StringRef rest = value;
  int capability = 0;
  if (!rest.consume_front("sm_") || rest.consumeInteger(10, capability) ||
      capability < toy::abi::kOldestCapability || !(rest.empty() || rest == "a" || rest == "f")) {
    throw UsageError("expected sm_70 or a later architecture, such as sm_90; found '" + value + "'");
  }
  invocation.gpuArch = value;
}

void setProcessor(Invocation& invocation, Value value) {
  // Those two are Chapel's.
  invocation.cpuLevel = codegen::cpuLevelOf(value == "none" || value == "unknown" ? "x86-64" : value);
  if (!invocation.cpuLevel) {
    throw UsageError(
        "expected x86-64, x86-64-v2, x86-64-v3, x86-64-v4, native or a CPU such as znver3; found '" + value +
        "'");
  }
}

void disablePasses(Invocation& invocation, Value value) {
  for (const llvm::StringRef pass : llvm::split(value, ',')) invocation.lowering.disabledPasses.emplace(pass);
}

void addLinkFlags(Invocation& invocation, Value value) {
  for (std::string& flag : splitArguments(value)) invocation.linkFlags.push_back(std::move(flag));
}

template <char Letter>
void addLinkFlag(Invocation& invocation, Value value) {
  invocation.linkFlags.push_back(std::string{'-', Letter} + value);
}

template <auto Field, auto Setting>
void set(Invocation& invocation, Value /*value*/) {
  invocation.*Field = Setting;
}

template <auto Field, bool Setting = true>
void setLowering(Invocation& invocation, Value /*value*/) {
  invocation.lowering.*Field = Setting;
}

/// As in Chapel, any flag that begins with `--library` asks for one.
LibraryOptions& library(Invocation& invocation) {
  if (invocation.library.kind == LibraryKind::None) invocation.library.kind = LibraryKind::C;
  return invocation.library;
}

void setOutput(Invocation& invocation, Value value) { invocation.output = value; }
void addModuleFolder(Invocation& invocation, Value value) { invocation.modulePath.push_back(value); }
void ignore(Invocation& /*invocation*/, Value /*value*/) {}

using enum FlagGroup;
using lower::Options;

constexpr auto kFlags = std::to_array<Flag>({
    {"-o", "FILE", Compiling, "name the output (default: the first source's name, without its suffix)",
     setOutput},
    {"--output", "FILE", Compiling, "", setOutput},
    {"-M", "DIR", Compiling, "look for modules in DIR too", addModuleFolder},
    {"--module-dir", "DIR", Compiling, "", addModuleFolder},
    {"-s", "NAME=VALUE", Compiling, "set a config param, a config type, or a config's default", addSetting},
    {"--set", "NAME=VALUE", Compiling, "", addSetting},
    {"--main-module", "NAME", Compiling, "start the program at this module, if several have a main",
     [](Invocation& invocation, Value value) { invocation.mainModule = value; }},
    {"--permit-unhandled-module-errors", "", Compiling,
     "let an error that nothing handles halt, in every module",
     set<&Invocation::permitsUnhandledErrors, true>},
    {"--fast", "", Compiling, "remove run-time checks (optimisation is always on)",
     set<&Invocation::checks, false>},
    {"--no-checks", "", Compiling, "the same as --fast", set<&Invocation::checks, false>},
    {"--checks", "", Compiling, "keep the checks after all", set<&Invocation::checks, true>},
    {"--no-ieee-float", "", Compiling, "allow optimisations that change floating-point results",
     setLowering<&Options::fastFloat>},
    {"--ieee-float", "", Compiling, "", setLowering<&Options::fastFloat, false>},
    {"--target-cpu", "CPU", Compiling, "the oldest CPU to run on, such as x86-64-v2 (default: this one)",
     setProcessor},
    {"-g", "", Compiling, "add debugging information", setLowering<&Options::debugInfo>},
    {"--debug", "", Compiling, "", setLowering<&Options::debugInfo>},
    {"--profile", "", Compiling, "keep line numbers for TOY_PROFILE; with 'run', also print the profile",
     set<&Invocation::profile, true>},
    {"--diagnostics-format", "FORMAT", Compiling, "text, json or sarif",
     [](Invocation& invocation, Value value) {
       invocation.diagnosticsFormat = oneOf<DiagnosticsFormat>({"text", "json", "sarif"}, value);
     }},

    {"--report-gpu=short", "", Gpu, "say where each parallel loop can run, in a line each",
     [](Invocation& invocation, Value /*value*/) {
       invocation.lowering.reportGpu = invocation.isReportShort = true;
     }},
    {"--report-gpu", "", Gpu, "the same in full: why, what it captures, and how it is optimised",
     setLowering<&Options::reportGpu>},
    {"--check-races", "", Gpu, "run kernels on the emulated device, which stops at a data race",
     [](Invocation& invocation, Value /*value*/) {
       invocation.lowering.checksRaces = true;
       invocation.lowering.disabledPasses.emplace("all");
     }},
    {"--gpu-arch", "ARCH", Gpu, "embed code assembled for ARCH, such as sm_90, beside the PTX",
     setArchitecture},
    {"--gpu-block-size", "N", Gpu, "threads in a block, for loops that do not choose",
     [](Invocation& invocation, Value value) { invocation.lowering.blockSize = numberUpTo(1024, value); }},
    {"--allow-host-calls", "", Gpu, "let a kernel contain CPU-only calls, which halt if reached",
     setLowering<&Options::allowHostCalls>},

    {"-l", "LIBRARY", Linking, "link a library", addLinkFlag<'l'>},
    {"-L", "DIR", Linking, "look for libraries in DIR too", addLinkFlag<'L'>},
    {"-I", "DIR", Linking, "look for the headers of C files in DIR too", addLinkFlag<'I'>},
    {"--ccflags", "FLAGS", Linking, "pass FLAGS to the compiler of C files", addLinkFlags},
    {"--ldflags", "FLAGS", Linking, "pass FLAGS to the linker's driver", addLinkFlags},
    {"--print-commands", "", Linking, "show the commands that compile C and link",
     set<&Invocation::printCommands, true>},

    {"--library", "", Library, "make a library and a C header of the exported procs; -o names it",
     [](Invocation& invocation, Value /*value*/) { library(invocation); }},
    {"--static", "", Library, "make it an archive (the default)",
     [](Invocation& invocation, Value /*value*/) { invocation.library.isShared = false; }},
    {"--dynamic", "", Library, "make it a shared library",
     [](Invocation& invocation, Value /*value*/) { invocation.library.isShared = true; }},
    {"--library-dir", "DIR", Library, "where to put it (default: lib)",
     [](Invocation& invocation, Value value) { library(invocation).folder = value; }},
    {"--library-header", "NAME", Library, "name the header",
     [](Invocation& invocation, Value value) { library(invocation).header = value; }},
    {"--library-makefile", "", Library, "also write Makefile.NAME, with the flags that its users need",
     [](Invocation& invocation, Value /*value*/) { library(invocation).wantsMakefile = true; }},
    {"--library-cmakelists", "", Library, "also write NAME.cmake, with the same for CMake",
     [](Invocation& invocation, Value /*value*/) { library(invocation).wantsCMake = true; }},
    {"--library-python", "", Library, "make a module for Python instead",
     [](Invocation& invocation, Value /*value*/) { invocation.library.kind = LibraryKind::Python; }},
    {"--instance", "CALL", Library,
     "also compile a generic proc for these arguments, as in 'f([4] real, int)'",
     [](Invocation& invocation, Value value) { invocation.library.instances.push_back(value); }},
    {"--only-instances", "", Library, "export nothing but what --instance names",
     [](Invocation& invocation, Value /*value*/) { invocation.library.hasOnlyInstances = true; }},

    {"--emit", "FORM", Inspecting, "print ast, ir, llvm or ptx instead of making an executable",
     [](Invocation& invocation, Value value) {
       invocation.emit = oneOf<Emit>({"executable", "ast", "ir", "llvm", "ptx"}, value);
     }},
    {"--dump-after", "PASS", Inspecting, "print the IR after PASS, or after 'all'",
     [](Invocation& invocation, Value value) { invocation.lowering.dumpAfter = value; }},
    {"--disable-pass", "PASS", Inspecting, "leave out an optimisation, or 'all'", disablePasses},
    {"--time-passes", "", Inspecting, "show the time that each step takes",
     setLowering<&Options::timePasses>},

    {"--update", "", Testing, "write each program's output to its .good file",
     set<&Invocation::update, true>},
    {"-j", "N", Testing, "run N tests at once (default: one on each core)",
     [](Invocation& invocation, Value value) { invocation.jobs = numberUpTo(1024, value); }},
    {"--timeout", "SECONDS", Testing, "stop a compilation or a run that takes longer (default: 120)",
     [](Invocation& invocation, Value value) { invocation.timeoutSeconds = numberUpTo(86400, value); }},
    {"--again-with", "VARIABLE=VALUE", Testing, "run each program once more, with this in its environment",
     addRerun},

    {"--help", "", General, "show this text", set<&Invocation::command, Command::Help>},
    {"-h", "", General, "", set<&Invocation::command, Command::Help>},
    {"--version", "", General, "show the version, and what was built in",
     set<&Invocation::command, Command::Version>},

    {"-O", "", Ignored, "", ignore},
    {"--optimize", "", Ignored, "", ignore},
    {"--no-optimize", "", Ignored, "", ignore},
    {"--vectorize", "", Ignored, "", ignore},
    {"--no-bounds-checks", "", Ignored, "", ignore},
    {"--no-overload-sets-checks", "", Ignored, "", ignore},
    {"--warn-unstable", "", Ignored, "", ignore},
    {"--no-warn-unstable", "", Ignored, "", ignore},
    {"--print-all-candidates", "", Ignored, "", ignore},
    {"--using-attribute-toolname", "NAME", Ignored, "", ignore},
    {"--specialize", "", Ignored, "", ignore},
    {"--local", "", Ignored, "", ignore},
    {"--devel", "", Ignored, "", ignore},
    {"--no-devel", "", Ignored, "", ignore},
    {"--detailed-errors", "", Ignored, "", ignore},
    // The preview edition changes what programs mean.
    {"--edition", "NAME", Ignored, "",
     [](Invocation&, Value value) { oneOf<int>({"2.0", "default"}, value); }},
    {"--savec", "DIR", Ignored, "", ignore},
    {"--llvm-remarks", "PASSES", Ignored, "", ignore},
});

}  // namespace

std::span<const Flag> allFlags() { return kFlags; }

}  // namespace toyc::driver
