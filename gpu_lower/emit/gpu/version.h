#pragma once

#include <array>
#include <string>
#include <vector>

#include "gpu_lower/capture/offload.h"

namespace toyc::lower {

/// One kernel for a loop, and how to launch it. Its expressions are in terms of launch values.
struct Version {
  /// A bool of the host: whether it suits the launch.
  const ir::Expr* condition = nullptr;
  /// What each thread runs.
  ir::Block code;
  /// int(64): how many blocks there is work for, along x and y. A kernel with more work than the largest grid
  /// holds, or with a limit of `waves`, strides over it.
  std::array<const ir::Expr*, 2> blocks = {};
  const ir::Expr* threads = nullptr;
  /// If not 0, it starts no more than this many times the blocks that the GPU runs at once.
  int waves = 0;
  unsigned maxThreads = 0;
  unsigned minBlocks = 0;
  /// int(64), or null for none.
  const ir::Expr* sharedBytes = nullptr;
  const ir::Expr* counterBytes = nullptr;
  const ir::Expr* localBytes = nullptr;
  bool dirtiesCounters = false;
  int64_t scratchBytesPerBlock = 0;
  /// If it is an `abi::PartialKernel`: the loop's counts.
  ir::Exprs partialCounts;
  /// These follow `counterBytes`.
  int64_t counterBytesPerBlock = 0;
  /// As in `Candidate`.
  unsigned rounding = 0;
  bool isFallback = false;
  /// Tells it from the loop's other kernels, if there are any.
  std::string name;
  /// For `--report-gpu`.
  std::vector<std::string> remarks;

  void setThreads(Emitter& build, int count) {
    threads = build.int64(count);
    maxThreads = static_cast<unsigned>(count);
  }
};

}  // namespace toyc::lower
