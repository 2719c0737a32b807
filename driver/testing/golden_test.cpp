#include "driver/testing/golden_test.h"

#include <algorithm>
#include <set>

#include "driver/errors.h"
#include "driver/process.h"
#include "driver/testing/unit_test.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

namespace fs = std::filesystem;

/// One line of a .compopts or .execopts file. It may end in `# NAME.good`, which then replaces the default.
struct Variant {
  std::vector<std::string> arguments;
  std::string goodName;
};

Path sibling(Path source, const char* suffix) { return source.replace_extension(suffix); }

/// The lines that hold more than a comment. A file that does not exist has none.
std::vector<std::string> significantLines(const Path& path) {
  const std::string text = fs::exists(path) ? readFile(path) : "";
  std::vector<std::string> lines;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    if (!line.trim().empty() && !line.trim().starts_with('#')) lines.emplace_back(line.trim());
  }
  return lines;
}

std::vector<Variant> readVariants(const Path& path) {
  std::vector<Variant> variants;
  for (const std::string& line : significantLines(path)) {
    const auto [arguments, comment] = llvm::StringRef(line).split(" #");
    variants.push_back({splitArguments(arguments), comment.ends_with(".good") ? comment.trim().str() : ""});
  }
  if (variants.empty()) variants.emplace_back();
  return variants;
}

/// Up to a few lines from where two texts first differ, marked as in a diff.
std::string describeDifference(std::string_view expected, std::string_view actual) {
  constexpr int kLinesShown = 6;
  constexpr size_t kColumnsShown = 300;
  const auto same = std::mismatch(expected.begin(), expected.end(), actual.begin(), actual.end()).first;
  const std::string_view common(expected.begin(), same);
  const size_t lineStart = common.rfind('\n') + 1;
  std::string text = "output differs from line " +
                     std::to_string(std::count(common.begin(), common.end(), '\n') + 1) + ":\n";
  for (auto [mark, rest] : {std::pair<const char*, llvm::StringRef>{"-", expected.substr(lineStart)},
                            {"+", actual.substr(lineStart)}}) {
    for (int shown = 0; shown < kLinesShown && !rest.empty(); ++shown) {
      const auto [line, next] = rest.split('\n');
      text += "  " + (mark + line.take_front(kColumnsShown)).str() + "\n";
      rest = next;
    }
  }
  return text;
}

using Environment = std::map<std::string, std::string>;

void assign(Environment& environment, llvm::StringRef assignment) {
  const auto [name, value] = assignment.split('=');
  environment[name.str()] = value;
}

/// Where a program is run with each line of its .execopts. No round sees the files that another one made.
struct Round {
  std::string label;
  Path folder;
  Environment environment;
};

class GoldenTest {
 public:
  GoldenTest(const Path& source, const TestSettings& settings)
      : source_(fs::absolute(source)), settings_(settings) {}

  std::string run() {
    std::vector<Round> rounds = {prepareRound(0, "")};
    for (const std::string& rerun : settings_.reruns) rounds.push_back(prepareRound(rounds.size(), rerun));
    for (const Variant& build : readVariants(sibling(source_, ".compopts"))) {
      const Outcome compiled = compile(build);
      if (compiled.status != 0) {
        if (std::string problem = judge(compiled, build.goodName); !problem.empty())
          return label(build) + problem;
        continue;
      }
      for (const Round& round : rounds) {
        for (const Variant& execution : readVariants(sibling(source_, ".execopts"))) {
          Outcome ran = runProgram(round, execution);
          ran.output.insert(0, compiled.output);
          const std::string problem =
              judge(ran, execution.goodName.empty() ? build.goodName : execution.goodName);
          if (!problem.empty()) return label(build) + round.label + label(execution) + problem;
        }
      }
    }
    return {};
  }

 private:
  static std::string label(const Variant& variant) {
    return variant.arguments.empty() ? "" : "with " + quoteCommand(variant.arguments) + ": ";
  }

  Path executable() const { return scratch_.path() / source_.stem(); }

