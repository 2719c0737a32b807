#pragma once

#include <cstddef>

namespace toy {

/// Stores the bytes of `after` that differ from those of `before`. Other threads may be writing the rest.
void storeChangedBytes(std::byte* target, const std::byte* before, const std::byte* after, size_t count);

}  // namespace toy
