#pragma once

#include <memory>
#include <string>

#include "runtime/device/device.h"

namespace toy {

struct CudaStart {
  /// Null if the machine has no NVIDIA GPU to use.
  std::unique_ptr<Platform> platform;
  std::string whyNot;
};

/// Loads the driver. One that is present but broken or too old ends the program.
CudaStart startCuda();

}  // namespace toy
