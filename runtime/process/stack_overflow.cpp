#include "runtime/process/stack_overflow.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <span>

#include "runtime/abi.h"
#include "runtime/process/failure.h"

// The linker's bounds of the section. A program with no procs has none.
extern const char kProcsBegin[] asm("__start_" TOY_PROCS_SECTION) __attribute__((weak, visibility("hidden")));
extern const char kProcsEnd[] asm("__stop_" TOY_PROCS_SECTION) __attribute__((weak, visibility("hidden")));

namespace toy {
namespace {

constexpr size_t kMostBytesSearched = size_t{256} << 10;

struct Proc {
  Span code;
  const char* place = "";
  const char* name = "";
};

Proc takeProc(const char*& entry) {
  std::array<int32_t, 2> distanceAndSize{};
  std::memcpy(distanceAndSize.data(), entry, sizeof distanceAndSize);
  const Address start = addressOf(entry) + distanceAndSize[0];
  const char* place = entry + sizeof distanceAndSize;
  const char* name = place + std::strlen(place) + 1;
  entry = name + std::strlen(name) + 1;
  return {{start + 1, start + distanceAndSize[1] + 1}, place, name};
}

bool isResident(Address page) {
  unsigned char state = 0;
  return mincore(pointerTo(page), kPageBytes, &state) == 0 && (state & 1U) != 0;
}

/// The innermost frames, as far as they can be read. The page at the very top may be the guard.
std::span<const Address> framesAbove(Address top) {
  const Address first = roundUp(top + 1, kPageBytes) + kPageBytes;
  Address end = first;
  while (end < first + kMostBytesSearched && isResident(end)) end += kPageBytes;
  return {reinterpret_cast<const Address*>(pointerTo(first)), (end - first) / sizeof(Address)};
}

}  // namespace

void reportStackOverflow(Address top) {
  const std::span<const Address> frames = framesAbove(top);
  Proc culprit;
  // One return address is a call, and only more are a recursion.
  ptrdiff_t most = 1;
  for (const char* entry = kProcsBegin; entry < kProcsEnd;) {
    const Proc proc = takeProc(entry);
    const ptrdiff_t count =
        std::ranges::count_if(frames, [&](Address word) { return proc.code.contains(word); });
    if (count <= most) continue;
    most = count;
    culprit = proc;
  }
  const bool isKnown = !culprit.code.isEmpty();
  std::array<char, PATH_MAX> message{};
  std::snprintf(message.data(), message.size(),
                "stack overflow: the recursion%s%s%s is too deep ('ulimit -s' sets the stack's size)",
                isKnown ? " in '" : "", culprit.name, isKnown ? "'" : "");
  abortProgramAt(culprit.place, message.data());
}

}  // namespace toy
