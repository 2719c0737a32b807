#include <future>
#include <set>

#include "driver/commands.h"
#include "driver/errors.h"
#include "driver/process.h"
#include "driver/run.h"
#include "driver/testing/golden_test.h"
#include "llvm/Support/ThreadPool.h"

namespace toyc::driver {
namespace {

std::set<Path> findTests(const std::vector<std::string>& paths) {
  std::set<Path> tests;
  for (const std::string& path : paths) {
    if (std::filesystem::is_directory(path)) {
      for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
        if (isSourceFile(entry.path()) && isTest(entry.path())) tests.insert(entry.path().lexically_normal());
      }
    } else if (std::filesystem::exists(path) && isSourceFile(path)) {
      tests.insert(Path(path).lexically_normal());
    } else {
      throw UsageError("'" + path + "' is neither a folder nor a .toy or .chpl file");
    }
  }
  if (tests.empty()) throw UsageError("found no program that has a .good file or calls UnitTest.main");
  return tests;
}

/// The first GPU that programs will use, as `toyc devices` describes it.
std::string describeDevice(const Installation& installation) {
  const Outcome outcome = execute({{installation.library("devices")}});
  const llvm::StringRef output = outcome.output;
  if (outcome.status != 0) throw Failure("no device can run the tests: " + output.rtrim().str());
  return output.split("GPU 0: ").second.split('\n').first.str();
}

}  // namespace

int runTests(const Installation& installation, const Invocation& invocation) {
  const std::set<Path> tests = findTests(invocation.operands);
  const std::string device = describeDevice(installation);
  TestSettings settings{.compiler = installation.compiler(),
                        .compilerFlags = invocation.compilerFlags,
                        .reruns = invocation.reruns,
                        .timeLimit = std::chrono::seconds(invocation.timeoutSeconds),
                        .update = invocation.update};
  // A program that is left to choose says that it chose the emulated device, which is no part of its output.
  const bool isOnCpu = likelyDevice() == "cpu";
  if (device.starts_with("emulated") && !isOnCpu) settings.environment["TOY_DEVICE"] = "emulated";
  // Tests are compiled from their own folders.
  for (const std::string& folder : invocation.modulePath) {
    settings.compilerFlags.push_back("-M" + std::filesystem::absolute(folder).string());
  }

  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(invocation.jobs));
  std::vector<std::pair<Path, std::shared_future<std::string>>> results;
  results.reserve(tests.size());
  for (const Path& test : tests) {
    results.emplace_back(test, pool.async([&test, &settings] { return runGoldenTest(test, settings); }));
  }
  size_t failed = 0;
  for (const auto& [test, result] : results) {
    const llvm::StringRef problem = result.get();
    if (problem.empty()) continue;
    ++failed;
    print("FAIL " + test.string() + ": " + problem.rtrim().str() + "\n");
  }
  print(std::to_string(tests.size() - failed) + " passed, " + std::to_string(failed) +
        " failed; device: " + (isOnCpu ? "the CPU" : device) + "\n");
  return failed == 0 ? kStatusSuccess : kStatusFailure;
}

}  // namespace toyc::driver
