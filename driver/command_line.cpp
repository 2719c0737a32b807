#include "driver/command_line.h"

#include <algorithm>
#include <array>
#include <optional>

#include "driver/errors.h"
#include "driver/files.h"
#include "driver/flags.h"
#include "llvm/ADT/StringRef.h"

namespace toyc::driver {
namespace {

struct Subcommand {
  std::string_view name;
  Command command;
  std::string_view operands;
  std::string_view help;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", Command::Run, "[FLAGS] FILE [ARGS]", "compile and run; ARGS such as --n=5 go to the program"},
    {"debug", Command::Debug, "[FLAGS] FILE [ARGS]", "compile with -g, and start gdb on the program"},
    {"check", Command::Check, "[FLAGS] FILE...", "report errors and warnings only"},
    {"test", Command::Test, "[FLAGS] PATH...",
     "run programs and compare their output with their .good files"},
    {"doc", Command::Doc, "[FILE|NAME]...",
     "show the documentation of modules, types and procs; -o DIR writes it"},
    {"explain", Command::Explain, "[CODE]", "describe a diagnostic, or list them all"},
    {"devices", Command::Devices, "", "list the GPUs that programs will use"},
    {"lsp", Command::Lsp, "[-M DIR]...", "serve an editor on standard input and output"},
});

constexpr auto kDocFlags = std::to_array<std::string_view>({"-o", "--output", "-M", "--module-dir"});
constexpr auto kLspFlags = std::to_array<std::string_view>({"-M", "--module-dir", "-s", "--set"});

struct Match {
  const Flag* flag;
  /// A value in the same argument: `--emit=ir`, `-lm`.
  std::optional<std::string> value;
};

Match matchFlag(const std::string& argument) {
  std::vector<std::string> names;
  for (const Flag& flag : allFlags()) {
    if (argument == flag.name) return {&flag, std::nullopt};
    const bool isShort = flag.name.size() == 2;
    const std::string prefix = std::string(flag.name) + (isShort ? "" : "=");
    if (argument.starts_with(prefix) && !(isShort && flag.valueName.empty())) {
      return {&flag, argument.substr(prefix.size())};
    }
    names.emplace_back(flag.name);
  }
  const std::string name = argument.substr(0, argument.find('='));
  throw UsageError("unknown flag '" + name + "'" + suggestSpelling(name, names));
}

bool runsProgram(Command command) { return command == Command::Run || command == Command::Debug; }

bool suitsCommand(const Flag& flag, Command command) {
  const FlagGroup group = flag.group;
  if (group == FlagGroup::General) return true;
  if (command == Command::Doc) return std::ranges::count(kDocFlags, flag.name) != 0;
  if (command == Command::Lsp) return std::ranges::count(kLspFlags, flag.name) != 0;
  if (group == FlagGroup::Library) return command == Command::Compile || command == Command::Check;
  if (group == FlagGroup::Testing) return command == Command::Test;
  return command == Command::Compile || runsProgram(command) || command == Command::Check ||
         command == Command::Test;
}

/// Applies the flag that starts `arguments`, and returns how many of them it takes.
size_t applyFlag(std::span<const std::string> arguments, Command command, Invocation& invocation) {
  auto [flag, value] = matchFlag(arguments.front());
  const std::string name(flag->name);
  if (!suitsCommand(*flag, command)) throw UsageError("'" + name + "' does not apply to this command");
  if (flag->valueName.empty() && value) {
    const auto variant = std::ranges::find_if(
        allFlags(), [&](const Flag& other) { return other.name.starts_with(name + "="); });
    throw UsageError(
        "'" + name + "' takes no value" +
        (variant != allFlags().end() ? " but that of '" + std::string(variant->name) + "'" : ""));
  }
  const size_t count = flag->valueName.empty() || value ? 1 : 2;
  if (count > arguments.size())
    throw UsageError("'" + name + "' needs a value: " + std::string(flag->valueName));
  try {
    flag->apply(invocation, count == 2 ? arguments[1] : value.value_or(""));
  } catch (const UsageError& error) {
    throw UsageError(name + ": " + error.what());
  }
  if (flag->group != FlagGroup::Testing) {
    for (const std::string& part : arguments.first(count)) invocation.compilerFlags.push_back(part);
  }
  return count;
}

bool isInputFile(const std::string& argument) {
  return isSourceFile(argument) || isLinkInput(argument) || argument.ends_with(".h");
}

void checkInputFiles(const Invocation& invocation) {
  for (const std::string& file : invocation.operands) {
    if (isInputFile(file)) continue;
    std::vector<std::string> names;
    for (const Subcommand& subcommand : kSubcommands) names.emplace_back(subcommand.name);
    throw UsageError("'" + file + "' is not a .toy, .chpl, .c, .cu, .h, .o, .a or .so file" +
                     suggestSpelling(file, names));
  }
  if (std::none_of(invocation.operands.begin(), invocation.operands.end(), isSourceFile)) {
    throw UsageError("no .toy or .chpl file was given");
  }
}

void checkOperands(const Invocation& invocation) {
  const size_t count = invocation.operands.size();
  const bool choosesOutput = !invocation.output.empty() || invocation.emit != Emit::Executable;
  if (!invocation.library.instances.empty() && invocation.library.kind == LibraryKind::None)
    throw UsageError("'--instance' needs '--library'");
  if (invocation.lowering.checksRaces && (invocation.emit == Emit::Ptx || invocation.emit == Emit::Llvm))
    throw UsageError("'--check-races' makes kernels for the emulated device alone");
  switch (invocation.command) {
    case Command::Compile:
      return checkInputFiles(invocation);
    case Command::Run:
    case Command::Debug:
    case Command::Check:
      if (choosesOutput) throw UsageError("'-o' and '--emit' do not apply to this command");
      return checkInputFiles(invocation);
    case Command::Test:
      if (choosesOutput) throw UsageError("'-o' and '--emit' do not apply to this command");
      if (count == 0) throw UsageError("'test' needs files or folders");
      return;
    case Command::Explain:
      if (count > 1) throw UsageError("'explain' takes one code");
      return;
    case Command::Devices:
    case Command::Lsp:
      if (count > 0) throw UsageError("unexpected argument '" + invocation.operands.front() + "'");
      return;
    case Command::Doc:
    case Command::Help:
    case Command::Version:
      return;
  }
}

std::string helpRow(std::string left, std::string_view right) {
  constexpr size_t kColumn = 32;
  left.resize(std::max(kColumn, left.size() + 1), ' ');
  return "  " + left.append(right) + "\n";
}

}  // namespace

