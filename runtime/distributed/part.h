#pragma once

#include "runtime/distributed/cut_loop.h"

namespace toy {

/// One run of a cut loop, as a node has it.
struct LoopRun {
  const CutLoop& loop;
  abi::LoopPart* body;
  const void* context;
  /// Names its shipments.
  uint64_t subject;
};

/// Runs a part of this node's, on its locale. The iterations that need nothing from elsewhere go first, while
/// the shipments travel.
void runPart(const LoopRun& run, int64_t part, std::span<const int32_t> suppliers, void* totals);

}  // namespace toy
