#include "runtime/nodes/address_space.h"

#include <sys/mman.h>

#include <bit>
#include <mutex>

#include "runtime/memory/mapping.h"
#include "runtime/process/failure.h"

// The compiler puts the globals that nodes share in this section. The linker puts the runtime's part of it
// last, so the section takes whole pages.
asm(".pushsection toy_globals, \"aw\", @progbits\n"
    ".balign 4096\n"
    "toy_end_of_globals:\n"
    ".zero 1\n"
    ".popsection");
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker's symbols
extern "C" [[gnu::visibility("hidden")]] std::byte __start_toy_globals[];
extern "C" [[gnu::visibility("hidden")]] std::byte toy_end_of_globals[];
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace toy {

constinit std::atomic<bool> toy_has_far_memory = false;

namespace {

constexpr size_t kTebibyte = size_t{1} << 40;
/// Linux puts nothing here by itself.
constexpr Span kZones{32 * kTebibyte, 64 * kTebibyte};
constexpr Span kSharedWindows{kZones.end, 80 * kTebibyte};
constexpr size_t kZonePerStacks = 8;

constinit size_t zoneBytes = 0;
constinit std::atomic<Address> windowsBegin = 0;
constinit std::atomic<size_t> windowsBytes = 0;

Span globals() { return {addressOf(__start_toy_globals), addressOf(toy_end_of_globals)}; }

Span ownZone() {
  return {kZones.begin + (thisNode * zoneBytes), kZones.begin + ((thisNode + 1) * zoneBytes)};
}

void openWindows(Span span) {
  windowsBegin = span.begin;
  windowsBytes = span.size();
  toy_has_far_memory = true;
}

}  // namespace

void reserveZones() {
  zoneBytes = std::min(kTebibyte, std::bit_floor(kZones.size() / nodeCount));
  void* const wanted = pointerTo(kZones.begin);
  if (mmap(wanted, kSharedWindows.end - kZones.begin, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != wanted)
    abortWithSystemError("cannot reserve the 48 TiB of addresses that locales share (see 'ulimit -v')");
  if (thisNode != 0 && !globals().isEmpty()) decommit(globals());
  openWindows(kSharedWindows);
}

Span ownHeapZone() { return {ownZone().begin, ownStackZone().begin}; }

Span ownStackZone() { return {ownZone().end - (zoneBytes / kZonePerStacks), ownZone().end}; }

Span windows() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (nodeCount > 1) return;
    // Under a limit on address space, the GPUs need most of what is left.
    size_t bytes = kTebibyte;
    while (bytes > kSegmentBytes && !canReserveAndSpare(4 * bytes)) bytes /= 2;
    openWindows((new Mapping(bytes, PROT_NONE))->span());
  });
  return {windowsBegin, windowsBegin + windowsBytes};
}

bool isInWindow(Address address) { return address - windowsBegin < windowsBytes; }

std::optional<int32_t> sharedHolderOf(Address address) {
  if (nodeCount == 1 || isGlobalVariable(address)) return 0;
  const size_t zone = (address - kZones.begin) / zoneBytes;
  return zone < static_cast<size_t>(nodeCount) ? std::optional(static_cast<int32_t>(zone)) : std::nullopt;
}

bool isGlobalVariable(Address address) { return globals().contains(address); }

}  // namespace toy
