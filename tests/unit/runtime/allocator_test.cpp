#include <sys/prctl.h>

#include <algorithm>
#include <fstream>
#include <list>
#include <random>

#include "runtime/memory/copy.h"
#include "runtime/memory/owner_map.h"
#include "tests/unit/runtime/test_program.h"

namespace toy::test {
namespace {

using Allocator = RuntimeTest;
using testing::ExitedWithCode;

constexpr int64_t kWordsPerMebibyte = int64_t{1} << 17;

int64_t residentPages() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages;
}

TEST(OwnerMap, AgreesWithOneEntryToAPage) {
  constexpr Address kFirst = 100;
  std::mt19937 random(4);
  std::vector<Owners> pages(20);
  OwnerMap map({kFirst, kFirst + pages.size()});
  for (int step = 0; step < 2000; ++step) {
    const size_t first = random() % pages.size();
    const size_t count = 1 + (random() % (pages.size() - first));
    const Owners owners = random() % 3;
    std::fill_n(&pages[first], count, owners);
    map.assign({kFirst + first, kFirst + first + count}, owners);
    std::vector<Owners> actual;
    map.forEachRun({kFirst, kFirst + pages.size()},
                   [&](auto run) { actual.resize(run.span.end - kFirst, run.owners); });
    ASSERT_EQ(actual, pages);
    ASSERT_EQ(map.runCount(),
              static_cast<size_t>(std::unique(actual.begin(), actual.end()) - actual.begin()));
  }
}

TEST_F(Allocator, ArraysAreAlignedAndDisjoint) {
  std::list<Array> arrays;
  for (int64_t count = 0; count < 600'000; count += 1 + (count / 8)) {
    for (int copy = 0; copy < 2; ++copy) {
      const Array& array = arrays.emplace_back(count, 0);
      EXPECT_EQ(addressOf(array.data()) % (array.size_bytes() >= 1024 ? 256 : 16), 0U);
      std::fill(array.begin(), array.end(), addressOf(&array));
    }
  }
  for (const Array& array : arrays)
    EXPECT_EQ(std::count(array.begin(), array.end(), static_cast<int64_t>(addressOf(&array))),
              std::ssize(array));
}

TEST_F(Allocator, SmallArraysArePacked) {
  std::vector<Address> pages;
  std::list<Array> arrays;
  for (int i = 0; i < 100'000; ++i) pages.push_back(addressOf(arrays.emplace_back(4, 0).data()) / kPageBytes);
  EXPECT_LT(std::unique(pages.begin(), pages.end()) - pages.begin(), 100'000 * 32 / 4000);
}

TEST_F(Allocator, RepeatedLaunchesAndAllocationsHoldMemorySteady) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer holds on to freed memory";
#endif
  const auto churn = [](int64_t rounds) {
    for (int64_t i = 0; i < rounds; ++i) {
      const Array small(1 + (i % 100), 1);
      const Array large((2 + (i % 7)) * kWordsPerMebibyte, 1);
      run({.kernel = copy, .target = large.first(1), .source = small.first(1), .value = i});
    }
    abi::toy_wait();
  };
  // At any moment, Linux may replace one resident page with a huge page of 512.
  const int wasDisabled = prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
  prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
  churn(10'000);
  const int64_t before = residentPages();
  churn(100'000);
  EXPECT_LT(residentPages() - before, 500);
  if (wasDisabled == 0) prctl(PR_SET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);
}

TEST_F(Allocator, PooledAndMirroredMemoryIsGivenBackBeforeOverflowing) {
  const auto exhaust = [] {
    useSmallDevice();
    const Array host(40 * kWordsPerMebibyte, 0);
    run({.kernel = fill, .target = host});
    {
      const Array spare(41 * kWordsPerMebibyte, 1);
    }
    {
      std::list<Array> slots;
      for (int i = 0; i < 45; ++i) slots.emplace_back(kWordsPerMebibyte, 1);
    }
    const Array large(56 * kWordsPerMebibyte, 1);
    if (host.back() != std::ssize(host) - 1 || abi::toy_enter_locale(1) != 0 ||
        abi::toy_device_can_hold(nullptr, 0, 10 << 20))
      abi::toy_exit(3);
    const Array excess(10 * kWordsPerMebibyte, 1);
    const auto sideOf = [](const Array& array) { return destinationOf(addressOf(array.data())); };
    abi::toy_exit(sideOf(large) == 1 && sideOf(excess) == 0 && abi::toy_home_locale(excess.data()) == 1 ? 0
                                                                                                        : 4);
  };
  EXPECT_EXIT(exhaust(), ExitedWithCode(0), "");
}

TEST_F(Allocator, LoopOverTooMuchDataUsesItOnTheHost) {
  const auto overflow = [] {
    useSmallDevice();
    const Array a(40 * kWordsPerMebibyte, 0);
    const Array b(40 * kWordsPerMebibyte, 0);
    std::ranges::fill(b, 7);
    run({.kernel = copy, .target = a, .source = b});
    abi::toy_exit(std::ranges::equal(a, b) ? 0 : 3);
  };
  EXPECT_EXIT(overflow(), ExitedWithCode(0), "");
}

TEST_F(Allocator, AbsurdSizesFail) {
  EXPECT_EXIT(Array(int64_t{1} << 50, 0), ExitedWithCode(1),
              "out of memory: array 'A' needs 9007199254740992 bytes");
  EXPECT_EXIT(Array(int64_t{1} << 62, 0), ExitedWithCode(1), "needs more than 2\\^63 bytes");
}

}  // namespace
}  // namespace toy::test
