#pragma once

#include <string>
#include <vector>

#include "gpu_lower/capture/buffers.h"
#include "gpu_lower/capture/launch_values.h"
#include "gpu_lower/model/effects.h"

namespace toyc::lower {

/// Where a kernel leaves the total of one reduction.
struct Destination {
  const ir::Expr* place = nullptr;
  /// Whether the value that is there takes part.
  bool accumulates = false;
};

ir::Variable* makeHeader(ir::Program& program);

/// What all the kernels of one loop share.
struct Offload {
  LaunchValues& launch;
  EffectAnalysis& effects;
  /// Of the proc that holds the loop.
  std::string name;
  Footprint footprint = {};
  /// One for each reduction.
  std::vector<Destination> destinations = {};
  /// Launch values, int(64). Both are set if the loop must keep iteration k on thread k, and else neither.
  const ir::Expr* blockSize = nullptr;
  const ir::Expr* iterationsPerThread = nullptr;
  /// Stands in a kernel for the words of its `abi::KernelHeader`.
  ir::Variable* header = makeHeader(program());

  ir::Program& program() const { return launch.host.program; }
  Value headerWord(size_t offset) const { return launch.host(header).field(offset / sizeof(int64_t)); }
  bool keepsMapping() const { return blockSize != nullptr; }
};

inline constexpr int kDefaultThreads = 256;
inline constexpr int kMostThreads = 1024;

/// The most iterations along one axis for which index arithmetic in 32 bits cannot overflow.
inline constexpr int64_t kNarrowCount = int64_t{1} << 30;

/// How many iterations the dimensions from `first` up to `end` of a device loop have: a launch value.
Value countIterations(LaunchValues& launch, const ir::Stmt& parallel, size_t first = 0,
                      size_t end = SIZE_MAX);

/// Whether a thread has so much to do before and after its iterations that it should run many of them.
bool prefersFewThreads(const ir::Stmt& parallel);
/// The same, leaving its reductions aside.
bool hasCostlyTask(const ir::Stmt& parallel);

}  // namespace toyc::lower
