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

/// Sends a part on another node what this node holds of its copies.
void sendShipments(const LoopRun& run, int64_t part);

/// Runs a part of this node's, on its locale. The iterations that need nothing from elsewhere go first, while
/// the shipments travel.
void runPart(const LoopRun& run, int64_t part, void* totals);

}  // namespace toy
