#include "runtime/device/launch_batcher.h"

#include <gtest/gtest.h>

#include <list>
#include <random>
#include <vector>

namespace toy {
namespace {

/// A launch is a number, which is its grid's width.
class Batching : public testing::Test, public LaunchBatcher::Target {
 protected:
  void add(int32_t number) {
    added.push_back(number);
    batcher.add({{.grid = {number, 1, 1}, .parameterBytes = 2}, "ab"});
  }

  void start(const LaunchRecord& launch) override {
    started.push_back(launch.shape.grid[0]);
    ++startedAlone;
  }

  void* record(std::span<const LaunchRecord> launches) override {
    std::vector<int32_t>& recording = recordings.emplace_back();
    for (const LaunchRecord& launch : launches) recording.push_back(launch.shape.grid[0]);
    return &recording;
  }

  void update(void* recording, size_t position, const LaunchRecord& launch) override {
    static_cast<std::vector<int32_t>*>(recording)->at(position) = launch.shape.grid[0];
    ++updates;
  }

  void replay(void* recording) override {
    for (const int32_t number : *static_cast<std::vector<int32_t>*>(recording)) started.push_back(number);
  }

  void discard(void* recording) override {
    recordings.remove_if([&](const auto& other) { return &other == recording; });
  }

  LaunchBatcher batcher{*this};
  std::vector<int32_t> added;
  std::vector<int32_t> started;
  size_t startedAlone = 0;
  size_t updates = 0;
  std::list<std::vector<int32_t>> recordings;
};

TEST_F(Batching, PeriodicSequenceNeedsOneRecording) {
  for (int32_t i = 0; i < 10'000; ++i) add(i % 7);
  batcher.interrupt();
  EXPECT_EQ(started, added);
  EXPECT_EQ(recordings.size(), 1U);
  EXPECT_LT(startedAlone, 3 * LaunchBatcher::kShortestBatch);
  EXPECT_EQ(updates, 0U);
}

TEST_F(Batching, LaunchesThatNeverRepeatUpdateOneRecording) {
  for (int32_t i = 0; i < 10'000; ++i) add(i);
  batcher.interrupt();
  EXPECT_EQ(started, added);
  EXPECT_EQ(recordings.size(), 1U);
  EXPECT_LT(startedAlone, LaunchBatcher::kShortestStreak + (4 * LaunchBatcher::kShortestBatch));
}

TEST_F(Batching, LongPeriodKeepsTheRecordingOfItsFirstRound) {
  for (int round = 0; round < 5; ++round) {
    for (int32_t i = 0; i < 2000; ++i) add(i);
  }
  batcher.interrupt();
  EXPECT_EQ(started, added);
  EXPECT_EQ(recordings.size(), 1U);
}

TEST_F(Batching, NewLaunchesAndTheFirstAfterAWaitStartAtOnce) {
  for (int32_t i = 0; i < 100; ++i) add(i);
  batcher.interrupt();
  add(0);
  EXPECT_EQ(started, added);
}

TEST_F(Batching, StallIsNoticedOnTheSecondLook) {
  add(1);
  add(1);
  EXPECT_FALSE(batcher.hasStalled());
  EXPECT_TRUE(batcher.hasStalled());
}

TEST_F(Batching, AnySequenceKeepsItsOrderWithFewRecordings) {
  std::mt19937 random(3);
  for (int i = 0; i < 50'000; ++i) {
    add(static_cast<int32_t>(random() % 2));
    if (random() % 6 == 0) batcher.interrupt();
  }
  batcher.interrupt();
  EXPECT_EQ(started, added);
  EXPECT_LE(recordings.size(), 64U);
}

}  // namespace
}  // namespace toy
