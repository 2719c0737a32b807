#pragma once

#include <vector>

#include "driver/files.h"

namespace toyc::driver {

/// The parts of NVIDIA's toolkit that toyc uses. A path is empty if that part was not found.
struct CudaToolkit {
  Path libdevice;
  Path ptxas;
  /// NVIDIA's runtime library, which objects compiled by nvcc need.
  Path staticRuntime;
  Path nvcc;
  Path headers;

  /// Takes each part from the first folder that has it: conda and pip install them one by one.
  static CudaToolkit in(const std::vector<Path>& folders);
  /// Looks where docs/installing.md says.
  static const CudaToolkit& find();
};

/// What follows "needs the CUDA Toolkit" in a message.
std::string howToGetToolkit();

}  // namespace toyc::driver
