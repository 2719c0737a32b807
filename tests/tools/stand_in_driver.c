// A libcuda.so.1 that runs no kernel, but refuses whatever the GPU that it stands for would.
// The environment describes that GPU; see test_cuda_driver.py.

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static long long setting(const char* name) { return getenv(name) != NULL ? atoll(getenv(name)) : 0; }

static CUresult succeed(void) { return CUDA_SUCCESS; }
static CUresult refuse(void) { return CUDA_ERROR_NOT_SUPPORTED; }

static CUresult makeHandle(void** handle) {
  *handle = malloc(1);
  return CUDA_SUCCESS;
}

static CUresult init(void) { return setting("GPU_INIT_ERROR"); }
static CUresult synchronize(void) { return setting("GPU_WAIT_ERROR"); }
static CUresult errorString(CUresult error, const char** text) { return *text = "the driver's words", CUDA_SUCCESS; }
static CUresult deviceCount(int* count) { return *count = setting("GPU_COUNT"), CUDA_SUCCESS; }
static CUresult deviceName(char* name, int size) { return snprintf(name, size, "%s", getenv("GPU_NAME")), CUDA_SUCCESS; }
static CUresult totalMemory(size_t* bytes) { return *bytes = setting("GPU_GIB") << 30, CUDA_SUCCESS; }
static CUresult freeMemory(size_t* free, size_t* total) { return totalMemory(free), totalMemory(total); }
static CUresult granularity(size_t* bytes) { return *bytes = 2 << 20, CUDA_SUCCESS; }
static CUresult occupancy(int* blocks) { return *blocks = 1, CUDA_SUCCESS; }
static CUresult elapsed(float* milliseconds) { return *milliseconds = 1, CUDA_SUCCESS; }

static CUresult attribute(int* value, CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = setting("GPU_CAPABILITY") / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = setting("GPU_CAPABILITY") % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = setting("GPU_MULTIPROCESSORS"); break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = setting("GPU_THREADS"); break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = setting("GPU_CACHE_MIB") << 20; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = setting("GPU_SHARED_KIB") << 10; break;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *value = !setting("GPU_LACKS_VMM"); break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = setting("GPU_MEMORY_MHZ") * 1000; break;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = setting("GPU_BUS_BITS"); break;
    default: *value = 0;
  }
  return CUDA_SUCCESS;
}

static CUresult allocate(void** memory, size_t bytes) {
  *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *memory != MAP_FAILED ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

// All GPUs share the addresses, of which the driver keeps a few.
static CUresult reserve(void** memory, size_t bytes) {
  static size_t reserved = 1;
  if (setting("GPU_ADDRESSES") != 0 && reserved + bytes > (size_t)setting("GPU_ADDRESSES")) return CUDA_ERROR_OUT_OF_MEMORY;
  reserved += bytes;
  return allocate(memory, bytes);
}

static CUresult copy(void* target, const void* source, size_t bytes) { return memmove(target, source, bytes), CUDA_SUCCESS; }

static CUresult loadModule(const char** module, const char* ptx) {
  const int target = atoi(strstr(ptx, ".target sm_") + strlen(".target sm_"));
  fprintf(stderr, "loaded sm_%d\n", target);
  *module = strdup(ptx);
  return target <= setting("GPU_CAPABILITY") ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static CUresult moduleOf(const char** module, const char* library) { return *module = library, CUDA_SUCCESS; }

// A kernel's handle is its text.
static CUresult findKernel(const char** kernel, const char* module, const char* name) {
  char heading[256];
  snprintf(heading, sizeof heading, ".entry %s(", name);
  const char* start = strstr(module, heading);
  if (start == NULL) return CUDA_ERROR_NOT_FOUND;
  *kernel = strndup(start, strstr(start, "\n}") - start);
  return CUDA_SUCCESS;
}

static CUresult kernelAttribute(int* value, CUfunction_attribute which, const char* kernel) {
  *value = 0;
  while (which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES && (kernel = strstr(kernel + 1, "\t.shared .align")) != NULL)
    *value += atoi(strchr(kernel, '[') + 1);
  return CUDA_SUCCESS;
}

static CUresult admit(const char* kernel, unsigned threads, unsigned sharedBytes, int isDependent) {
  int fixedBytes = 0;
  kernelAttribute(&fixedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
  if (threads > 1024 || fixedBytes + sharedBytes > setting("GPU_SHARED_KIB") << 10) return CUDA_ERROR_INVALID_VALUE;
  if (strstr(kernel, "ret;") == NULL) return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  if (isDependent && strstr(kernel, "griddepcontrol.wait") == NULL) return CUDA_ERROR_NOT_SUPPORTED;
  return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig* shape, const char* kernel) {
  return admit(kernel, shape->blockDimX * shape->blockDimY * shape->blockDimZ, shape->sharedMemBytes, shape->numAttrs);
}

static CUresult addNode(void** node, CUgraph graph, void* edges, size_t count, const CUDA_KERNEL_NODE_PARAMS* shape) {
  makeHandle(node);
  return admit((const char*)shape->func, shape->blockDimX * shape->blockDimY * shape->blockDimZ, shape->sharedMemBytes, 0);
}

static const struct {
  const char* name;
  void* function;
} kFunctions[] = {
    {"cuDeviceGetAttribute", attribute},
    {"cuDeviceGetCount", deviceCount},
    {"cuDeviceGetName", deviceName},
    {"cuDevicePrimaryCtxRetain", makeHandle},
    {"cuDeviceTotalMem", totalMemory},
    {"cuEventCreate", makeHandle},
    {"cuEventElapsedTime", elapsed},
    {"cuFuncGetAttribute", kernelAttribute},
    {"cuGetErrorString", errorString},
    {"cuGraphAddKernelNode", addNode},
    {"cuInit", init},
    {"cuLaunchKernelEx", launch},
    {"cuLibraryGetModule", moduleOf},
    {"cuLibraryLoadData", loadModule},
    {"cuMemAddressReserve", reserve},
    {"cuMemAlloc", allocate},
    {"cuMemGetAllocationGranularity", granularity},
    {"cuMemGetInfo", freeMemory},
    {"cuMemHostAlloc", allocate},
    {"cuMemHostRegister", refuse},
    {"cuMemcpyDtoDAsync", copy},
    {"cuMemcpyDtoHAsync", copy},
    {"cuMemcpyHtoDAsync", copy},
    {"cuModuleGetFunction", findKernel},
    {"cuModuleLoadDataEx", loadModule},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", occupancy},
    {"cuStreamCreate", makeHandle},
    {"cuStreamSynchronize", synchronize},
};

CUresult cuDriverGetVersion(int* version) { return *version = setting("GPU_DRIVER"), CUDA_SUCCESS; }

CUresult cuGetProcAddress_v2(const char* name, void** address, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  *address = succeed;
  for (size_t i = 0; i < sizeof kFunctions / sizeof *kFunctions; ++i) {
    if (strcmp(name, kFunctions[i].name) == 0) *address = kFunctions[i].function;
  }
  return CUDA_SUCCESS;
}
