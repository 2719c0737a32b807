#pragma once

#include <optional>

#include "gpu_lower/capture/draft.h"
#include "gpu_lower/plan/device.h"
#include "gpu_lower/plan/schedule.h"

namespace toyc::lower {

/// How to share each iteration's nested parallel loops among a group of threads, if they can be. Adds to the
/// draft the assumptions under which that pays. The outer loop must have no reduction.
std::optional<Groups> chooseGroups(Draft& draft, Device& device);

/// For a loop of one iteration: a whole block, whatever the launch.
std::optional<Groups> chooseLoneGroup(const Draft& draft);

/// Whether all threads of a group go through this serial loop or branch, and share out what is inside it.
/// They each run one that only computes, and one of them runs any other.
bool isFollowedTogether(ir::Stmt& stmt);

}  // namespace toyc::lower
