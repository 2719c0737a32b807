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
  size_t& lastSeen = seenLaunches_[std::hash<std::string>()(latest_)];
  const bool isNew = lastSeen == 0 || launchCount_ - lastSeen >= kLongestPeriod;
  lastSeen = ++launchCount_;
  if (++streak_ == 1 || (isNew && streak_ <= kShortestStreak)) {
    startBatch();
    return target_.start(launch);
  }
  if (endsBatch(launch)) startBatch();
  batch_ += latest_;
  kernels_.push_back(launch.shape.kernel);
  holdsNewLaunch_ |= isNew;
  hasGrown_ = true;
}

bool LaunchBatcher::endsBatch(const LaunchRecord& launch) const {
  if (kernels_.size() < kShortestBatch) return false;
  return kernels_.size() == kLongestBatch ||
         (holdsNewLaunch_ ? launch.shape.kernel == kernels_.front() : batch_.starts_with(latest_));
}

void LaunchBatcher::interrupt() {
  startBatch();
  streak_ = 0;
}

bool LaunchBatcher::hasStalled() { return !std::exchange(hasGrown_, false) && !kernels_.empty(); }

void LaunchBatcher::startBatch() {
  if (kernels_.empty()) return;
  if (void* recording = prepareRecording()) {
    target_.replay(recording);
  } else {
    for (const LaunchRecord& launch : decode(batch_)) target_.start(launch);
  }
  batch_.clear();
  kernels_.clear();
  holdsNewLaunch_ = false;
}

void* LaunchBatcher::prepareRecording() {
  if (kernels_.size() < kShortestRecording) return nullptr;
  if (sequences_.size() == kMaxSeenBatches && !sequences_.contains(kernels_)) forgetBatches();
  Sequence& sequence = sequences_[kernels_];
  const bool isSame = sequence.batch == batch_;
  if (sequence.recording == nullptr) {
    if (++sequence.sightings == kSightingsOfKernels || isSame)
      sequence.recording = target_.record(decode(batch_));
  } else if (!isSame) {
    const std::vector<LaunchRecord> earlier = decode(sequence.batch);
    size_t position = 0;
    for (const LaunchRecord& launch : decode(batch_)) {
      const LaunchRecord& other = earlier[position++];
      if (launch.parameters != other.parameters ||
          std::memcmp(&launch.shape, &other.shape, sizeof launch.shape) != 0)
        target_.update(sequence.recording, position - 1, launch);
    }
  }
  if (!isSame) sequence.batch = batch_;
  return sequence.recording;
}

void LaunchBatcher::forgetBatches() {
  for (const auto& [kernels, sequence] : std::exchange(sequences_, {})) {
    if (sequence.recording != nullptr) target_.discard(sequence.recording);
  }
}

}  // namespace toy
