#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "runtime/memory/host_limit.h"
#include "runtime/process/processors.h"
#include "tests/unit/runtime/test_program.h"

namespace toy::test {
namespace {

using testing::ExitedWithCode;

constexpr int64_t kMebibyte = int64_t{1} << 20;

/// Arrays that are written all over, on the host or by a kernel, and the most that were ever live.
class Workload {
 public:
  void add(int64_t bytes, int32_t home = 0, bool isUsedOnGpu = false) {
    const On on(home);
    const std::span array(static_cast<int64_t*>(abi::toy_allocate_array(bytes / 8, 8, kArraySite)),
                          bytes / 8);
    if (home == 0) std::ranges::fill(array, bytes / 8);
    if (home != 0 || isUsedOnGpu) run({.kernel = test::add, .target = array});
    arrays_.push_back(array);
    peakBytes = std::max(peakBytes, liveBytes_ += bytes);
  }

  void addMany(int64_t totalBytes, int64_t bytes) {
    for (int64_t i = 0; i < totalBytes / bytes; ++i) add(bytes);
  }

  /// Frees all but one in `step`; all if that is 0.
  void thin(size_t step = 0) {
    size_t position = 0;
    std::erase_if(arrays_, [&](std::span<int64_t> array) {
      if (step != 0 && position++ % step == 0) return false;
      liveBytes_ -= static_cast<int64_t>(array.size_bytes());
      abi::toy_free_array(array.data());
      return true;
    });
  }

  bool isIntact() const {
    return std::ranges::all_of(
        arrays_, [](auto array) { return array[0] == std::ssize(array) && array.back() == array[0]; });
  }

  int64_t peakBytes = 0;

 private:
  std::vector<std::span<int64_t>> arrays_;
  int64_t liveBytes_ = 0;
};

int64_t peakResidentBytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

int64_t pageFaults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

class MemoryUse : public RuntimeTest {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer has memory of its own";
#endif
    RuntimeTest::SetUp();
  }

  static void expectBoundedPeak(void (*pattern)(Workload&)) {
    const auto measure = [&] {
      setenv("TOY_DEVICE", "emulated", 1);
      Workload workload;
      pattern(workload);
      abi::toy_wait();
      std::fprintf(stderr, "%ld bytes resident for %ld live\n", peakResidentBytes(), workload.peakBytes);
      _exit(peakResidentBytes() <= (2 * workload.peakBytes) + (64 * kMebibyte) ? 0 : 3);
    };
    EXPECT_EXIT(measure(), ExitedWithCode(0), "");
  }
};

TEST_F(MemoryUse, GrowingAndShrinkingArrays) {
  expectBoundedPeak([](Workload& workload) {
    for (int64_t step = -19; step < 20; ++step) {
      workload.add((20 - std::abs(step)) * 2'160'000);
      workload.thin();
    }
  });
}

TEST_F(MemoryUse, OneSizeOfSlotAfterAnother) {
  expectBoundedPeak([](Workload& workload) {
    for (int64_t bytes = 256; bytes < 2 * kMebibyte; bytes *= 2) {
      workload.addMany(32 * kMebibyte, bytes);
      workload.thin();
    }
  });
}

TEST_F(MemoryUse, SurvivorsKeepOnlyTheirOwnPages) {
  expectBoundedPeak([](Workload& workload) {
    for (int64_t bytes = 1024; bytes < kMebibyte; bytes *= 2) {
      workload.addMany(32 * kMebibyte, bytes);
      workload.thin(64);
    }
    if (!workload.isIntact()) _exit(4);
  });
}

TEST_F(MemoryUse, MixedSizesOnTheEmulatedDevice) {
  expectBoundedPeak([](Workload& workload) {
    std::mt19937 random(3);
    for (int step = 0; step < 60; ++step) {
      workload.add((8 + static_cast<int64_t>(random() % 120)) << (10 + (random() % 9)), step % 2, true);
      if (step % 3 == 2) workload.thin(step % 4);
    }
  });
}

TEST_F(MemoryUse, TheSameSizesAgainTouchNoNewPage) {
  Workload workload;
  const auto round = [&] {
    workload.add(40 * kMebibyte);
    workload.addMany(8 * kMebibyte, 4096);
    workload.thin();
  };
  round();
  const int64_t before = pageFaults();
  for (int i = 0; i < 5; ++i) round();
  EXPECT_LT(pageFaults() - before, 20);
}

TEST_F(MemoryUse, FreedMemoryIsGivenBackBeforeTheLimitIsReached) {
  const auto exceed = [] {
    setenv("TOY_MEMORY_LIMIT", "100M", 1);
    Workload workload;
    for (const int64_t bytes : {4096L, 60 * kMebibyte, 30 * kMebibyte}) {
      workload.thin();
      workload.addMany(60 * kMebibyte, bytes);
    }
    workload.add(40 * kMebibyte);
  };
  EXPECT_EXIT(exceed(), ExitedWithCode(1),
              "test.toy:3: error: out of memory: array 'A' needs 41943040 bytes, and TOY_MEMORY_LIMIT allows "
              "104857600");
}

class Cgroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::filesystem::path& file, const char* text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  }

  const std::filesystem::path root = testing::TempDir() + "cgroups" + std::to_string(getpid());
};

TEST_F(Cgroups, Version2TakesTheTightestAncestor) {
  EXPECT_EQ(cgroupLimit(root, 0).bytes, SIZE_MAX);
  write("proc/self/cgroup", "0::/jobs/job 1/step");
  write("sys/fs/cgroup/jobs/job 1/step/memory.max", "max");
  EXPECT_EQ(cgroupLimit(root, 500).bytes, SIZE_MAX);
  write("sys/fs/cgroup/jobs/memory.max", "9000");
  write("sys/fs/cgroup/jobs/job 1/memory.max", "4000");
  write("sys/fs/cgroup/jobs/job 1/memory.stat", "anon 123\nfile 3000");
  EXPECT_EQ(cgroupLimit(root, 500).bytes, 4500U);
  write("sys/fs/cgroup/jobs/memory.swap.max", "0");
  EXPECT_EQ(cgroupLimit(root, 500).bytes, 4000U);
  EXPECT_EQ(anonymousBytesUnder(cgroupLimit(root, 0)), 123U);
}

TEST_F(Cgroups, Version1InAContainerThatSeesItsHostsName) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(cgroupLimit(root, 0).bytes, SIZE_MAX);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000");
  write("sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "4200");
  write("sys/fs/cgroup/memory/memory.stat", "cache 3000\nrss 5\ntotal_rss 77");
  EXPECT_EQ(cgroupLimit(root, 0).bytes, 4000U);
  EXPECT_EQ(cgroupLimit(root, 500).bytes, 4200U);
  EXPECT_EQ(anonymousBytesUnder(cgroupLimit(root, 0)), 77U);
}

TEST_F(Cgroups, TheTightestCpuQuotaIsRoundedUp) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/jobs/step");
  write("sys/fs/cgroup/jobs/step/cpu.max", "max 100000");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  EXPECT_EQ(cpuQuota(root), std::nullopt);
  write("sys/fs/cgroup/jobs/cpu.max", "250000 100000");
  EXPECT_EQ(cpuQuota(root), 3);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(cpuQuota(root), 1);
}

}  // namespace
}  // namespace toy::test
