#include "runtime/nodes/page_cache.h"

#include <sys/mman.h>

#include <map>
#include <mutex>
#include <vector>

#include "runtime/device/events.h"
#include "runtime/memory/mapping.h"
#include "runtime/nodes/homes.h"
#include "runtime/process/program.h"
#include "runtime/profile/profile.h"

namespace toy {
namespace {

constexpr Span kEverything{0, UINTPTR_MAX};

class PageCache {
 public:
  bool resolve(Address address, bool writes) {
    const std::lock_guard lock(mutex_);
    auto copy = firstEndingAfter(address);
    // Some systems report a write as a read, so any fault on a page that can be read counts as a write.
    const bool isReadable = copy != copies_.end() && copy->second.pages.contains(address);
    if (!isReadable) copy = fetch(roundDown(address, kPageBytes));
    if (copy == copies_.end()) return false;
    auto& [pages, twin] = copy->second;
    if ((!writes && !isReadable) || !twin.empty()) return true;
    twin.assign(pointerTo(pages.begin), pointerTo(pages.end));
    ++twins_;
    protect(pages, PROT_READ | PROT_WRITE);
    return true;
  }

  void publish(Span span) {
    const std::lock_guard lock(mutex_);
    Changes changes;
    for (auto copy = firstEndingAfter(span.begin); twins_ > 0 && isBefore(copy, span.end); ++copy) {
      auto& [pages, twin] = copy->second;
      if (twin.empty()) continue;
      // Other threads then wait to write, where their writes would be lost.
      protect(pages, PROT_READ);
      changes.add(pages, twin.data());
      twin = std::vector<std::byte>();
      --twins_;
    }
    changes.store();
  }

  void drop(Span span) {
    const std::lock_guard lock(mutex_);
    publish(span);
    for (auto copy = firstEndingAfter(span.begin); isBefore(copy, span.end);) {
      Span run{copy->second.pages.begin, copy->second.pages.begin};
      for (; isBefore(copy, span.end) && copy->second.pages.begin == run.end; copy = copies_.erase(copy))
        run.end = copy->second.pages.end;
      decommit(run);
    }
  }

 private:
  struct Copy {
    Span pages;
    /// What they held before the first write, if there has been one.
    std::vector<std::byte> twin;
  };
  /// By the end of their pages.
  using Copies = std::map<Address, Copy>;

  /// Each is a mapping of its own, of which the system allows only so many.
  static constexpr size_t kMostCopies = 8192;
  static constexpr size_t kLargestCopyBytes = size_t{1} << 19;
  static constexpr size_t kGrowth = 4;

  Copies::iterator firstEndingAfter(Address address) { return copies_.upper_bound(address); }

  bool isBefore(Copies::iterator copy, Address end) const {
    return copy != copies_.end() && copy->second.pages.begin < end;
  }

  /// A pass over the data fetches more each time.
  Copies::iterator fetch(Address page) {
    const double start = isProfiling() ? secondsNow() : 0;
    if (copies_.size() >= kMostCopies) drop(kEverything);
    const auto previous = copies_.find(page);
    const size_t bytes = previous != copies_.end() ? previous->second.pages.size() * kGrowth : kPageBytes;
    Span wanted{page, page + std::min(bytes, kLargestCopyBytes)};
    if (const auto next = firstEndingAfter(page); isBefore(next, wanted.end))
      wanted.end = next->second.pages.begin;
    Fetch fetched(wanted);
    const Span pages = fetched.pages();
    if (pages.isEmpty()) return copies_.end();
    replacePages(pages, [&](std::byte* fresh) { fetched.copyTo(fresh); });
    protect(pages, PROT_READ);
    if (isProfiling()) profileFarAccess(page, pages.size(), start);
    return copies_.emplace(pages.end, Copy{pages, {}}).first;
  }

  /// Held while other nodes answer. Reporting a kernel's failure may fault under it.
  std::recursive_mutex mutex_;
  Copies copies_;
  size_t twins_ = 0;
};

}  // namespace

bool resolveFarFault(Address address, bool writes) { return immortal<PageCache>().resolve(address, writes); }

void publishWrites() { immortal<PageCache>().publish(kEverything); }

void refreshCopies() { refreshCopies(kEverything); }

void refreshCopies(Span span) { immortal<PageCache>().drop(span); }

}  // namespace toy
