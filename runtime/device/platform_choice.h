#pragma once

#include "runtime/device/device.h"

namespace toy {

/// The platform that TOY_DEVICE selects, started at first use.
Platform& chosenPlatform();
/// Empty if that is CUDA.
const std::string& whyNotCuda();

/// Whether the data and the loops of a GPU's locale stay with the CPU. The platform is then the emulated one,
/// which runs the loops that have no meaning but as kernels.
bool cpuStandsIn();
/// The locale whose memory holds, and whose processors run, what belongs to `locale`.
inline int32_t workingLocaleOf(int32_t locale) {
  return locale == abi::kHostLocale || cpuStandsIn() ? abi::kHostLocale : locale;
}

}  // namespace toy
