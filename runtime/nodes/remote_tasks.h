#pragma once

#include <functional>

#include "runtime/nodes/message.h"

/// The program's own code, on a visit to another node. It stays in its `serial` and `sync` statements, and
/// may leave tasks behind, which those then wait for.
namespace toy {

/// Adds to a request what the current task passes on.
void putTaskState(Message& request);
/// In the errand.
void runAsVisitingTask(Message& request, Message& reply, const std::function<void()>& body);
/// Takes the errand's part of the reply, after whatever `body` put there.
void adoptTasksLeftBehind(Message& reply);

}  // namespace toy
