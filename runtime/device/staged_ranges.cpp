#include "runtime/device/staged_ranges.h"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "runtime/device/gpu.h"
#include "runtime/memory/exposure.h"
#include "runtime/memory/foreign.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/loans.h"
#include "runtime/process/threads.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

/// A copy keeps its original's alignment up to this.
constexpr size_t kAlignment = 16;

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
/// Empty if it is in no live part of a task's stack, and among no globals.
Span surroundingsOf(Address pointer) {
  const Span stack = stackAround(pointer);
  if (stack.isEmpty()) return segmentAround(pointer);
  if (const Address frame = addressOf(__builtin_frame_address(0)); stack.contains(frame))
    return pointer >= frame ? Span{frame, stack.end} : Span{};
  // Where another thread's frames end is not known, so this stands for the size of a variable.
  constexpr size_t kLargestVariableBytes = size_t{1} << 20;
  return stack.within({pointer - kLargestVariableBytes, stack.end});
}

}  // namespace

Address pointerOf(const abi::Launch& launch, const abi::Access& access) {
  Address pointer = 0;
  std::memcpy(&pointer, static_cast<const std::byte*>(launch.parameters) + access.parameter, sizeof pointer);
  return pointer;
}

void setPointer(const abi::Launch& launch, int32_t parameter, Address pointer) {
  std::memcpy(static_cast<std::byte*>(launch.parameters) + parameter, &pointer, sizeof pointer);
}

Span rangeOf(const abi::Launch& launch, const abi::Access& access) {
  const Address pointer = pointerOf(launch, access);
  if (pointer == 0 || access.bytes <= 0) return {};
  return {pointer + access.offset, pointer + access.offset + access.bytes};
}

StagedRanges::StagedRanges(const abi::Launch& launch)
    : launch_(launch), relocates_((launch.kernel->flags & abi::kRelocates) != 0) {
  for (const abi::Access& access : std::span(launch.accesses, launch.accessCount)) add(access);
  if (copies_.empty() && foreign_.empty()) return;
  joinCopies();
  if (relocates_) bytes_ = (copies_.size() + foreign_.size() + 1) * sizeof(abi::Relocation);
  for (Copy& copy : copies_) {
    // The gap keeps the end of one copy from being the start of the next.
    copy.offset = roundUp(bytes_ + 1, kAlignment) + (copy.original.begin % kAlignment);
    bytes_ = copy.offset + copy.original.size();
  }
}

StagedRanges::~StagedRanges() {
  for (const Redirection& redirection : redirections_)
    setPointer(launch_, redirection.parameter, redirection.pointer);
}

std::vector<Span> StagedRanges::variables() const {
  std::vector<Span> spans;
  for (const Copy& copy : copies_) spans.push_back(copy.original);
  return spans;
}

void StagedRanges::lendTo(Stream& stream, std::byte* room, abi::KernelHeader& header) {
  if (copies_.empty() && foreign_.empty()) return;
  std::vector<abi::Relocation> relocations;
  const auto lead = [&](Span original, int64_t shift) {
    if (relocates_) relocations.push_back({original.begin, original.end, shift});
    for (const Redirection& redirection : redirections_) {
      if (original.contains(redirection.range.begin))
        setPointer(launch_, redirection.parameter, redirection.pointer + shift);
    }
  };
  for (const Region* region : foreign_)
    lead({region->span.begin, region->used().end + 1}, region->foreignShift);
  for (const auto& [original, isWritten, offset] : copies_) {
    // Atomic updates to two copies of one variable could not be merged, so such kernels take turns.
    if ((launch_.flags & abi::kHasAtomics) != 0) settleLoans(original);
    lend(stream, original, room + offset, isWritten, {Cause::Kernel, 0, launch_.kernel->site});
    lead(original, static_cast<int64_t>(addressOf(room + offset) - header.heapOffset - original.begin));
  }
  if (!relocates_) return;
  relocations.emplace_back();
  stream.queue().upload(room, relocations.data(), relocations.size() * sizeof(abi::Relocation));
  header.relocations = reinterpret_cast<const abi::Relocation*>(room);
}

void StagedRanges::add(const abi::Access& access) {
  const bool writes = (access.mode & abi::kWrite) != 0;
  if (access.kind == abi::AccessKind::Arrays && relocates_) {
    for (const Address address : notedVariables()) {
      if (const Span range = surroundingsOf(address); !range.isEmpty()) copies_.push_back({range, writes});
    }
    const std::lock_guard lock(heap().mutex());
    for (const Region* region : heap().members({Contents::Foreign})) {
      if (region->home == currentTask.locale && !region->used().isEmpty()) foreign_.push_back(region);
    }
  }
  const bool isRange = access.kind == abi::AccessKind::Range;
  if (!isRange && access.kind != abi::AccessKind::Allocation) return;
  const Address pointer = pointerOf(launch_, access);
  if (const Region* region = foreignRegionAt(pointer, currentTask.locale)) {
    foreign_.push_back(region);
    if (!relocates_) redirections_.push_back({access.parameter, pointer, region->used()});
  }
  if (pointer == 0 || heap().span().contains(pointer)) return;
  Span range = isRange ? rangeOf(launch_, access) : surroundingsOf(pointer);
  if (range.isEmpty() && !isRange) {
    fail(
        launch_.kernel->site,
        "this loop indexes a c_ptr to memory of unknown size, from C, which cannot be copied to the GPU; get "
        "the memory from 'allocate' in CTypes, or copy it into an array");
  }
  if (range.isEmpty()) return;
  if (relocates_) return copies_.push_back({{std::min(range.begin, pointer), range.end}, writes});
  // All the ranges of one parameter must lie in one copy.
  auto known = std::ranges::find(redirections_, access.parameter, &Redirection::parameter);
  if (known == redirections_.end()) known = redirections_.insert(known, {access.parameter, pointer, range});
  known->range = {std::min(known->range.begin, range.begin), std::max(known->range.end, range.end)};
  copies_.push_back({known->range, writes});
}

void StagedRanges::joinCopies() {
  std::ranges::sort(copies_, {}, [](const Copy& copy) { return copy.original.begin; });
  for (const Copy& next : std::exchange(copies_, {})) {
    // A relocation also covers the address just past its end.
    if (copies_.empty() || next.original.begin >= copies_.back().original.end + (relocates_ ? 1 : 0))
      copies_.push_back(next);
    Copy& copy = copies_.back();
    copy.original.end = std::max(copy.original.end, next.original.end);
    copy.isWritten |= next.isWritten;
  }
}

}  // namespace toy
