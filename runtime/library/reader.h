#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "runtime/text/input.h"
#include "runtime/text/lookahead.h"

namespace toy {

/// What a `fileReader` refers to.
struct Reader {
  explicit Reader(std::string_view bytes) : memory(bytes), input(memory) {}
  Reader(int descriptor, bool isPositioned) : input(descriptor, isPositioned) {}

  /// Input that stops because the system could not read it has not merely ended.
  int64_t settle(int64_t result) const { return input.status() != 0 ? input.status() : result; }

  std::string memory;
  Input input;
  Lookahead lookahead;
  std::recursive_mutex mutex;
  /// The last byte that `readBits` consumed, the offset after it, and how many of its low bits are unread.
  uint8_t partialByte = 0;
  int64_t partialEnd = -1;
  int spareBits = 0;
};

}  // namespace toy
