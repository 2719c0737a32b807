#include "runtime/memory/changed_bytes.h"

#include <algorithm>
#include <cstring>

namespace toy {

void storeChangedBytes(std::byte* target, const std::byte* before, const std::byte* after, size_t count) {
  constexpr size_t kBlockBytes = 256;
  for (size_t first = 0; first < count; first += kBlockBytes) {
    const size_t end = std::min(first + kBlockBytes, count);
    if (std::memcmp(after + first, before + first, end - first) == 0) continue;
    for (size_t i = first; i < end; ++i) {
      if (after[i] != before[i]) target[i] = after[i];
    }
  }
}

}  // namespace toy
