#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/memory/mapping.h"
#include "runtime/memory/region.h"
#include "runtime/process/program.h"

namespace toy {

/// The shared heap's address range, and the regions in it. Nothing about the heap is stored in it.
///
/// Its mutex guards all coherence state, and the fault handler takes it: whoever holds it may touch only
/// pages that it knows to be accessible.
class Heap {
 public:
  Heap();

  Span span() const { return {begin_, end_.load(std::memory_order_relaxed)}; }
  /// Gives up the unused addresses beyond the first `bytes`, or returns false if there are none. Takes the
  /// lock.
  bool shrinkTo(size_t bytes);
  std::mutex& mutex() { return mutex_; }

  /// Null outside every region. Needs no lock.
  Region* find(Address address) const {
    if (!span().contains(address)) return nullptr;
    return std::atomic_ref(entryFor(address)).load(std::memory_order_acquire);
  }

  // The rest need the lock.

  /// An inaccessible region that nobody owns, or null if there is no room.
  Region* createRegion(size_t bytes, int32_t home, Family family, bool livesOnGpu, bool hasHugePages);
  /// The region must not be backed or pinned.
  void destroyRegion(Region& region);

  /// The largest region that could be created.
  size_t largestGap() const;

  void moveToFamily(Region& region, Family family);
  const std::vector<Region*>& members(Family family) { return families_[family]; }
  std::vector<Region*> regions() const;

  /// Sets the owners of whole pages, and the host's protection to match.
  void setOwners(Region& region, Span pages, Owners owners);
  /// After `replacePages`.
  void noteReplaced(Region& region, Span pages);
  /// True once runs of pages threaten the system's limit on mappings, and this region's should move as one.
  bool isFragmented(const Region& region) const {
    return extraRuns_ > kMaxExtraRuns && region.owners.runCount() + region.seams.size() > kFewRuns;
  }

 private:
  static constexpr size_t kMaxExtraRuns = 8192;
  static constexpr size_t kFewRuns = 4;

  Region*& entryFor(Address address) const {
    return reinterpret_cast<Region**>(table_.data())[(address - begin_) / kSegmentBytes];
  }
  void setEntries(Span span, Region* region);
  void joinFamily(Region& region, Family family);
  void leaveFamily(Region& region);

  Mapping reservation_;
  const Address begin_;
  std::atomic<Address> end_;
  /// The region of each segment.
  Mapping table_;
  std::mutex mutex_;
  /// The end of each unused span, by its beginning.
  std::map<Address, Address> unused_;
  std::map<Family, std::vector<Region*>> families_;
  size_t extraRuns_ = 0;
};

inline Heap& heap() { return immortal<Heap>(); }

int protectionFor(Owners owners);

}  // namespace toy
