#include "runtime/device/staged_ranges.h"

#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/memory/allocator.h"
#include "runtime/memory/copy.h"
#include "runtime/memory/heap.h"
#include "runtime/services.h"

namespace toy {
namespace {

/// A copy keeps its original's alignment up to this.
constexpr size_t kAlignment = 16;

/// The frames of this thread's callers.
Span liveStack() {
  thread_local const Address top = [] {
    pthread_attr_t attributes;
    void* bottom = nullptr;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return Address{0};
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);
    return addressOf(bottom) + bytes;
  }();
  return {addressOf(__builtin_frame_address(0)), top};
}

/// The part of the executable or a library that holds the global at `address`. Empty if none does.
Span segmentAround(Address address) {
  Span found{address, address};
  const auto search = [](dl_phdr_info* object, size_t, void* result) {
    Span& wanted = *static_cast<Span*>(result);
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const Address begin = object->dlpi_addr + header.p_vaddr;
      const Span segment{begin, begin + header.p_memsz};
      if (header.p_type != PT_LOAD || !segment.contains(wanted.begin)) continue;
      wanted = segment;
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(search, &found);
  return found;
}

/// Bytes that include all of the variable that `pointer`, which is outside the shared heap, points into.
Span surroundingsOf(Address pointer, int32_t site) {
  if (const Span stack = liveStack(); stack.contains(pointer)) return stack;
  if (const Span segment = segmentAround(pointer); !segment.isEmpty()) return segment;
  fail(site,
       "this loop indexes a c_ptr to memory of unknown size, from C or from another task's stack, which "
       "cannot be "
       "copied to the GPU; get the memory from 'allocate' in CTypes, or copy it into an array");
}

/// Not by `memcpy`, which AddressSanitizer watches: a stack or a segment holds its red zones too.
std::vector<std::byte> contentsOf(Span span) {
  std::vector<std::byte> bytes(span.size());
  std::byte* target = bytes.data();
  size_t count = bytes.size();
  asm volatile("rep movsb" : "+D"(target), "+S"(span.begin), "+c"(count) : : "memory");
  return bytes;
}

}  // namespace

Address pointerOf(const abi::Launch& launch, const abi::Access& access) {
  Address pointer = 0;
  std::memcpy(&pointer, static_cast<const std::byte*>(launch.parameters) + access.parameter, sizeof pointer);
  return pointer;
}

Span rangeOf(const abi::Launch& launch, const abi::Access& access) {
  const Address pointer = pointerOf(launch, access);
  if (pointer == 0 || access.bytes <= 0) return {};
  return {pointer + access.offset, pointer + access.offset + access.bytes};
}

StagedRanges::StagedRanges(const abi::Launch& launch, int32_t locale) : launch_(launch) {
  collect();
  if (redirections_.empty()) return;
  std::sort(redirections_.begin(), redirections_.end(),
            [](const auto& left, const auto& right) { return left.range.begin < right.range.begin; });
  for (const Redirection& redirection : redirections_) {
    if (copies_.empty() || redirection.range.begin >= copies_.back().original.end)
      copies_.push_back({.original = redirection.range});
    Copy& copy = copies_.back();
    copy.original.end = std::max(copy.original.end, redirection.range.end);
    copy.isWritten |= redirection.isWritten;
  }
  for (Copy& copy : copies_) {
    const size_t bytes = copy.original.size();
    copy.allocation = allocateArray(bytes + kAlignment, locale, launch.kernel->site);
    copy.address = addressOf(copy.allocation) + (copy.original.begin % kAlignment);
    copy.before = contentsOf(copy.original);
    copyBytes(copy.address, addressOf(copy.before.data()), bytes, {Cause::Kernel, 0, launch.kernel->site});
    for (const Redirection& redirection : redirections_) {
      if (copy.original.contains(redirection.range.begin))
        setParameter(redirection.parameter, redirection.pointer - copy.original.begin + copy.address);
    }
  }
}

StagedRanges::~StagedRanges() {
  for (const Redirection& redirection : redirections_)
    setParameter(redirection.parameter, redirection.pointer);
  for (const Copy& copy : copies_) deallocate(copy.allocation);
}

void StagedRanges::bringBackChanges() {
  for (const Copy& copy : copies_) {
    if (!copy.isWritten) continue;
    std::vector<std::byte> after(copy.before.size());
    copyBytes(addressOf(after.data()), copy.address, after.size(), {Cause::Kernel, 0, launch_.kernel->site});
    for (size_t i = 0; i < after.size(); ++i) {
      if (after[i] != copy.before[i]) *pointerTo(copy.original.begin + i) = after[i];
    }
  }
}

/// One redirection for each parameter, over all of its ranges.
void StagedRanges::collect() {
  const Span shared = heap().span();
  for (const abi::Access& access : std::span(launch_.accesses, launch_.accessCount)) {
    const bool isRange = access.kind == abi::AccessKind::Range;
    if (!isRange && access.kind != abi::AccessKind::Allocation) continue;
    const Address pointer = pointerOf(launch_, access);
    if (pointer == 0 || shared.contains(pointer)) continue;
    const Span range = isRange ? rangeOf(launch_, access) : surroundingsOf(pointer, launch_.kernel->site);
    if (range.isEmpty()) continue;
    auto found = std::find_if(redirections_.begin(), redirections_.end(),
                              [&](const Redirection& other) { return other.parameter == access.parameter; });
    if (found == redirections_.end())
      found = redirections_.insert(found, {access.parameter, pointer, range, false});
    found->range = {std::min(found->range.begin, range.begin), std::max(found->range.end, range.end)};
    found->isWritten |= (access.mode & abi::kWrite) != 0;
  }
}

void StagedRanges::setParameter(int32_t parameter, Address pointer) {
  std::memcpy(static_cast<std::byte*>(launch_.parameters) + parameter, &pointer, sizeof pointer);
}

}  // namespace toy
