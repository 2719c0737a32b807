#include "runtime/memory/mapping.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "runtime/process/failure.h"

namespace toy {
namespace {

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

Span mapAnonymous(size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, kAnonymous, -1, 0);
  if (start == MAP_FAILED) abortWithSystemError("cannot reserve address space");
  return {addressOf(start), addressOf(start) + bytes};
}

}  // namespace

Mapping::Mapping(size_t bytes, int protection) : span_(mapAnonymous(bytes, protection)) {}

Mapping::~Mapping() { munmap(data(), span_.size()); }

void Mapping::truncate(Address end) {
  munmap(pointerTo(end), span_.end - end);
  span_.end = end;
}

std::optional<size_t> addressLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

bool canReserveAndSpare(size_t bytes) {
  if (const std::optional<size_t> limit = addressLimit()) {
    // A thread has two stacks, and an arena of `malloc`'s.
    constexpr size_t kThreadBytes = size_t{80} << 20;
    constexpr size_t kLeastThreads = 4;
    const size_t threads = std::thread::hardware_concurrency() + kLeastThreads;
    bytes += std::clamp(threads * kThreadBytes, *limit / 8, *limit / 2);
  }
  void* start = mmap(nullptr, bytes, PROT_NONE, kAnonymous, -1, 0);
  return start != MAP_FAILED && munmap(start, bytes) == 0;
}

void protect(Span pages, int protection) {
  if (mprotect(pointerTo(pages.begin), pages.size(), protection) != 0)
    abortWithSystemError("cannot change the protection of memory");
}

void decommit(Span pages) {
  if (mmap(pointerTo(pages.begin), pages.size(), PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) == MAP_FAILED)
    abortWithSystemError("cannot give memory back");
}

void discardPages(Span pages) { madvise(pointerTo(pages.begin), pages.size(), MADV_DONTNEED); }

void replacePages(Span pages, const std::function<void(std::byte*)>& fill) {
  discardPages(pages);
  // Huge pages survive the move only if both places lie alike in their segments.
  const size_t padding = pages.size() >= kSegmentBytes ? kSegmentBytes : 0;
  const Span room = mapAnonymous(pages.size() + padding, PROT_READ | PROT_WRITE);
  const Address first = room.begin + (padding != 0 ? (pages.begin - room.begin) % kSegmentBytes : 0);
  const Span fresh{first, first + pages.size()};
  for (const Span unused : {Span{room.begin, fresh.begin}, Span{fresh.end, room.end}}) {
    if (!unused.isEmpty()) munmap(pointerTo(unused.begin), unused.size());
  }
  if (padding != 0) chooseHugePages(fresh, true);
  fill(pointerTo(first));
  protect(fresh, PROT_NONE);
  // UCX, which MPI libraries use, puts an `mremap` in the C library's place that drops the last argument.
  if (syscall(SYS_mremap, first, fresh.size(), fresh.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pages.begin) < 0)
    abortWithSystemError("cannot move memory");
}

void chooseHugePages(Span pages, bool areHuge) {
  madvise(pointerTo(pages.begin), pages.size(), areHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace toy
