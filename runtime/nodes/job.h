#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// The start and the end of a program that runs on several nodes. The first runs the program; the others
/// serve it, and it speaks for them.
namespace toy {

/// `wanted` is the command line's number of locales. Replaces this process with `mpiexec` if there are to be
/// several and no launcher has started them. Before anything uses the heap.
void joinJob(std::optional<int32_t> wanted, char** argv);
/// Once the runtime is ready. Returns only on the first node.
void beginServing();
/// On the first node, as the program ends in any way: ends the others.
/// Returns only if there are none.
void endJob(int status);

// For the other nodes. These work in a fault's handler, and under any of the runtime's locks but the page
// cache's.

/// Returns 0 or an `errno`.
int printOnFirstNode(bool isError, std::string_view text);
/// Reports an error, unless another task is ending the program already. Returns only if the job is still
/// starting.
void failOnFirstNode(std::string_view place, std::string_view text, int status);

}  // namespace toy
