#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runtime/memory/mapping.h"
#include "runtime/process/failure.h"
#include "runtime/process/recovery.h"

namespace toy::cuda {
namespace {

constexpr int kEdgeDataVersion = 12030;

#if CUDA_VERSION >= 12030
static_assert(sizeof(DependentEdge) == sizeof(CUgraphEdgeData) &&
              offsetof(DependentEdge, type) == offsetof(CUgraphEdgeData, type) &&
              DependentEdge().fromPort == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC &&
              DependentEdge().type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
#endif

Driver loaded;
thread_local constinit std::optional<CUcontext> callersContext;

template <typename Function>
Function* findSymbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) abortProgram(std::string("the NVIDIA driver is broken: it lacks ") + name);
  return reinterpret_cast<Function*>(symbol);
}

/// The likely cause of an error that the machine is to blame for, and its cure. Null for any other.
const char* adviceFor(CUresult result) {
  switch (result) {
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "the driver's library and its kernel module are of different versions, as after an upgrade: "
             "restart the machine";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "this GPU cannot use the library of the package cuda-compat: take its folder off "
             "LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "a service that the GPUs need is not running: start nvidia-fabricmanager";
    case CUDA_ERROR_UNKNOWN:
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_OPERATING_SYSTEM:
      return "check that nvidia-smi works, that the kernel module nvidia_uvm is loaded and, in a container, "
             "that it was given the GPUs";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "another process has this GPU to itself: choose a free one with CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_OUT_OF_MEMORY:
      return addressLimit() ? "the driver needs far more addresses than memory: raise 'ulimit -v'"
                            : "nvidia-smi lists the processes that hold the GPU's memory";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return "this GPU also drives a display, so a watchdog ends any kernel that runs for more than a few "
             "seconds: give each loop less work, or use a GPU with no display";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return "nvcc is newer than the driver: upgrade the driver, or compile with --gpu-arch";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
      return "the driver cannot compile PTX here: compile with --gpu-arch";
    default:
      return nullptr;
  }
}

}  // namespace

bool loadDriver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    const std::string_view reason = dlerror();
    if (reason.starts_with("libcuda.so.1: cannot open")) return false;
    abortProgram(std::string("cannot load the NVIDIA driver: ").append(reason));
  }
  // The toolkit's stub is no driver.
  if (findSymbol<decltype(::cuDriverGetVersion)>(library, "cuDriverGetVersion")(&loaded.version) ==
      CUDA_ERROR_STUB_LIBRARY)
    return false;
  if (loaded.version < Driver::kRequiredVersion) {
    abortProgram("the NVIDIA driver is too old: it supports CUDA " + describeVersion(loaded.version) +
                 ", and " + describeVersion(Driver::kRequiredVersion) +
                 " is needed; install version 525 or later, or " + kRunWithoutGpu);
  }
  const auto getAddress = findSymbol<decltype(::cuGetProcAddress_v2)>(library, "cuGetProcAddress_v2");
  const auto load = [&](auto& function, const char* name, int version) {
    void* address = nullptr;
    if (getAddress(name, &address, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr) != CUDA_SUCCESS ||
        address == nullptr)
      abortProgram(std::string("the NVIDIA driver is broken: it lacks ") + name);
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(address);
  };
#define TOY_LOAD(name) load(loaded.name, #name, Driver::kRequiredVersion);
  TOY_CUDA_FUNCTIONS(TOY_LOAD)
#undef TOY_LOAD
  if (loaded.version >= kEdgeDataVersion) load(loaded.addEdges, "cuGraphAddDependencies", kEdgeDataVersion);
  return true;
}

const Driver& driver() { return loaded; }

std::string describeVersion(int version) {
  return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  loaded.cuGetErrorString(result, &reason);
  std::string message = std::string("cannot ") + action + ": " +
                        (reason != nullptr ? reason : "unknown error") + " (CUDA error " +
                        std::to_string(result) + ")";
  if (const char* advice = adviceFor(result))
    message += std::string("\nhelp: ") + advice + "; or " + kRunWithoutGpu;
  abortProgram(message);
}

void enter(CUcontext context) {
  if (isLibrary && !callersContext) loaded.cuCtxGetCurrent(&callersContext.emplace());
  check(loaded.cuCtxSetCurrent(context), "use the GPU");
}

void leave() {
  if (CUcontext context = std::exchange(callersContext, {}).value_or(nullptr))
    loaded.cuCtxSetCurrent(context);
}

}  // namespace toy::cuda
