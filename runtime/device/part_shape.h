#pragma once

#include <optional>
#include <span>

#include "runtime/device/swept_array.h"

namespace toy {

/// A copy of an array's part keeps its alignment up to this.
inline constexpr size_t kPartAlignment = 256;

/// The device memory that the array takes for any one part of this shape.
size_t roomFor(const SweptArray& array, const abi::PartialKernel& kernel, const LoopPart::Point& shape);

/// Parts whose arrays fit `room`, and that are many enough for their copies to overlap. Each is a range of
/// the kernel's rows by one of its columns. Nothing if there are none with `leastIterations`.
std::optional<LoopPart::Point> choosePartShape(std::span<const SweptArray> arrays,
                                               const abi::PartialKernel& kernel, size_t room,
                                               int64_t leastIterations);

/// How many dimensions the loop has.
int rankOf(const abi::PartialKernel& kernel);

}  // namespace toy
