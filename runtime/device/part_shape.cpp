#include "runtime/device/part_shape.h"

#include <algorithm>

namespace toy {
namespace {

using Point = LoopPart::Point;

/// Nothing overlaps the first part's copies in, or the last one's out.
constexpr double kEnoughParts = 48;
constexpr double kLeastPartBytes = 1 << 22;
/// A smaller part has more halo. Only a lack of room is worth more than this much of that.
constexpr double kMostGrowth = 1.03;

struct Candidate {
  Point shape;
  size_t room = 0;
  double bytes = 0;
  double parts = 1;
  double iterations = 1;
};

Candidate assess(std::span<const SweptArray> arrays, const abi::PartialKernel& kernel, const Point& shape) {
  Candidate candidate{shape};
  for (const SweptArray& array : arrays) {
    candidate.room += roomFor(array, kernel, shape);
    candidate.bytes += static_cast<double>(array.bytesOf({.counts = shape}));
  }
  for (int d = 0; d < rankOf(kernel); ++d) {
    candidate.parts *= static_cast<double>(kernel.counts[d]) / static_cast<double>(shape[d]);
    candidate.iterations *= static_cast<double>(shape[d]);
  }
  return candidate;
}

/// With half the rows or half the columns, whichever takes less room.
std::optional<Candidate> halved(std::span<const SweptArray> arrays, const abi::PartialKernel& kernel,
                                const Point& shape) {
  const int last = rankOf(kernel) - 1;
  int outer = 0;
  while (outer < last && shape[outer] == 1) ++outer;
  std::optional<Candidate> best;
  for (const int dimension : {outer, last}) {
    Point half = shape;
    half[dimension] = (half[dimension] + 1) / 2;
    if (half == shape ||
        !std::ranges::all_of(arrays, [&](const SweptArray& array) { return array.suits(half); }))
      continue;
    if (const Candidate candidate = assess(arrays, kernel, half); !best || candidate.room < best->room)
      best = candidate;
  }
  return best;
}

}  // namespace

int rankOf(const abi::PartialKernel& kernel) {
  return static_cast<int>(std::ranges::find(kernel.counts, 0) - kernel.counts);
}

// The span is convex in the part's position, so it is widest in a corner.
size_t roomFor(const SweptArray& array, const abi::PartialKernel& kernel, const Point& shape) {
  size_t most = 0;
  for (int corner = 0; corner < 1 << rankOf(kernel); ++corner) {
    LoopPart part{.counts = shape};
    for (int d = 0; d < rankOf(kernel); ++d)
      part.first[d] = (corner >> d & 1) * (kernel.counts[d] - shape[d]);
    most = std::max(most, array.spanOf(part).size());
  }
  return roundUp(most, kPartAlignment) + kPartAlignment;
}

std::optional<Point> choosePartShape(std::span<const SweptArray> arrays, const abi::PartialKernel& kernel,
                                     size_t room, int64_t leastIterations) {
  std::optional<Candidate> chosen;
  for (std::optional<Candidate> next = halved(arrays, kernel, countsOf(kernel));
       next && next->iterations >= static_cast<double>(leastIterations);
       next = halved(arrays, kernel, next->shape)) {
    if (chosen && (chosen->parts >= kEnoughParts || next->bytes < kLeastPartBytes ||
                   next->bytes * next->parts > chosen->bytes * chosen->parts * kMostGrowth))
      break;
    if (next->room <= room) chosen = next;
  }
  return chosen ? std::optional(chosen->shape) : std::nullopt;
}

}  // namespace toy
