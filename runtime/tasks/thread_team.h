#pragma once

#include "runtime/nodes/shared_stack.h"

// OpenMP's runtime is called directly, so that any C++ compiler builds this against the one that g++ links.
// NOLINTBEGIN(readability-identifier-naming): libgomp's symbols
extern "C" {
void GOMP_parallel(void (*body)(void*), void* context, unsigned threads, unsigned flags);
int omp_get_max_threads() noexcept;
int omp_get_num_threads() noexcept;
int omp_get_thread_num() noexcept;
}
// NOLINTEND(readability-identifier-naming)

namespace toy {

/// After a `fork`, libgomp would wait for threads that only the parent has.
inline constinit bool hasLostTeam = false;

/// Calls `work(member, teamSize)` on each of at most `threads` threads, of which this is one, and waits.
template <typename Work>
void runOnTeam(int threads, Work work) {
  if (threads <= 1 || hasLostTeam) return work(0, 1);
  const auto member = [](void* context) {
    runOnSharedStack([&] { (*static_cast<Work*>(context))(omp_get_thread_num(), omp_get_num_threads()); });
  };
  GOMP_parallel(member, &work, static_cast<unsigned>(threads), 0);
}

}  // namespace toy
