#pragma once

#include "runtime/kernel_support/device_state.h"

namespace toy {

void appendRecord(abi::DeviceState* state, int64_t iteration, int32_t kind, uint64_t payload);

}  // namespace toy
