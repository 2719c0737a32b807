#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "runtime/profile/profile.h"
#include "tests/unit/runtime/test_program.h"

namespace toy::test {
namespace {

using Process = RuntimeTest;
using testing::ExitedWithCode;

void writeLineTo(int descriptor) {
  dup2(descriptor, STDOUT_FILENO);
  abi::toy_output(abi::OutputOp::Begin, abi::kStandardOutput);
  abi::toy_output(abi::OutputOp::Int, 1);
  abi::toy_output(abi::OutputOp::End, 0);
  abi::toy_exit(0);
}

int64_t descend(int64_t depth) {
  const volatile int64_t kept = depth;
  return depth < 0 ? 0 : descend(depth + 1) + kept;
}

void countGpusWith(const char* name, const char* value) {
  setenv("TOY_DEVICE", "emulated", 1);
  setenv(name, value, 1);
  abi::toy_gpu_count();
}

TEST_F(Process, FullDiskIsAnError) {
  EXPECT_EXIT(writeLineTo(open("/dev/full", O_WRONLY)), ExitedWithCode(1), "standard output: No space left");
}

TEST_F(Process, ClosedPipeEndsItByTheSignal) {
  const auto writeToClosedPipe = [] {
    std::signal(SIGPIPE, SIG_DFL);
    int ends[2];
    if (pipe(ends) == 0 && close(ends[0]) == 0) writeLineTo(ends[1]);
  };
  EXPECT_EXIT(writeToClosedPipe(), testing::KilledBySignal(SIGPIPE), "");
}

TEST_F(Process, StackOverflowIsReportedInAnyTask) {
  EXPECT_EXIT(runTasks({[] { descend(0); }}), ExitedWithCode(1), "stack overflow");
}

TEST_F(Process, RealFaultStillCrashes) {
  int* volatile wild = nullptr;
  EXPECT_DEATH(*wild = 1, "");
}

TEST_F(Process, BadSettingsAreErrors) {
  EXPECT_EXIT(countGpusWith("TOY_DEVICE", "opencl"), ExitedWithCode(1),
              "auto, cuda, cpu or emulated, but is 'opencl'");
  EXPECT_EXIT(countGpusWith("TOY_EMULATED_GPUS", "two"), ExitedWithCode(1), "whole number, but is 'two'");
  EXPECT_EXIT(countGpusWith("TOY_EMULATED_GPUS", "1K"), ExitedWithCode(1), "at most 63");
  EXPECT_EXIT(Array(1, 60), ExitedWithCode(1), "there is no GPU 59");
}

TEST_F(Process, CudaWithNoVisibleGpuIsAnError) {
  const auto hideGpus = [] {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    countGpusWith("TOY_DEVICE", "cuda");
  };
  EXPECT_EXIT(hideGpus(), ExitedWithCode(1), "TOY_DEVICE is cuda, but");
}

void profile(const char* setting) {
  setenv("TOY_PROFILE", setting, 1);
  startProfile();
  const Array a(1024, 0);
  for (int i = 0; i < 2; ++i) run({.kernel = fill, .target = a});
  abi::toy_exit(static_cast<int32_t>(a[0]));
}

TEST_F(Process, ProfileChargesLines) {
  // The rows are in order of their times.
  for (const char* row : {"test.toy:3( +-){4} +1 +- +4.1 kB +- +[0-9.]+  host reads array 'A'\n",
                          "test.toy:7 +2 [^\n]* kernel test_fill\n",
                          "test.toy:7( +-){4} +1 +8.2 kB +- +- +[0-9.]+  kernel uses array 'A'\n",
                          "test.toy:7( +-){7} +1 +[0-9.]+  wait for kernel test_fill\n"})
    EXPECT_EXIT(profile("1"), ExitedWithCode(0), row);
  EXPECT_EXIT(profile("no/such/folder.json"), ExitedWithCode(1), "cannot write the profile to");
}

}  // namespace
}  // namespace toy::test
