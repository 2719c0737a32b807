#include "tests/unit/runtime/test_program.h"

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "runtime/process/program.h"
#include "runtime/process/signals.h"

namespace toy::test {
namespace {

constexpr abi::Site kSites[] = {
    {"test.toy", "", 7, 1}, {"test.toy", "A", 3, 1}, {"test.toy", "value \1 at \2 is too large", 0, 0}};
constexpr abi::Class kClasses[] = {{}, {"Cell", 24}};
constexpr struct {
  abi::String header{-1, 1, 1};
  char text[8] = "\n";
} kNewline;

#define TOY_LIST(name, flags) &name,
constexpr const abi::Kernel* kKernels[] = {TOY_TEST_KERNELS(TOY_LIST)};
#undef TOY_LIST

std::string readPtx() {
  std::stringstream text;
  text << std::ifstream(
              std::filesystem::read_symlink("/proc/self/exe").replace_filename("runtime_kernels.ptx"))
              .rdbuf();
  return text.str();
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;) text.replace(at, from.size(), to);
  return text;
}

abi::Access rangeAccess(size_t parameter, std::span<int64_t> array, int32_t mode) {
  return {abi::AccessKind::Range,
          mode,
          static_cast<int32_t>(parameter),
          0,
          0,
          static_cast<int64_t>(array.size_bytes())};
}

int64_t* allocate(int64_t count, int32_t home) {
  const On on(home);
  return static_cast<int64_t*>(abi::toy_allocate_array(count, sizeof(int64_t), kArraySite));
}

}  // namespace

void startTestProgram() {
  static const std::string ptx = readPtx();
  static const std::string dependentPtx =
      replaced(replaced(ptx, "sm_70", "sm_90"), "//wait", "griddepcontrol.wait;");
  static const abi::Program description{.sites = kSites,
                                        .classes = kClasses,
                                        .kernels = kKernels,
                                        .ptx = ptx.empty() ? nullptr : ptx.c_str(),
                                        .dependentPtx = dependentPtx.c_str(),
                                        .literals = &kNewline,
                                        .literalBytes = sizeof kNewline,
                                        .siteCount = std::size(kSites),
                                        .classCount = std::size(kClasses),
                                        .kernelCount = std::size(kKernels)};
  if (&program() == &description) return;
  setenv("TOY_EMULATED_GPUS", "2", 1);
  handleFaultsOnThisThread();
  loadProgram(description);
}

void useSmallDevice() {
  setenv("TOY_DEVICE", "emulated", 1);
  setenv("TOY_EMULATED_MEMORY", "64M", 1);
}

void RuntimeTest::SetUp() {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  startTestProgram();
}

Array::Array(int64_t count, int32_t home) : span(allocate(count, home), count) {}

int64_t run(const Loop& loop) {
  const On on(loop.locale);
  const int64_t count =
      loop.count != 0 ? loop.count : std::ssize(loop.target.empty() ? loop.source : loop.target);
  Parameters parameters{{},
                        reinterpret_cast<uint64_t>(loop.target.data()),
                        reinterpret_cast<uint64_t>(loop.source.data()),
                        count,
                        loop.value,
                        loop.step};
  std::vector<abi::Access> accesses = loop.others;
  accesses.push_back(rangeAccess(offsetof(Parameters, target), loop.target, loop.targetMode));
  accesses.push_back(rangeAccess(offsetof(Parameters, source), loop.source, abi::kRead));
  int64_t result = 0;
  const int32_t resultBytes = &loop.kernel == &sum ? sizeof result : 0;
  const abi::Launch launch{.kernel = &loop.kernel,
                           .parameters = &parameters,
                           .accesses = accesses.data(),
                           .result = &result,
                           .counterBytes = int64_t{2} * resultBytes,
                           .localBytes = loop.localBytes,
                           .grid = {static_cast<int32_t>((count + kBlockSize - 1) / kBlockSize), 1, 1},
                           .block = {kBlockSize, 1, 1},
                           .parameterBytes = sizeof parameters,
                           .accessCount = static_cast<int32_t>(accesses.size()),
                           .resultBytes = resultBytes,
                           .sourceLoops = 1};
  abi::toy_launch(&launch);
  return result;
}

int64_t sumOnGpu(std::span<int64_t> values) { return run({.kernel = sum, .source = values}); }

void assign(std::span<int64_t> target, std::span<int64_t> source) {
  const int64_t step = 1;
  const int64_t size = std::ssize(target);
  const abi::ArrayRegion to{target.data(), &step};
  const abi::ArrayRegion from{source.data(), &step};
  abi::toy_copy_array(&to, &from, &size, 1, sizeof(int64_t));
}

GpuCounts countsOf(const std::function<void()>& action) {
  toy_reset_gpu_counts();
  toy_count_gpu_events(true);
  action();
  toy_count_gpu_events(false);
  const auto field = [](int32_t position) { return toy_gpu_event_count(0, position); };
  return {field(0), field(1), field(2), field(3), field(4), field(5)};
}

void runTasks(const std::vector<std::function<void()>>& bodies) {
  using Body = const std::function<void()>*;
  abi::TaskGroup* group = abi::toy_begin_group(false);
  for (const auto& body : bodies) {
    const Body pointer = &body;
    abi::toy_spawn(group, [](void* context) { (**static_cast<Body*>(context))(); }, &pointer, sizeof pointer);
  }
  abi::toy_end_group(group);
}

}  // namespace toy::test
