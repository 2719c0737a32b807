#include "runtime/device/reach.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "runtime/device/staged_ranges.h"
#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/exposure.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/pool.h"
#include "runtime/nodes/address_space.h"

namespace toy {
namespace {

using abi::Access;
using abi::AccessKind;

constexpr size_t kWordBytes = sizeof(Address);
constexpr uint64_t kEveryWord = ~uint64_t{0};

/// For an access to a whole family.
Family familyOf(const Access& access) {
  if (access.kind == AccessKind::Strings) return {Contents::Strings};
  return {access.kind == AccessKind::Group ? Contents::NestedArrays : Contents::Objects, access.id};
}

Intent intentOf(const abi::Launch& launch, const Access& access) {
  if (access.kind != AccessKind::NewObjects && (access.mode & abi::kWrite) == 0) return Intent::Read;
  if ((access.mode & abi::kOverwrite) != 0) return Intent::Overwrite;
  return (launch.flags & abi::kHasAtomics) != 0 ? Intent::Update : Intent::Write;
}

/// For an access with a pointer. Has no region if the memory is staged, or is on every GPU already.
Part partOf(const abi::Launch& launch, const Access& access) {
  const Address pointer = pointerOf(launch, access);
  Region* region = heap().find(pointer);
  if (region == nullptr || region->family.contents == Contents::Literals ||
      region->family.contents == Contents::Spare)
    return {};
  const Span span =
      access.kind == AccessKind::Range ? rangeOf(launch, access) : region->allocationAround(pointer);
  return {region, span.within(region->used()), intentOf(launch, access)};
}

/// The stretch of a Range that its sweeps span. All of it if one overflows, and so may wrap to anywhere.
Span sweptPartOf(const abi::Launch& launch, const Access& access) {
  const Span whole = rangeOf(launch, access);
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (abi::Sweep sweep : std::span(launch.sweeps, launch.sweepCount)) {
    if (sweep.heading.access != &access - launch.accesses) continue;
    if (sweep.least > sweep.greatest) return whole;
    for (const auto [step, count] : sweep.loops) {
      int64_t distance = 0;
      int64_t& end = step < 0 ? sweep.least : sweep.greatest;
      if (__builtin_mul_overflow(step, std::max<int64_t>(count, 1) - 1, &distance) ||
          __builtin_add_overflow(end, distance, &end))
        return whole;
    }
    first = std::min(first, sweep.least);
    last = std::max(last, sweep.greatest);
  }
  if (first > last || whole.isEmpty()) return whole;
  const auto startOf = [&](int64_t element) {
    const int64_t limit = static_cast<int64_t>(heap().span().size()) / access.elementBytes;
    return pointerOf(launch, access) + (std::clamp(element, -limit, limit) * access.elementBytes);
  };
  return whole.within({startOf(first), startOf(last) + access.elementBytes});
}

void append(const Part& part, std::vector<Part>& parts) {
  if (part.region != nullptr && !part.span.isEmpty()) parts.push_back(part);
}

/// Marks as a conservative garbage collector does: a word that only looks like an address costs room, no
/// more.
class Tracer {
 public:
  Tracer(const abi::Launch& launch, std::vector<Part>& parts) : launch_(launch), parts_(parts) {}

  void run(std::span<const Span> variables) {
    followsAddresses_ = !std::ranges::all_of(accessesOf(launch_), hasPointer);
    scanParameters();
    bool mayUseAnyVariable = false;
    for (const Access& access : accessesOf(launch_)) {
      if (hasPointer(access)) addPointer(access);
      if (access.kind == AccessKind::NewObjects) addLeased(access);
      mayUseAnyVariable |= access.ignoredWords != kEveryWord &&
                           (access.kind == AccessKind::Allocation || access.kind == AccessKind::Arrays);
    }
    for (const Span variable : variables) {
      if (mayUseAnyVariable) scan(nullptr, variable, 0, {});
    }
    while (!unscanned_.empty()) {
      const auto [access, allocation] = unscanned_.back();
      unscanned_.pop_back();
      scan(heap().find(allocation.begin), allocation, allocation.begin, *access);
    }
    for (const auto& [key, slots] : reached_) addSlots(*key.first, *key.second, slots);
  }

  bool hasMetFarMemory() const { return hasMetFarMemory_; }

 private:
  void scanParameters() {
    for (size_t offset = sizeof(abi::KernelHeader); offset < static_cast<size_t>(launch_.parameterBytes);
         offset += kWordBytes) {
      const auto isDescribed = [&](const Access& access) {
        return hasPointer(access) && static_cast<size_t>(access.parameter) == offset;
      };
      if (std::ranges::none_of(accessesOf(launch_), isDescribed))
        follow(addressOf(launch_.parameters) + offset);
    }
  }

  void addPointer(const Access& access) {
    Part part = partOf(launch_, access);
    const Address pointer = pointerOf(launch_, access);
    if (access.kind == AccessKind::Range) {
      const Span used = sweptPartOf(launch_, access);
      if (!heap().span().contains(pointer)) return scan(nullptr, used, pointer, access);
      scan(part.region, used.within(part.span), pointer, access);
      // A wide load may start before the first element that the loop uses, or end after the last.
      part.span = part.span.within(used.expanded(kPageBytes));
    } else {
      scan(part.region, part.span, pointer, access);
    }
    append(part, parts_);
  }

