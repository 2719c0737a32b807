#include "runtime/device/swept_array.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "runtime/device/staged_ranges.h"

namespace toy {
namespace {

/// A copy engine moves rows of this length, and copies of this size, at about the speed of the bus.
constexpr size_t kLeastRowBytes = 512;
constexpr size_t kLeastCopyBytes = size_t{1} << 15;
/// The widest that a driver's copy of rows takes.
constexpr size_t kMostPitchBytes = INT32_MAX;

}  // namespace

LoopPart::Point countsOf(const abi::PartialKernel& kernel) {
  LoopPart::Point counts;
  std::ranges::transform(kernel.counts, counts.begin(),
                         [](int64_t count) { return std::max<int64_t>(count, 1); });
  return counts;
}

bool SweptArray::Runs::needFewCopies() const {
  return loops.empty() || (first.size() >= kLeastRowBytes &&
                           (loops.size() == 1 || first.size() * loops[0].count >= kLeastCopyBytes));
}

size_t SweptArray::Runs::bytes() const {
  size_t total = first.size();
  for (const Walk::Loop& loop : loops) total *= loop.count;
  return total;
}

std::vector<Strip> SweptArray::Runs::strips() const {
  std::vector<Strip> strips = {{first.begin, first.size()}};
  for (const Walk::Loop& loop : loops) {
    const auto step = static_cast<size_t>(loop.step);
    const auto count = static_cast<size_t>(loop.count);
    if (&loop == loops.data() && step <= kMostPitchBytes) {
      strips[0] = {first.begin, first.size(), count, step};
      continue;
    }
    for (size_t index = 0, each = strips.size(); index < each * (count - 1); ++index) {
      strips.push_back(strips[index]);
      strips.back().begin += step;
    }
  }
  return strips;
}

std::optional<SweptArray> SweptArray::of(const abi::Launch& launch,
                                         std::span<const abi::Access* const> accesses, bool isAlone) {
  SweptArray array;
  array.counts_ = countsOf(launch.partial);
  array.isAlone_ = isAlone;
  for (const abi::Access* access : accesses) {
    bool isSwept = false;
    for (const abi::Sweep& sweep : std::span(launch.sweeps, launch.sweepCount)) {
      if (sweep.heading.access != access - launch.accesses) continue;
      if (!array.add(sweep, pointerOf(launch, *access), access->elementBytes)) return std::nullopt;
      isSwept = true;
    }
    if (!isSwept) return std::nullopt;
  }
  return array;
}

bool SweptArray::add(const abi::Sweep& sweep, Address pointer, int64_t elementBytes) {
  const auto magnitude = [](int64_t value) { return std::abs(static_cast<double>(value)); };
  double reach = magnitude(sweep.least) + magnitude(sweep.greatest);
  for (const auto [step, count] : sweep.loops) reach += magnitude(step) * std::max(magnitude(count), 1.0);
  if (sweep.least > sweep.greatest || reach * magnitude(elementBytes) >= static_cast<double>(pointer))
    return false;

  Walk walk{
      .first = {pointer + (sweep.least * elementBytes), pointer + ((sweep.greatest + 1) * elementBytes)},
      .loops = {},
      .assigns = (sweep.heading.mode & abi::kOverwrite) != 0};
  for (int index = 0; index < abi::Sweep::kMostLoops; ++index) {
    const auto [step, count] = sweep.loops[index];
    const int dimension = sweep.heading.dimensions[index];
    if (step != 0 && count > 1)
      walk.loops.push_back({step * elementBytes, count, dimension > 0 ? dimension - 1 : -1});
    if (count <= 0 && dimension != abi::Sweep::kNoLoop) walk.assigns = false;
  }
  std::ranges::sort(walk.loops, {}, [](const Walk::Loop& loop) { return std::abs(loop.step); });
  if ((sweep.heading.mode & abi::kRead) != 0) read_.push_back(walk);
  if ((sweep.heading.mode & abi::kWrite) == 0) return true;
  if (written_) {
    if (written_->loops != walk.loops) return false;
    walk.assigns = (walk.assigns || written_->assigns) && walk.first == written_->first;
    walk.first = {std::min(walk.first.begin, written_->first.begin),
                  std::max(walk.first.end, written_->first.end)};
  }
  written_ = std::move(walk);
  return true;
}

bool SweptArray::isCut(const Walk::Loop& loop, const LoopPart::Point& shape) const {
  return loop.dimension >= 0 && shape[loop.dimension] < counts_[loop.dimension];
}

/// Each dimension that is cut, and each loop with longer steps, must step past all that the shorter ones
/// span.
bool SweptArray::keepsPartsApart(const Walk& walk, const LoopPart::Point& shape) const {
  auto extent = static_cast<int64_t>(walk.first.size());
  LoopPart::Point unseen = shape;
  for (const Walk::Loop& loop : walk.loops) {
    if (isCut(loop, shape)) unseen[loop.dimension] = counts_[loop.dimension];
    if (unseen != shape && std::abs(loop.step) < extent) return false;
    extent += std::abs(loop.step) * (loop.count - 1);
  }
  return unseen == counts_;
}

/// With `staysInPart`, it takes no gap that holds another part's bytes.
SweptArray::Runs SweptArray::runsOf(const Walk& walk, const LoopPart& part, bool takesGaps,
                                    bool staysInPart) const {
  Runs runs{walk.first};
  for (const Walk::Loop& loop : walk.loops) {
    const bool isOuter = loop.dimension >= 0;
    const int64_t count = isOuter ? part.counts[loop.dimension] : loop.count;
    const int64_t shift =
        loop.step * ((isOuter ? part.first[loop.dimension] : 0) + (loop.step < 0 ? count - 1 : 0));
    const int64_t step = std::abs(loop.step);
    runs.first = {runs.first.begin + shift, runs.first.end + shift};
    const size_t run = runs.first.size();
    const size_t widest = takesGaps ? run + std::max(kLeastRowBytes / 2, run / 8) : run;
    takesGaps &= !staysInPart || !isCut(loop, part.counts);
    if (count == 1) continue;
    if (runs.loops.empty() && std::cmp_less_equal(step, widest)) {
      runs.hasGaps |= std::cmp_greater(step, run);
      runs.first.end += step * (count - 1);
    } else if (!runs.loops.empty() && step == runs.loops.back().step * runs.loops.back().count) {
      runs.loops.back().count *= count;
    } else {
      runs.loops.push_back({step, count, loop.dimension});
    }
  }
  return runs;
}

SweptArray::Runs SweptArray::writtenRunsOf(const LoopPart& part) const {
  const Runs exact = runsOf(*written_, part, false, true);
  return exact.needFewCopies() || !isAlone_ ? exact : runsOf(*written_, part, true, true);
}

std::vector<SweptArray::Runs> SweptArray::allRunsOf(const LoopPart& part) const {
  std::vector<Runs> all;
  all.reserve(read_.size() + 1);
  for (const Walk& walk : read_) all.push_back(readRunsOf(walk, part));
  if (written_) all.push_back(writtenRunsOf(part));
  return all;
}

bool SweptArray::suits(const LoopPart::Point& shape) const {
  return (!written_ || ((written_->assigns || isAlone_) && keepsPartsApart(*written_, shape))) &&
         std::ranges::all_of(allRunsOf({.counts = shape}), &Runs::needFewCopies);
}

Span SweptArray::spanOf(const LoopPart& part) const {
  Span span{UINTPTR_MAX, 0};
  for (Runs& runs : allRunsOf(part)) {
    for (const Walk::Loop& loop : runs.loops) runs.first.end += loop.step * (loop.count - 1);
    span = {std::min(span.begin, runs.first.begin), std::max(span.end, runs.first.end)};
  }
  return span;
}

size_t SweptArray::bytesOf(const LoopPart& part) const {
  size_t read = 0;
  for (const Walk& walk : read_) read += readRunsOf(walk, part).bytes();
  return std::min(read, spanOf(part).size()) + (written_ ? writtenRunsOf(part).bytes() : 0);
}

SweptArray::Copies SweptArray::copiesOf(const LoopPart& part) const {
  Copies copies;
  for (const Walk& walk : read_)
    std::ranges::copy(readRunsOf(walk, part).strips(), std::back_inserter(copies.in));
  if (written_) {
    const Runs runs = writtenRunsOf(part);
    copies.out = runs.strips();
    if (runs.hasGaps || !written_->assigns) std::ranges::copy(copies.out, std::back_inserter(copies.in));
  }
  copies.in = joined(std::move(copies.in));
  return copies;
}

}  // namespace toy
