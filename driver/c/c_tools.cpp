#include "driver/c/c_tools.h"

#include <algorithm>

#include "codegen/processors.h"
#include "driver/cuda_toolkit.h"
#include "driver/errors.h"
#include "driver/installation.h"
#include "driver/process.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

/// What a program of Chapel's sees without a `require`.
std::string commonHeaders() {
  std::string text;
  for (const char* name : {"errno", "float", "limits", "math", "stdbool", "stddef", "stdint", "stdio",
                           "stdlib", "string", "sys/time", "time", "unistd"})
    text += std::string("#include <") + name + ".h>\n";
  return text;
}

/// The oldest that every supported nvcc knows.
constexpr const char* kCudaArchitecture = "sm_75";

constexpr llvm::StringLiteral kPiece = "toy-piece-";

/// Every error is to be reported, and at the line that uses a macro.
Arguments flagsToBlameEachLine() {
  const bool isClang = llvm::any_of(cxxCommand(), [](const Path& word) {
    return llvm::StringRef(word.filename().string()).contains("clang");
  });
  return isClang ? Arguments{"-ferror-limit=0"} : Arguments{"-fmax-errors=0", "-ftrack-macro-expansion=0"};
}

/// Marks the pieces that the compiler's messages blame, and says whether there are any.
bool dropFaulty(llvm::StringRef messages, std::vector<bool>& compiled) {
  bool hasDropped = false;
  for (llvm::StringRef line : llvm::split(messages, '\n')) {
    size_t piece = 0;
    if (!line.consume_front(kPiece) || line.consumeInteger(10, piece) || !line.contains(" error: ") ||
        piece >= compiled.size() || !compiled[piece])
      continue;
    compiled[piece] = false;
    hasDropped = true;
  }
  return hasDropped;
}

/// The names in a makefile's rules.
std::vector<std::string> namesInRules(llvm::StringRef rules) {
  std::vector<std::string> names(1);
  for (size_t i = 0; i < rules.size(); ++i) {
    const llvm::StringRef pair = rules.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      names.back() += rules[++i];
    } else if (llvm::isSpace(rules[i])) {
      names.emplace_back();
    } else {
      names.back() += rules[i];
    }
  }
  return names;
}

/// Linkers before binutils 2.35 cannot write a makefile's rules.
constexpr const char* kTraceFlag = "-Wl,--trace";

/// Linkers write `FILE`, `FILE(MEMBER)`, `(FILE)MEMBER` or `NAME (FILE)`. Empty for any other line.
Path fileInTrace(llvm::StringRef line) {
  line.consume_front("trace: ");
  std::vector<llvm::StringRef> names = {line};
  if (line.starts_with("(")) names.push_back(line.drop_front().rsplit(')').first);
  if (line.consume_back(")")) llvm::append_values(names, line.rsplit('(').first, line.split(" (").second);
  for (const llvm::StringRef name : names) {
    if (std::error_code absent; std::filesystem::is_regular_file(name.str(), absent))
      return std::filesystem::absolute(name.str());
  }
  return {};
}

/// Lets C use the target's instructions, and round as it does without them. GCC before 11 has no names for
/// the levels.
Arguments forTargetCpu(Arguments command, const Invocation& invocation) {
  const int level = invocation.cpuLevel.value_or(codegen::defaultCpuLevel());
  if (level >= 2) llvm::append_values(command, "-msse4.2", "-mpopcnt");
  if (level >= 3)
    llvm::append_values(command, "-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mf16c", "-mlzcnt",
                        "-ffp-contract=off");
  if (level >= 4)
    llvm::append_values(command, "-mavx512f", "-mavx512bw", "-mavx512cd", "-mavx512dq", "-mavx512vl");
  return command;
}

}  // namespace

std::string quotedLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '\n') literal += '\\';
    literal += each == '\n' ? 'n' : each;
  }
  return literal + '"';
}

bool isCIdentifier(std::string_view name) {
  return !name.empty() && !llvm::isDigit(name[0]) &&
         llvm::all_of(name, [](char each) { return llvm::isAlnum(each) || each == '_'; });
}

void CTools::run(const Arguments& command, const std::string& failure, const std::string& optionalFlag) {
  Process process{command};
  if (!optionalFlag.empty()) process.arguments.push_back(optionalFlag);
  if (invocation_.printCommands) print(quoteCommand(process.arguments) + "\n");
  const Outcome outcome = execute(process);
  // The second is how an old gold fails on the notes in Red Hat's start files.
  const llvm::StringRef output = outcome.output;
  if (outcome.status != 0 && !optionalFlag.empty() &&
      (output.contains(optionalFlag) || output.contains("(.gnu.build.attributes")))
    return run(command, failure);
  print(llvm::is_contained(command, kTraceFlag) ? withoutTrace(outcome.output) : outcome.output, stderr);
  if (outcome.status != 0) throw Failure(failure);
}

const Path& CTools::temporary(std::string_view suffix, std::string_view contents) {
  const Path& path = temporary(suffix);
  writeFile(path, contents);
  return path;
}

Arguments CTools::commandForC(const Path& source, const Path& object) {
  Arguments command = cxxCommand();
  llvm::append_values(command, "-c", invocation_.lowering.debugInfo ? "-g" : "-O2", "-fPIC",
                      "-ffunction-sections");
  llvm::copy_if(invocation_.linkFlags, std::back_inserter(command),
                [](const std::string& flag) { return !isLinkInput(flag); });
  for (const Path& folder : headerFolders_) llvm::append_range(command, Arguments{"-iquote", folder});
  if (const Path headers = CudaToolkit::find().headers; !headers.empty())
    llvm::append_range(command, Arguments{"-idirafter", headers});
  llvm::append_range(command, flagsToListInputs());
  // An absolute path cannot be taken for a flag or a response file.
  llvm::append_range(command, Arguments{"-x", "c", std::filesystem::absolute(source), "-o", object});
  return command;
}

