#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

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

/// Finds sequences of launches that repeat exactly, so that a device can replay each as a whole.
///
/// A launch that has been seen before is held back, and those held make a batch. A batch ends where its first
/// launch comes round again, so every batch of a periodic sequence is the same. One seen twice is recorded.
class LaunchBatcher {
 public:
  static constexpr size_t kShortestRecording = 4;
  static constexpr size_t kShortestBatch = 64;
  static constexpr size_t kLongestBatch = 256;

  class Target {
   public:
    virtual void start(const LaunchRecord& launch) = 0;
    virtual void* record(std::span<const LaunchRecord> launches) = 0;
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
  void startBatch();
  void forgetBatches();

  Target& target_;
  /// The latest launch, and those held: each a shape, then its parameters.
  std::string latest_;
  std::string batch_;
  size_t heldCount_ = 0;
  bool wasInterrupted_ = true;
  bool hasGrown_ = false;
  std::unordered_set<size_t> seenLaunches_;
  /// Each with its recording, or null.
  std::unordered_map<std::string, void*> seenBatches_;
};

}  // namespace toy