  /// Kernels keep their lists of free slots in these.
  void addLeased(const Access& access) {
    for (Region* region : heap().members(familyOf(access))) {
      if (region->pool->isLeased()) append({region, region->used(), intentOf(launch_, access)}, parts_);
    }
  }

  /// An element starts at `origin`.
  void scan(Region* region, Span span, Address origin, const Access& access) {
    if (!followsAddresses_ || access.ignoredWords == kEveryWord || span.isEmpty()) return;
    if (region != nullptr) {
      acquireForHost(*region, span.expanded(kSegmentBytes).within(region->used()), Intent::Read,
                     {Cause::Kernel, span.begin, launch_.kernel->site});
    }
    const size_t stride = std::max<size_t>(access.elementBytes, kWordBytes);
    const Span words = span.shrunk(kWordBytes);
    size_t offset = (words.begin + (stride - (origin % stride))) % stride;
    for (Address place = words.begin; place < words.end; place += kWordBytes) {
      if ((access.ignoredWords >> (offset / kWordBytes % 64) & 1) == 0) follow(place);
      offset = offset + kWordBytes < stride ? offset + kWordBytes : 0;
    }
  }

  [[gnu::no_sanitize_address]] void follow(Address place) {
    const uint64_t word = *reinterpret_cast<const volatile uint64_t*>(pointerTo(place));
    Address address = withoutClass(word);
    if (isFar(address)) hasMetFarMemory_ |= mayBeFollowedAfar(word);
    Region* region = followsAddresses_ ? regionOfPointer(address) : nullptr;
    if (region == nullptr) return;
    for (const Access& access : accessesOf(launch_)) {
      if (hasPointer(access) || !includes(access, *region, address)) continue;
      Bitmap& slots = reached_[{region, &access}];
      if (!slots.exists()) slots = Bitmap(region->slotOf(region->span.end) + 1);
      const size_t slot = region->slotOf(address);
      if (slots.assign(slot, slot + 1, true) != 0 && access.kind != AccessKind::Strings)
        unscanned_.emplace_back(&access, region->slots(slot, slot + 1));
    }
  }

  /// The bits of many a real are those of a far address, but for the ones where a reference has its class.
  bool mayBeFollowedAfar(uint64_t word) const {
    const auto classId = static_cast<int32_t>(word >> abi::kClassShift);
    if (isInWindow(word) && arrayAround(word) == nullptr) return false;
    return std::ranges::any_of(accessesOf(launch_), [&](const Access& access) {
      const bool isClass = access.kind == AccessKind::Objects || access.kind == AccessKind::NewObjects;
      return !hasPointer(access) && classId == (isClass ? access.id : 0);
    });
  }

  static bool includes(const Access& access, const Region& region, Address address) {
    if (access.kind != AccessKind::Arrays) return region.family == familyOf(access);
    return region.family.holdsArrays() || isExposed(region, address);
  }

  /// Whole segments, which take no more room and keep the parts few.
  void addSlots(Region& region, const Access& access, const Bitmap& slots) {
    const size_t first = parts_.size();
    slots.forEachRun(0, region.slotOf(region.used().end - 1) + 1, [&](size_t begin, size_t end) {
      const Span span = region.slots(begin, end).expanded(kSegmentBytes).within(region.used());
      if (parts_.size() == first || parts_.back().span.end < span.begin)
        parts_.push_back({&region, span, intentOf(launch_, access)});
      parts_.back().span.end = span.end;
    });
  }

  const abi::Launch& launch_;
  std::vector<Part>& parts_;
  bool followsAddresses_ = false;
  bool hasMetFarMemory_ = false;
  std::map<std::pair<Region*, const Access*>, Bitmap> reached_;
  std::vector<std::pair<const Access*, Span>> unscanned_;
};

}  // namespace

Span spanUsedBy(const abi::Launch& launch, const Access& access) {
  const Span whole = partOf(launch, access).span;
  return access.kind == AccessKind::Range && !whole.isEmpty() ? sweptPartOf(launch, access) : whole;
}

void listWholeParts(const abi::Launch& launch, std::vector<Part>& parts) {
  for (const Access& access : accessesOf(launch)) {
    const Intent intent = intentOf(launch, access);
    if (hasPointer(access)) {
      append(partOf(launch, access), parts);
    } else if (access.kind != AccessKind::Arrays) {
      for (Region* region : heap().members(familyOf(access))) append({region, region->used(), intent}, parts);
    } else {
      for (Region* region : heap().regions()) {
        for (const Span span :
             region->family.holdsArrays() ? std::vector{region->used()} : exposedIn(*region, region->used()))
          append({region, span, intent}, parts);
      }
    }
  }
}

void listReachableParts(const abi::Launch& launch, std::span<const Span> variables,
                        std::vector<Part>& parts) {
  Tracer(launch, parts).run(variables);
}

bool reachesFarMemory(const abi::Launch& launch, std::span<const Span> variables) {
  std::vector<Part> parts;
  Tracer tracer(launch, parts);
  tracer.run(variables);
  return tracer.hasMetFarMemory();
}

}  // namespace toy
