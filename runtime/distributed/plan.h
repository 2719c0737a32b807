#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/distributed/cut_loop.h"

namespace toy {

/// The parts of a loop that run at one time.
struct Round {
  int64_t first;
  int64_t end;
};

/// What this node has to do with a round.
struct Plan {
  /// Its own parts, each with the other nodes that supply it.
  std::map<int64_t, std::vector<int32_t>> parts;
  /// The parts on other nodes that it supplies.
  std::vector<int64_t> customers;
  /// On the node that reached the loop: the others that run a part or supply one.
  std::vector<int32_t> helpers;
};

/// To make one takes time for every part, so a loop that repeats gets the same again.
std::shared_ptr<const Plan> planOf(const CutLoop& loop, Round round);

}  // namespace toy
