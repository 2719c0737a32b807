#include "runtime/emulated/race_check.h"

namespace toy {

void RaceCheck::beginBlock(int64_t block, Span shared) {
  block_ = block;
  shared_ = shared;
  time_ = lastBarrier_ = 0;
  sharedPlaces_.clear();
}

bool RaceCheck::isUnordered(const Use& earlier, const Use& later) const {
  if (earlier.iteration < 0 || earlier.iteration == later.iteration) return false;
  // A warp runs alone from one barrier of the block to the next, so any time that has passed is its own.
  const uint32_t orderedBefore = earlier.warp == later.warp ? time_ : lastBarrier_;
  return earlier.block != later.block || earlier.time >= orderedBefore;
}

std::optional<RaceCheck::Use> RaceCheck::note(Span place, size_t step, abi::RaceAccess access, int32_t site,
                                              int64_t iteration, size_t warp) {
  const Use use{iteration, block_, time_, site, static_cast<uint8_t>(warp), access != abi::RaceAccess::Read};
  std::optional<Use> rival;
  for (Address address = place.begin; address < place.end; address += step) {
    auto& [write, reads] = (shared_.contains(address) ? sharedPlaces_ : places_)[address];
    if (access != abi::RaceAccess::Rewrite && isUnordered(write, use)) rival = write;
    if (access != abi::RaceAccess::Write) {
      reads[isUnordered(reads[0], use) ? 1 : 0] = use;
      continue;
    }
    for (const Use& read : reads) {
      if (!rival && isUnordered(read, use)) rival = read;
    }
    write = use;
  }
  return rival;
}

void RaceCheck::forget(Span place) {
  for (Address address = place.begin; address < place.end; ++address) places_.erase(address);
}

}  // namespace toy
