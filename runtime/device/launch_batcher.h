#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/abi.h"

namespace toy {

/// Has no padding, so that equal launches have equal bytes.
struct LaunchShape {
  const abi::Kernel* kernel;
  int32_t grid[3];
  int32_t block[3];
  int32_t sharedBytes;
  int32_t parameterBytes;
};

struct LaunchRecord {
  LaunchShape shape;
  std::string_view parameters;
};

LaunchRecord recordOf(const abi::Launch& launch);

/// Finds sequences of kernels that repeat, so that a device can replay each as a whole.
///
/// A launch that has been seen before is held back, as is any that comes late in a streak, and those held
/// make a batch. A batch ends where its first launch comes round again, or else its first kernel, so the
/// batches of a periodic sequence have the same kernels. Those that keep coming are recorded.
class LaunchBatcher {
 public:
  static constexpr size_t kShortestRecording = 4;
  static constexpr size_t kShortestBatch = 64;
  static constexpr size_t kLongestBatch = 256;
  /// A launch that was last seen longer ago is as good as new: no batch could hold its period.
  static constexpr size_t kLongestPeriod = 4 * kLongestBatch;
  /// How many launches in a row, with no wait between them, show that the host need not hurry with the next.
  static constexpr size_t kShortestStreak = 128;
  /// Recording costs as much as several replays with other parameters save.
  static constexpr size_t kSightingsOfKernels = 3;

  class Target {
   public:
    virtual void start(const LaunchRecord& launch) = 0;
    virtual void* record(std::span<const LaunchRecord> launches) = 0;
    /// Gives one launch of a recording another shape and other parameters, for the replays to come.
    virtual void update(void* recording, size_t position, const LaunchRecord& launch) = 0;
    virtual void replay(void* recording) = 0;
    virtual void discard(void* recording) = 0;

   protected:
    ~Target() = default;
  };

  explicit LaunchBatcher(Target& target) : target_(target) {}

  void add(const LaunchRecord& launch);
  /// Starts what is held. The next launch starts at once too, since the device may be idle by then.
  void interrupt();
  /// True if launches are held, and none has been added since the previous call.
  bool hasStalled();

 private:
  struct Sequence {
    /// The batch that it came as last, which a recording holds.
    std::string batch;
    size_t sightings = 0;
    void* recording = nullptr;
  };

  bool endsBatch(const LaunchRecord& launch) const;
  void startBatch();
  /// The recording of the held batch, or null if it is not worth one yet.
  void* prepareRecording();
  void forgetBatches();

  Target& target_;
  /// The latest launch, and those held: each a shape, then its parameters.
  std::string latest_;
  std::string batch_;
  std::vector<const abi::Kernel*> kernels_;
  bool holdsNewLaunch_ = false;
  /// Since the last interruption.
  size_t streak_ = 0;
  bool hasGrown_ = false;
  size_t launchCount_ = 0;
  /// The count at which each came last, by its hash.
  std::unordered_map<size_t, size_t> seenLaunches_;
  std::map<std::vector<const abi::Kernel*>, Sequence> sequences_;
};

}  // namespace toy