Invocation parseCommandLine(std::span<const std::string> arguments) {
  Invocation invocation;
  const auto isNamed = [&](const Subcommand& each) {
    return !arguments.empty() && each.name == arguments.front();
  };
  if (const auto* subcommand = std::find_if(kSubcommands.begin(), kSubcommands.end(), isNamed);
      subcommand != kSubcommands.end()) {
    invocation.command = subcommand->command;
    arguments = arguments.subspan(1);
  }

  const Command command = invocation.command;
  while (!arguments.empty()) {
    const std::string& argument = arguments.front();
    const bool isFlag = argument.starts_with('-');
    if (runsProgram(command) && !invocation.operands.empty() && (isFlag || !isInputFile(argument))) {
      invocation.programArguments.assign(arguments.begin() + (argument == "--" ? 1 : 0), arguments.end());
      break;
    }
    if (!isFlag) invocation.operands.push_back(argument);
    arguments = arguments.subspan(isFlag ? applyFlag(arguments, command, invocation) : 1);
  }
  checkOperands(invocation);
  return invocation;
}

std::string helpText() {
  constexpr auto kHeadings = std::to_array<std::string_view>(
      {"Compiling", "GPU", "C and linking", "Making a library", "Inspecting the compiler", "With 'test'",
       "General", "Accepted from Chapel, with no effect"});
  std::string text =
      "toyc compiles a subset of Chapel, and turns its parallel loops into GPU kernels.\n\nUsage:\n";
  text += helpRow("toyc [FLAGS] FILE...",
                  "compile .toy or .chpl files, with .c, .cu, .o and .a files, to an executable");
  for (const Subcommand& subcommand : kSubcommands) {
    text += helpRow("toyc " + std::string(subcommand.name) + " " + std::string(subcommand.operands),
                    subcommand.help);
  }
  std::optional<FlagGroup> group;
  for (const Flag& flag : allFlags()) {
    if (flag.group != group)
      text.append("\n").append(kHeadings[static_cast<size_t>(flag.group)]).append(":\n");
    group = flag.group;
    if (flag.group == FlagGroup::Ignored) text.append("  ").append(flag.name);
    if (!flag.help.empty())
      text += helpRow(std::string(flag.name) + " " + std::string(flag.valueName), flag.help);
  }
  return text + "\n\nExit status: 0 on success, 1 for a faulty program, 2 for a wrong command line.\n";
}

std::string suggestSpelling(std::string_view word, std::span<const std::string> candidates) {
  std::string suggestion;
  size_t best = word.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    const size_t distance = llvm::StringRef(word).edit_distance(candidate);
    if (distance >= best) continue;
    best = distance;
    suggestion = "; did you mean '" + candidate + "'?";
  }
  return suggestion;
}

}  // namespace toyc::driver
