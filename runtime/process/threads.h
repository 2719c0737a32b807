#pragma once

#include <shared_mutex>

#include "runtime/memory/span.h"

/// Which of the process's threads are the runtime's. The others are C's, or the driver's.
namespace toy {

/// The system's number for the calling thread. glibc has `gettid` only since 2.30.
int threadId();

/// Until the calling thread ends. Later calls do nothing.
void registerThisThread();

/// Where `ulimit -s` is unlimited, the C library gives new threads 2 MiB of stack. This gives them plenty.
void widenThreadStacks();

/// For a thread that nobody waits for, while it is in a library that the handlers of `exit` destroy.
std::shared_lock<std::shared_mutex> holdOffExit();

/// Waits for the threads that hold off the exit, and stops those that ask later.
void prepareForExit();

/// The stack of the runtime's thread that holds `address`, or an empty span.
Span stackAround(Address address);

/// Whether a thread that C started may be at work: all are but those that wait, with no time limit, for
/// another thread to wake them.
bool hasBusyForeignThread();

}  // namespace toy
