#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "runtime/abi.h"
#include "runtime/device/strips.h"

namespace toy {

/// A box of a parallel loop's iterations. Dimensions that the loop lacks have one.
struct LoopPart {
  static constexpr int kRank = abi::PartialKernel::kMostDimensions;
  using Point = std::array<int64_t, kRank>;

  Point first{};
  Point counts{};
};

/// What each part of a loop uses of one array, from the sweeps of all the accesses that name it.
class SweptArray {
 public:
  /// What must cross the bus for a part. It may reach past the array, where the loop guards its accesses.
  struct Copies {
    std::vector<Strip> in;
    std::vector<Strip> out;
  };

  /// Nothing unless each of the accesses has sweeps, all of which stay near the array. `isAlone` if no other
  /// thread can write the array meanwhile, so that bytes which the kernel leaves alone may go there and back.
  static std::optional<SweptArray> of(const abi::Launch& launch, std::span<const abi::Access* const> accesses,
                                      bool isAlone);

  /// Whether a kernel would do nothing but read its elements, in one sweep.
  bool isReadOnce() const { return !written_ && read_.size() == 1; }
  /// Whether parts of this shape need few copies, and none brings back bytes that another does.
  bool suits(const LoopPart::Point& shape) const;
  /// From the first byte that the part may use to the last.
  Span spanOf(const LoopPart& part) const;
  /// About how much its copies move.
  size_t bytesOf(const LoopPart& part) const;
  Copies copiesOf(const LoopPart& part) const;

 private:
  /// An `abi::Sweep` in bytes, with its loops in the order of their steps' sizes.
  struct Walk {
    struct Loop {
      int64_t step;
      int64_t count;
      /// Negative for an inner loop.
      int dimension;

      bool operator==(const Loop&) const = default;
    };

    Span first;
    std::vector<Loop> loops;
    /// Whether it assigns all of its bytes.
    bool assigns;
  };

  /// A walk within a part: a run of bytes, repeated by loops whose steps are positive.
  struct Runs {
    Span first;
    std::vector<Walk::Loop> loops = {};
    bool hasGaps = false;

    bool needFewCopies() const;
    size_t bytes() const;
    std::vector<Strip> strips() const;
  };

  bool add(const abi::Sweep& sweep, Address pointer, int64_t elementBytes);
  bool isCut(const Walk::Loop& loop, const LoopPart::Point& shape) const;
  bool keepsPartsApart(const Walk& walk, const LoopPart::Point& shape) const;
  Runs runsOf(const Walk& walk, const LoopPart& part, bool takesGaps, bool staysInPart) const;
  Runs readRunsOf(const Walk& walk, const LoopPart& part) const { return runsOf(walk, part, true, false); }
  Runs writtenRunsOf(const LoopPart& part) const;
  /// All that the part reads or writes.
  std::vector<Runs> allRunsOf(const LoopPart& part) const;

  LoopPart::Point counts_{};
  bool isAlone_ = false;
  std::vector<Walk> read_;
  std::optional<Walk> written_;
};

/// All of the loop's iterations.
LoopPart::Point countsOf(const abi::PartialKernel& kernel);

}  // namespace toy
