#include "runtime/device/platform_choice.h"

#include <cstdio>
#include <cstdlib>
#include <string>

#include "runtime/cuda/cuda_platform.h"
#include "runtime/emulated/emulated_platform.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/profile/profile.h"

namespace toy {
namespace {

CudaStart tryCuda() {
  if constexpr (TOY_HAVE_CUDA) {
    if (program().kernelCount == 0 || (program().ptx != nullptr && *program().ptx != '\0'))
      return startCuda();
  }
  return {.whyNot = "this program was compiled without the CUDA Toolkit"};
}

/// Whether something looks at kernels or at a device's memory, of which the CPU's loops have neither.
bool isDeviceWatched() { return isProfiling() || std::getenv("TOY_EMULATED_MEMORY") != nullptr; }

struct Choice {
  Choice() {
    const char* setting = program().checksRaces != 0 ? "emulated" : std::getenv("TOY_DEVICE");
    const std::string name = setting != nullptr && *setting != '\0' ? setting : "auto";
    if (name == "emulated" || name == "cpu") {
      whyNotCuda = "TOY_DEVICE is " + name;
    } else if (name == "auto" || name == "cuda") {
      CudaStart cuda = tryCuda();
      platform = std::move(cuda.platform);
      if (platform != nullptr) return;
      whyNotCuda = cuda.whyNot;
    } else {
      abortProgram("TOY_DEVICE must be auto, cuda, cpu or emulated, but is '" + name + "'");
    }
    if (name == "cuda") abortProgram("TOY_DEVICE is cuda, but " + whyNotCuda);
    cpuStandsIn = program().hasCpuFallback != 0 && (name == "cpu" || (name == "auto" && !isDeviceWatched()));
    if (name == "auto") {
      std::fprintf(stderr, "note: %s; using the %s\n", whyNotCuda.c_str(),
                   cpuStandsIn ? "CPU (TOY_DEVICE=emulated runs the kernels)"
                   : program().hasCpuFallback != 0
                       ? "emulated device (TOY_DEVICE=cpu is faster, and has no kernels to watch)"
                       : "emulated device");
    }
    platform = startEmulation();
  }

  std::unique_ptr<Platform> platform;
  std::string whyNotCuda;
  bool cpuStandsIn = false;
};

}  // namespace

Platform& chosenPlatform() { return *immortal<Choice>().platform; }

const std::string& whyNotCuda() { return immortal<Choice>().whyNotCuda; }

bool cpuStandsIn() { return immortal<Choice>().cpuStandsIn; }

}  // namespace toy
