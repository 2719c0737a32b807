#include "runtime/device/staged_ranges.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/memory/allocator.h"
#include "runtime/memory/copy.h"
#include "runtime/memory/heap.h"

namespace toy {
namespace {

/// A copy keeps its original's alignment up to this.
constexpr size_t kAlignment = 16;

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
    copy.before.assign(pointerTo(copy.original.begin), pointerTo(copy.original.end));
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
    if (access.kind != abi::AccessKind::Range) continue;
    const Span range = rangeOf(launch_, access);
    const Address pointer = pointerOf(launch_, access);
    if (range.isEmpty() || shared.contains(pointer)) continue;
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
