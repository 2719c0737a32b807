#pragma once

#include <cstddef>
#include <cstdint>

namespace toy {

/// What a node has asked of others, for module CommDiagnostics, which knows these numbers. The last two are
/// all that it has given to MPI.
enum class Traffic : uint8_t { Get, Put, Atomic, Task, ConcurrentTask, Messages, Bytes };

void countTraffic(Traffic kind, size_t amount = 1);
/// Counts one operation on `node` and, if the program has asked for that, prints it.
void noteOperation(Traffic kind, int32_t node, size_t bytes = 0);

}  // namespace toy
