#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "runtime/abi.h"
#include "runtime/memory/span.h"

namespace toy {

/// Finds two iterations of one launch that use a place, one of them to write it, with no barrier between.
/// The launch's blocks must run one at a time.
class RaceCheck {
 public:
  struct Use {
    int64_t iteration = -1;
    int64_t block = 0;
    /// How many barriers, of the block or of any warp, had passed.
    uint32_t time = 0;
    int32_t site = 0;
    uint8_t warp = 0;
    bool writes = false;
  };

  void beginLaunch() { places_.clear(); }
  /// The block's shared memory is new.
  void beginBlock(int64_t block, Span shared);
  void passBarrier() { lastBarrier_ = ++time_; }
  void passWarpBarrier() { ++time_; }

  /// Returns an earlier use that this one races with. The place holds a scalar at every `step` bytes.
  std::optional<Use> note(Span place, size_t step, abi::RaceAccess access, int32_t site, int64_t iteration,
                          size_t warp);
  void forget(Span place);

 private:
  struct History {
    Use write;
    /// By two different iterations, so that a writer is sure to meet one that is not its own.
    std::array<Use, 2> reads;
  };

  bool isUnordered(const Use& earlier, const Use& later) const;

  std::unordered_map<Address, History> places_;
  /// Those in the block's shared memory.
  std::unordered_map<Address, History> sharedPlaces_;
  Span shared_;
  int64_t block_ = 0;
  uint32_t time_ = 0;
  uint32_t lastBarrier_ = 0;
};

}  // namespace toy
