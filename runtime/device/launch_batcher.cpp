#include "runtime/device/launch_batcher.h"

#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

namespace toy {
namespace {

static_assert(std::has_unique_object_representations_v<LaunchShape>);

constexpr size_t kMaxSeenLaunches = 8192;
constexpr size_t kMaxSeenBatches = 64;

std::vector<LaunchRecord> decode(std::string_view batch) {
  std::vector<LaunchRecord> launches;
  while (!batch.empty()) {
    LaunchRecord& launch = launches.emplace_back();
    std::memcpy(&launch.shape, batch.data(), sizeof launch.shape);
    launch.parameters = batch.substr(sizeof launch.shape, launch.shape.parameterBytes);
    batch.remove_prefix(sizeof launch.shape + launch.parameters.size());
  }
  return launches;
}

}  // namespace

LaunchRecord recordOf(const abi::Launch& launch) {
  LaunchShape shape{launch.kernel, {}, {}, launch.sharedBytes, launch.parameterBytes};
  std::memcpy(shape.grid, launch.grid, sizeof shape.grid);
  std::memcpy(shape.block, launch.block, sizeof shape.block);
  return {shape, {static_cast<const char*>(launch.parameters), static_cast<size_t>(launch.parameterBytes)}};
}

void LaunchBatcher::add(const LaunchRecord& launch) {
  latest_.assign(reinterpret_cast<const char*>(&launch.shape), sizeof launch.shape).append(launch.parameters);
  if (seenLaunches_.size() == kMaxSeenLaunches) seenLaunches_.clear();
  const bool isNew = seenLaunches_.insert(std::hash<std::string>()(latest_)).second;
  if (std::exchange(wasInterrupted_, false) || isNew) {
    startBatch();
    return target_.start(launch);
  }
  if (heldCount_ == kLongestBatch || (heldCount_ >= kShortestBatch && batch_.starts_with(latest_)))
    startBatch();
  batch_ += latest_;
  ++heldCount_;
  hasGrown_ = true;
}

void LaunchBatcher::interrupt() {
  startBatch();
  wasInterrupted_ = true;
}

bool LaunchBatcher::hasStalled() { return !std::exchange(hasGrown_, false) && heldCount_ > 0; }

void LaunchBatcher::startBatch() {
  if (heldCount_ == 0) return;
  void* recording = nullptr;
  if (heldCount_ >= kShortestRecording) {
    if (const auto seen = seenBatches_.find(batch_); seen != seenBatches_.end()) {
      if (seen->second == nullptr) seen->second = target_.record(decode(batch_));
      recording = seen->second;
    } else {
      if (seenBatches_.size() == kMaxSeenBatches) forgetBatches();
      seenBatches_.emplace(batch_, nullptr);
    }
  }
  if (recording != nullptr) {
    target_.replay(recording);
  } else {
    for (const LaunchRecord& launch : decode(batch_)) target_.start(launch);
  }
  batch_.clear();
  heldCount_ = 0;
}

void LaunchBatcher::forgetBatches() {
  for (const auto& [batch, recording] : std::exchange(seenBatches_, {})) {
    if (recording != nullptr) target_.discard(recording);
  }
}

}  // namespace toy