Arguments CTools::commandForCuda(const Path& source, const Path& output) {
  const Path nvcc = CudaToolkit::find().nvcc;
  if (nvcc.empty())
    throw Failure("'" + source.string() + "' needs the CUDA Toolkit's nvcc: set CUDA_HOME to its folder");
  Arguments command = {nvcc, "-O2", std::filesystem::absolute(source), "-o", output};
  llvm::copy_if(invocation_.linkFlags, std::back_inserter(command), [](const std::string& flag) {
    return flag.size() > 2 && (flag.starts_with("-I") || flag.starts_with("-D") || flag.starts_with("-U"));
  });
  // nvcc hands its arguments to a shell, between double quotes.
  for (const std::string& argument : command) {
    if (argument.find_first_of("$`") != std::string::npos)
      throw Failure("nvcc cannot take '" + argument + "', which holds a '$' or a '`'");
  }
  llvm::append_range(command, flagsToListInputs());
  return command;
}

Path CTools::compile(const Path& source) {
  const Path object = temporary(".o");
  const bool isCuda = source.extension() == ".cu";
  Arguments command =
      isCuda ? commandForCuda(source, object) : forTargetCpu(commandForC(source, object), invocation_);
  if (isCuda) {
    llvm::append_range(command, Arguments{"-c", "-Xcompiler", "-fPIC,-ffunction-sections",
                                          "-arch=" + (invocation_.gpuArch.empty() ? kCudaArchitecture
                                                                                  : invocation_.gpuArch)});
  }
  run(command, "'" + source.string() + "' does not compile");
  return object;
}

std::string CTools::compileForDevice(const Path& source) {
  const Path ptx = temporary(".ptx");
  Arguments command = commandForCuda(source, ptx);
  const std::string oldest = invocation_.gpuArch == "sm_70" ? invocation_.gpuArch : kCudaArchitecture;
  llvm::append_range(command, Arguments{"-ptx", "-rdc=true", "-arch=" + oldest, "-w"});
  run(command, "'" + source.string() + "' does not compile");
  return readFile(ptx);
}

CTools::Pieces CTools::compilePieces(const std::string& declarations, const std::vector<std::string>& pieces,
                                     const Arguments& flags) {
  const Path source = temporary(".c");
  Pieces result{temporary(".o"), std::vector(pieces.size(), true)};
  Process process{.arguments = forTargetCpu(commandForC(source, result.object), invocation_),
                  .environment = {{"LC_ALL", "C"}}};
  llvm::append_range(process.arguments, Arguments{"-O2", "-w", "-fno-lto", "-fdiagnostics-color=never"});
  llvm::append_range(process.arguments, flagsToBlameEachLine());
  llvm::append_range(process.arguments, flags);
  if (invocation_.printCommands) print(quoteCommand(process.arguments) + "\n");
  for (std::string common = commonHeaders();;) {
    std::string text = common + declarations + "\n";
    for (const auto [number, piece] : llvm::enumerate(pieces)) {
      if (result.compiled[number])
        text += "#line 1 \"" + kPiece.str() + std::to_string(number) + "\"\n" + piece + "\n";
    }
    writeFile(source, text);
    const Outcome outcome = execute(process);
    if (outcome.status == 0) return result;
    if (dropFaulty(outcome.output, result.compiled)) continue;
    if (common.empty())
      throw Failure("the C headers do not compile:\n" + llvm::StringRef(outcome.output).rtrim().str());
    common.clear();
    result.compiled.assign(pieces.size(), true);
  }
}

CTools::Language CTools::languageOf(const std::string& declarations) {
  Arguments command = commandForC(temporary(".c", commonHeaders() + declarations), temporary(".o"));
  llvm::append_range(command, Arguments{"-w", "-fsyntax-only"});
  if (execute({command}).status == 0) return Language::C;
  *std::ranges::find(command.rbegin(), command.rend(), "c") = "c++";
  return execute({command}).status == 0 ? Language::Cxx : Language::Neither;
}

bool CTools::needsInputs() const {
  return invocation_.library.kind == LibraryKind::Python || invocation_.library.wantsCMake;
}

Arguments CTools::flagsToListInputs() {
  if (!needsInputs()) return {};
  return {"-MD", "-MF", inputLists_.emplace_back(temporary(".d"))};
}

Arguments CTools::flagsToTraceLinker() const { return needsInputs() ? Arguments{kTraceFlag} : Arguments(); }

std::string CTools::withoutTrace(std::string_view output) {
  std::string rest;
  for (const llvm::StringRef line : llvm::split(output, '\n')) {
    if (const Path file = fileInTrace(line); !file.empty()) {
      linkedFiles_.insert(file);
    } else if (!line.empty() && !line.contains(": mode elf")) {
      rest += line.str() + '\n';
    }
  }
  return rest;
}

std::set<Path> CTools::inputs() const {
  std::set<Path> found = linkedFiles_;
  std::error_code absent;
  for (const Path& list : inputLists_) {
    if (!std::filesystem::exists(list)) continue;
    for (const std::string& name : namesInRules(readFile(list))) {
      if (std::filesystem::is_regular_file(name, absent)) found.insert(std::filesystem::absolute(name));
    }
  }
  for (const TemporaryPath& file : files_) found.erase(file.path());
  return found;
}

}  // namespace toyc::driver
