#pragma once

#include <atomic>
#include <chrono>
#include <compare>
#include <cstdint>
#include <set>
#include <thread>
#include <vector>

#include "runtime/memory/bitmap.h"
#include "runtime/memory/fault_window.h"
#include "runtime/memory/owner_map.h"
#include "runtime/memory/span_set.h"

namespace toy {

class Pool;
class Stream;

/// A `Foreign` region stands for memory on a GPU that other code owns: see foreign.h.
enum class Contents : uint8_t { Arrays, NestedArrays, Foreign, Objects, Strings, Literals, Spare };

/// The regions that a kernel can name together.
struct Family {
  Contents contents;
  /// The group of nested arrays, or the class.
  int32_t id = 0;

  bool holdsArrays() const { return contents <= Contents::Foreign; }
  auto operator<=>(const Family&) const = default;
};

inline Address withoutClass(uint64_t reference) {
  return reference & ((uint64_t{1} << abi::kClassShift) - 1);
}

/// Numbers a stream's operations, from 1.
using Ticket = uint64_t;

/// The last operations of one stream that touched, and that wrote, its device's copy of a region.
struct Use {
  Stream* stream;
  Ticket lastAccess = 0;
  Ticket lastWrite = 0;
};

/// What the host has done to a region since a device last took part of it.
struct FaultHistory {
  FaultWindow reads;
  FaultWindow writes;
  std::chrono::steady_clock::time_point lastTime;
  std::thread::id lastThread;
};

/// What a pool knows of one of its regions, under its own lock.
struct SlotMap {
  /// The slots that have been handed out and given back.
  Bitmap free;
  size_t freeCount = 0;
  /// No slot before this one is free.
  size_t firstFree = 0;
  Bitmap committedPages;
  /// Since free pages were last given back.
  bool hasFreed = false;
};

/// Whole segments of the shared heap, holding one large allocation or the slots of a pool.
struct Region {
  Region(Span span, int32_t home)
      : span(span), home(home), start(span.begin), top(span.begin), owners(span) {}

  /// What has been handed out.
  Span used() const { return {start, top.load(std::memory_order_acquire)}; }

  size_t pageOf(Address address) const { return (address - span.begin) / kPageBytes; }
  /// If so, it takes the host's memory only as the host uses it.
  bool livesOnGpu() const { return pagesOnHost.exists(); }

  /// Allocations are numbered from 0. One that has the region to itself is the only slot.
  size_t slotOf(Address address) const { return slotBytes == 0 ? 0 : (address - start) / slotBytes; }
  Span slots(size_t first, size_t last) const {
    return slotBytes == 0 ? used() : Span{start + (first * slotBytes), start + (last * slotBytes)};
  }
  Span allocationAround(Address address) const { return slots(slotOf(address), slotOf(address) + 1); }

  // Constant while any allocation here is live.
  const Span span;
  const int32_t home;
  Address start;
  Pool* pool = nullptr;
  size_t slotBytes = 0;
  bool hasHugePages = false;
  /// Holds an array for which its home, a GPU, had no room. It is kept as the host's are.
  bool hasOverflowed = false;
  /// For a Foreign region: how far the memory that it stands for is from its place in its home's mirror.
  int64_t foreignShift = 0;

  std::atomic<Address> top;
  std::atomic<size_t> committedBytes = 0;
  /// How many slots are not free.
  std::atomic<size_t> takenSlots = 0;
  SlotMap slotMap;

  // Changed under the heap's mutex, and read without it.
  /// The slots whose address C may have. The map exists if the count is not 0.
  Bitmap exposed;
  std::atomic<size_t> exposedCount = 0;
  /// A GPU may own some of them.
  std::atomic<bool> hasExposedAway = false;

  // Guarded by the heap's mutex.
  Family family{Contents::Spare};
  size_t positionInFamily = 0;
  /// Higher for a region that became spare later.
  uint64_t spareNumber = 0;
  Bitmap pagesOnHost;
  /// Decides the host's protection too: writable if it is the only owner, readable if it is one.
  OwnerMap owners;
  /// Where replaced pages begin and end: each is a mapping of its own to the system.
  std::set<Address> seams;
  std::vector<Use> uses;
  /// What has memory behind it on each GPU, by locale.
  std::vector<SpanSet> backing;
  /// A kernel may be creating objects here, past `top`.
  bool isLeasedOut = false;
  SpanSet pinned;
  /// Whose driver pinned it.
  int32_t pinningLocale = 0;
  size_t bytesCopiedUnpinned = 0;
  FaultHistory faults;
};

}  // namespace toy