  /// The program sees its neighbours under their own names, but the files that it creates go elsewhere.
  Round prepareRound(size_t number, const std::string& assignment) const {
    Round round{.folder = scratch_.path() / (".work" + std::to_string(number)),
                .environment = settings_.environment};
    fs::create_directories(round.folder);
    for (const auto& entry : fs::directory_iterator(source_.parent_path())) {
      fs::create_symlink(entry.path(), round.folder / entry.path().filename());
    }
    if (!assignment.empty()) {
      round.label = "with " + assignment + ": ";
      assign(round.environment, assignment);
    }
    for (const std::string& line : significantLines(sibling(source_, ".env")))
      assign(round.environment, line);
    return round;
  }

  Outcome compile(const Variant& variant) const {
    Process process{.arguments = {settings_.compiler, source_.filename(), "-o", executable()},
                    .folder = source_.parent_path(),
                    .environment = settings_.environment,
                    .timeLimit = settings_.timeLimit};
    llvm::append_range(process.arguments, packageArguments(source_));
    llvm::append_range(process.arguments, settings_.compilerFlags);
    llvm::append_range(process.arguments, variant.arguments);
    return execute(process);
  }

  Outcome runProgram(const Round& round, const Variant& variant) const {
    // A test of `--emit` has nothing to run.
    if (!fs::exists(executable())) return {};
    Process process{.arguments = {executable()},
                    .folder = round.folder,
                    .environment = round.environment,
                    .timeLimit = settings_.timeLimit};
    if (const Path input = sibling(source_, ".stdin"); fs::exists(input)) process.input = input;
    llvm::append_range(process.arguments, variant.arguments);
    return execute(process);
  }

  /// A .good file pins any error's text, so only a file named fail_* can have a new error recorded.
  std::string judge(const Outcome& outcome, const std::string& goodName) {
    constexpr int kFirstSignalStatus = 128;
    constexpr size_t kOutputShown = 2000;
    const Path good = goodName.empty() ? sibling(source_, ".good") : source_.parent_path() / goodName;
    const bool shouldFail = source_.filename().native().starts_with("fail_");
    const auto withOutput = [&](const std::string& problem) {
      return problem + "\n" + llvm::StringRef(outcome.output).take_back(kOutputShown).str();
    };
    if (outcome.wasStopped)
      return withOutput("stopped after " + std::to_string(settings_.timeLimit.count()) +
                        " s, or for printing too much");
    if (outcome.status >= kFirstSignalStatus)
      return withOutput("ended by signal " + std::to_string(outcome.status - kFirstSignalStatus));
    if (shouldFail && outcome.status == 0) return withOutput("succeeded, but its name says that it fails");

    const bool hasGood = fs::exists(good);
    std::string expected = hasGood ? readFile(good) : "";
    // A .good file that was saved on Windows still describes the same output.
    if (outcome.output.find('\r') == std::string::npos) std::erase(expected, '\r');
    const bool isFirstUse = usedGoods_.insert(good).second;
    if (hasGood && expected == outcome.output) return {};
    if (outcome.status != 0 && !shouldFail)
      return withOutput("exited with status " + std::to_string(outcome.status));
    if (!hasGood && !shouldFail && callsUnitTest(source_)) return failedUnitTests(outcome.output);
    if (settings_.update && isFirstUse) {
      writeFile(good, outcome.output);
      return {};
    }
    return hasGood ? describeDifference(expected, outcome.output)
                   : "there is no " + good.filename().string() + "; --update writes it";
  }

  Path source_;
  const TestSettings& settings_;
  TemporaryPath scratch_{""};
  /// Variants that share a .good file must agree, even while it is being updated.
  std::set<Path> usedGoods_;
};

}  // namespace

bool isTest(const Path& source) {
  return fs::exists(sibling(source, ".good")) || fs::exists(sibling(source, ".compopts")) ||
         fs::exists(sibling(source, ".execopts")) || callsUnitTest(source);
}

std::string runGoldenTest(const Path& source, const TestSettings& settings) {
  try {
    return GoldenTest(source, settings).run();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace toyc::driver
