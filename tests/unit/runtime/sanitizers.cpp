// What ThreadSanitizer cannot know, for builds that have it.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizer's hooks

/// A coherence fault is synchronous and never interrupts the allocator, so its handler may allocate. The
/// suppression below needs the stacks of old accesses.
extern "C" const char* __tsan_default_options() { return "report_signal_unsafe=0:history_size=7"; }

/// Page protection, not a lock, orders an upload against the writes of other threads.
extern "C" const char* __tsan_default_suppressions() { return "race:toy::DeferredQueue::upload\n"; }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
