#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/memory/span.h"

/// Each of these ends the program if memory has run out.
namespace toy {

void* allocateArray(size_t bytes, int32_t home, int32_t site);
void* allocateString(size_t bytes);
/// Memory that never changes once it is filled.
void* allocateLiterals(size_t bytes);
void deallocate(const void* memory);

size_t objectSlotBytes(int32_t classId);

}  // namespace toy
