#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "tests/unit/runtime/test_program.h"

namespace toy::test {
namespace {

using ArrayCopy = RuntimeTest;

TEST_F(ArrayCopy, RoundTripIsOneCopyEachWayAndLeavesDataAtHome) {
  constexpr int64_t kCount = 1'000'000;
  const Array host(kCount, 0);
  const Array device(kCount, 1);
  std::fill(host.begin(), host.end(), 1);
  const GpuCounts counts = countsOf([&] {
    assign(device, host);
    host[0] = 9;
    run({.kernel = add, .target = device, .value = 1});
    assign(host, device);
    EXPECT_EQ(std::count(host.begin(), host.end(), 2), kCount);
    EXPECT_EQ(sumOnGpu(device), 2 * kCount);
  });
  EXPECT_EQ(counts.hostToDevice, 1);
  EXPECT_EQ(counts.deviceToHost, 1);
}

constexpr int64_t kSide = 12;
using Triple = std::array<int64_t, 3>;

struct Slice {
  int64_t first = 0;
  Triple steps{};

  Slice(const Triple& sizes, std::mt19937& random) {
    for (int64_t d = 2, unit = 1; d >= 0; --d, unit *= kSide) {
      const int64_t stride = sizes[d] <= kSide / 2 && random() % 2 == 0 ? 2 : 1;
      const int64_t reach = (sizes[d] - 1) * stride;
      const bool isReversed = random() % 6 == 0;
      first += unit * (static_cast<int64_t>(random() % (kSide - reach)) + (isReversed ? reach : 0));
      steps[d] = unit * (isReversed ? -stride : stride);
    }
  }

  int64_t positionOf(int64_t k, const Triple& sizes) const {
    return first + (k / sizes[2] / sizes[1] * steps[0]) + (k / sizes[2] % sizes[1] * steps[1]) +
           (k % sizes[2] * steps[2]);
  }
};

TEST_F(ArrayCopy, SlicesOfEveryShapeBetweenEveryLocaleActAsThroughATemporary) {
  constexpr int64_t kCount = kSide * kSide * kSide;
  std::mt19937 random(2);
  const Array host(kCount, 0);
  const Array device(kCount, 1);
  const Array other(kCount, abi::toy_gpu_count());
  const std::span<int64_t> arrays[] = {host, device, other};
  for (int trial = 0; trial < 600; ++trial) {
    const std::span<int64_t> target = arrays[trial % 3];
    const std::span<int64_t> source = arrays[trial / 3 % 3];
    std::iota(target.begin(), target.end(), -kCount);
    std::iota(source.begin(), source.end(), 0);
    Triple sizes;
    for (int64_t& size : sizes) size = random() % 3 == 0 ? kSide : 1 + static_cast<int64_t>(random() % kSide);
    const Slice to(sizes, random);
    const Slice from(sizes, random);
    std::vector<int64_t> expected(target.begin(), target.end());
    for (int64_t k = 0; k < sizes[0] * sizes[1] * sizes[2]; ++k)
      expected[to.positionOf(k, sizes)] = from.positionOf(k, sizes);
    const abi::ArrayRegion targetRegion{&target[to.first], to.steps.data()};
    const abi::ArrayRegion sourceRegion{&source[from.first], from.steps.data()};
    abi::toy_copy_array(&targetRegion, &sourceRegion, sizes.data(), 3, sizeof(int64_t));
    ASSERT_TRUE(std::ranges::equal(target, expected)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace toy::test
