#pragma once

#include <cuda.h>

#include <string>

namespace toy::cuda {

// Each is asked for by its plain name, and has the signature that it had in `kRequiredVersion`.
#define TOY_CUDA_FUNCTIONS(X)                    \
  X(cuCtxGetCurrent)                             \
  X(cuCtxSetCurrent)                             \
  X(cuCtxSetLimit)                               \
  X(cuCtxSynchronize)                            \
  X(cuDeviceGet)                                 \
  X(cuDeviceGetAttribute)                        \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGetName)                             \
  X(cuDevicePrimaryCtxRetain)                    \
  X(cuDeviceTotalMem)                            \
  X(cuEventCreate)                               \
  X(cuEventDestroy)                              \
  X(cuEventElapsedTime)                          \
  X(cuEventQuery)                                \
  X(cuEventRecord)                               \
  X(cuEventSynchronize)                          \
  X(cuFuncGetAttribute)                          \
  X(cuFuncSetAttribute)                          \
  X(cuGetErrorString)                            \
  X(cuGraphAddKernelNode)                        \
  X(cuGraphCreate)                               \
  X(cuGraphDestroy)                              \
  X(cuGraphExecDestroy)                          \
  X(cuGraphExecKernelNodeSetParams)              \
  X(cuGraphInstantiateWithFlags)                 \
  X(cuGraphLaunch)                               \
  X(cuInit)                                      \
  X(cuLaunchKernelEx)                            \
  X(cuLibraryGetModule)                          \
  X(cuLibraryLoadData)                           \
  X(cuMemAddressReserve)                         \
  X(cuMemAlloc)                                  \
  X(cuMemCreate)                                 \
  X(cuMemFree)                                   \
  X(cuMemGetAllocationGranularity)               \
  X(cuMemGetInfo)                                \
  X(cuMemHostAlloc)                              \
  X(cuMemHostRegister)                           \
  X(cuMemHostUnregister)                         \
  X(cuMemMap)                                    \
  X(cuMemRelease)                                \
  X(cuMemSetAccess)                              \
  X(cuMemUnmap)                                  \
  X(cuMemcpy2DAsync)                             \
  X(cuMemcpyDtoDAsync)                           \
  X(cuMemcpyDtoHAsync)                           \
  X(cuMemcpyHtoDAsync)                           \
  X(cuMemsetD8Async)                             \
  X(cuModuleGetFunction)                         \
  X(cuModuleLoadDataEx)                          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuStreamCreate)                              \
  X(cuStreamQuery)                               \
  X(cuStreamSynchronize)                         \
  X(cuStreamWaitEvent)

/// `CUgraphEdgeData`, which headers before CUDA 12.3 lack. As it stands, it lets a kernel start before the
/// one that it follows has ended.
struct DependentEdge {
  unsigned char fromPort = 1;
  unsigned char toPort = 0;
  unsigned char type = 1;
  unsigned char reserved[5] = {};
};

/// The driver's entry points. It is loaded at run time, so that a program also starts where there is none.
struct Driver {
  static constexpr int kRequiredVersion = 12000;

#define TOY_DECLARE(name) decltype(&::name) name = nullptr;
  TOY_CUDA_FUNCTIONS(TOY_DECLARE)
#undef TOY_DECLARE
  /// Null in drivers whose graphs cannot hold dependent launches.
  CUresult (*addEdges)(CUgraph, const CUgraphNode* from, const CUgraphNode* to, const DependentEdge*,
                       size_t count) = nullptr;
  int version = 0;
};

/// How the advice in an error ends.
inline constexpr const char* kRunWithoutGpu = "set TOY_DEVICE=cpu to run without a GPU";

/// False if no driver is installed.
bool loadDriver();
const Driver& driver();

/// As `13.0`.
std::string describeVersion(int version);

/// Unless `result` is a success, ends the program, saying that it could not do `action`, and what may help.
void check(CUresult result, const char* action);

/// Makes `context` the calling thread's, as each call that does not name one needs.
void enter(CUcontext context);
/// In a library, puts back the context that the thread had before, if it had one.
void leave();

inline CUdeviceptr devicePointer(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace toy::cuda
