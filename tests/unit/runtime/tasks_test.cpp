#include "runtime/tasks/tasks.h"

#include <array>
#include <atomic>
#include <string>

#include "tests/unit/runtime/test_program.h"

namespace toy::test {
namespace {

using Tasks = RuntimeTest;
using Bodies = std::vector<std::function<void()>>;

TEST_F(Tasks, ManyMayWaitForEachOther) {
  constexpr int kCount = 600;
  std::atomic<int> arrived = 0;
  runTasks(Bodies(kCount, [&] {
    for (++arrived; arrived < kCount;) toy_yield();
  }));
  EXPECT_EQ(arrived, kCount);
}

TEST_F(Tasks, NestedGroupsFinishHoweverMany) {
  std::atomic<int> count = 0;
  runTasks(Bodies(3000, [&] { runTasks(Bodies(2, [&] { ++count; })); }));
  EXPECT_EQ(count, 6000);
  EXPECT_TRUE(isOnlyThread());
}

TEST_F(Tasks, SyncWaitsForTasksThatItsTasksBegin) {
  static std::atomic<int32_t> locale;
  const On on(1);
  abi::TaskGroup* group = abi::toy_begin_group(true);
  abi::toy_spawn(
      nullptr, [](void*) { abi::toy_spawn(nullptr, [](void*) { locale = abi::toy_here(); }, nullptr, 0); },
      nullptr, 0);
  abi::toy_end_group(group);
  EXPECT_EQ(locale, 1);
}

TEST_F(Tasks, KernelsOfParentAndChildrenKeepTheirOrder) {
  const Array a(10'000, 1);
  run({.kernel = fill, .target = a});
  runTasks(Bodies(4, [&] { run({.kernel = add, .target = a, .value = 1, .locale = abi::toy_gpu_count()}); }));
  run({.kernel = add, .target = a, .value = 10});
  EXPECT_EQ(a[100], 114);
}

TEST_F(Tasks, ChunksCoverTheLoopAndInheritTheLocale) {
  static std::atomic<int64_t> total;
  const On on(1);
  const auto body = [](void*, int64_t begin, int64_t end, int32_t) {
    EXPECT_FALSE(isOnlyThread());
    total += (end - begin) * abi::toy_here() * abi::toy_chunk_count(1'000'000, 1);
  };
  abi::toy_parallel_for(INT64_MAX, 7, body, nullptr);
  EXPECT_EQ(total, INT64_MAX);
}

void follow(const int& domain, const void* key, abi::Resize resize) {
  const std::array<const void*, 1> shape{};
  const abi::WatchedDomain watched{&domain, nullptr, 0, 0, abi::WatchedDomain::Role::Resizes};
  abi::toy_watch_domains(key, resize, static_cast<const void*>(&shape), sizeof shape, &watched, 1);
}

TEST_F(Tasks, ResizingMayEndOtherWatches) {
  static std::string calls;
  static std::string arrays = "abc";
  const int domain = 0;
  for (char& array : arrays) {
    follow(domain, &array, [](void* resized, const void*, bool) {
      calls += *static_cast<char*>(resized);
      abi::toy_unwatch_domains(&arrays[1]);
    });
    abi::toy_array_moved(&array, &array, &array, false);
  }
  abi::toy_domain_changed(&calls);
  abi::toy_domain_changed(&domain);
  EXPECT_EQ(calls, "ac");
  for (const char& array : arrays) abi::toy_unwatch_domains(&array);
}

TEST_F(Tasks, AnArrayOnItsWayIsResizedWhereItArrives) {
  const int domain = 0;
  const int buffer = 0;
  std::array<int, 2> homes{};
  follow(domain, &buffer, [](void* home, const void*, bool) { ++*static_cast<int*>(home); });
  abi::toy_array_moved(&buffer, homes.data(), homes.data(), false);
  abi::toy_array_moved(&buffer, nullptr, nullptr, false);
  abi::toy_domain_changed(&domain);
  EXPECT_EQ(homes, (std::array{0, 0}));
  abi::toy_array_moved(&buffer, &homes[1], &homes[1], false);
  EXPECT_EQ(homes, (std::array{0, 1}));
  abi::toy_unwatch_domains(&buffer);
}

}  // namespace
}  // namespace toy::test
