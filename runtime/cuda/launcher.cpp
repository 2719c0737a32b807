#include "runtime/cuda/launcher.h"

#include <cstring>
#include <memory>
#include <vector>

#include "runtime/kernel_support/device_state.h"

namespace toy::cuda {
namespace {

/// Kernels that start alone take turns with the tags below this; those of a graph have one each.
constexpr uint32_t kFirstGraphTag = 2;
static_assert(kFirstGraphTag + LaunchBatcher::kLongestBatch <= kTagsPerStream);

/// A launch's parameters, with their tag complete.
class Parameters {
 public:
  Parameters(const LaunchRecord& launch, uint32_t tag) {
    std::memcpy(bytes_, launch.parameters.data(), launch.parameters.size());
    reinterpret_cast<abi::KernelHeader*>(bytes_)->tag += tag;
  }

  void** list() { return &pointer_; }

 private:
  alignas(abi::KernelHeader) std::byte bytes_[abi::kMaxParameterBytes];
  void* pointer_ = bytes_;
};

/// The nodes, by which the executable is updated, belong to the graph.
struct Recording {
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> nodes;
  CUgraphExec executable = nullptr;
};

template <typename Description>
Description describeShape(const LaunchShape& shape) {
  Description description{};
  description.gridDimX = shape.grid[0];
  description.gridDimY = shape.grid[1];
  description.gridDimZ = shape.grid[2];
  description.blockDimX = shape.block[0];
  description.blockDimY = shape.block[1];
  description.blockDimZ = shape.block[2];
  description.sharedMemBytes = shape.sharedBytes;
  return description;
}

}  // namespace

void Launcher::start(const LaunchRecord& launch) {
  ++startedCount_;
  resume(launch);
}

void Launcher::resume(const LaunchRecord& launch) {
  CUlaunchAttribute dependent{};
  dependent.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  dependent.value.programmaticStreamSerializationAllowed = 1;
  auto config = describeShape<CUlaunchConfig>(launch.shape);
  config.hStream = stream_;
  config.attrs = &dependent;
  config.numAttrs = module_.allowsDependentLaunch() ? 1 : 0;
  Parameters parameters(launch, startedCount_ % kFirstGraphTag);
  check(driver().cuLaunchKernelEx(&config, module_.functionOf(*launch.shape.kernel), parameters.list(),
                                  nullptr),
        "launch a kernel");
}

void* Launcher::record(std::span<const LaunchRecord> launches) {
  constexpr const char* kAction = "record a graph of kernels";
  const bool isDependent = module_.allowsDependentLaunch() && driver().addEdges != nullptr;
  const DependentEdge edge;

  auto recording = std::make_unique<Recording>();
  CUgraph& graph = recording->graph;
  check(driver().cuGraphCreate(&graph, 0), kAction);
  CUgraphNode previous = nullptr;
  uint32_t tag = kFirstGraphTag;
  for (const LaunchRecord& launch : launches) {
    Parameters parameters(launch, tag++);
    const CUDA_KERNEL_NODE_PARAMS description = describeNode(launch.shape, parameters.list());
    CUgraphNode node = nullptr;
    const size_t plainEdges = previous != nullptr && !isDependent ? 1 : 0;
    check(driver().cuGraphAddKernelNode(&node, graph, &previous, plainEdges, &description), kAction);
    if (previous != nullptr && isDependent)
      check(driver().addEdges(graph, &previous, &node, &edge, 1), kAction);
    previous = recording->nodes.emplace_back(node);
  }
  check(driver().cuGraphInstantiateWithFlags(&recording->executable, graph, 0), kAction);
  return recording.release();
}

CUDA_KERNEL_NODE_PARAMS Launcher::describeNode(const LaunchShape& shape, void** parameters) const {
  auto description = describeShape<CUDA_KERNEL_NODE_PARAMS>(shape);
  description.func = module_.functionOf(*shape.kernel);
  description.kernelParams = parameters;
  return description;
}

void Launcher::update(void* recording, size_t position, const LaunchRecord& launch) {
  const Recording& recorded = *static_cast<Recording*>(recording);
  Parameters parameters(launch, kFirstGraphTag + static_cast<uint32_t>(position));
  const CUDA_KERNEL_NODE_PARAMS description = describeNode(launch.shape, parameters.list());
  check(driver().cuGraphExecKernelNodeSetParams(recorded.executable, recorded.nodes[position], &description),
        "update a graph of kernels");
}

void Launcher::replay(void* recording) {
  check(driver().cuGraphLaunch(static_cast<Recording*>(recording)->executable, stream_),
        "launch a graph of kernels");
}

void Launcher::discard(void* recording) {
  constexpr const char* kAction = "free a graph of kernels";
  const std::unique_ptr<Recording> recorded(static_cast<Recording*>(recording));
  check(driver().cuGraphExecDestroy(recorded->executable), kAction);
  check(driver().cuGraphDestroy(recorded->graph), kAction);
}

}  // namespace toy::cuda
