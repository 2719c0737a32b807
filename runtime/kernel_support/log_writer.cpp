// Output and failures, which kernels send to the host through the log.

#include "runtime/kernel_support/log_writer.h"

#include "runtime/kernel_support/platform.h"

namespace toy {

[[gnu::noinline]] void appendRecord(abi::DeviceState* state, int64_t iteration, int32_t kind,
                                    uint64_t payload) {
  Log* log = state->log;
  const uint64_t position = TOY_ATOMIC(fetch_add, &state->recordsWritten, 1, __ATOMIC_RELAXED);
  while (position >= TOY_ATOMIC(load_n, &state->recordsRead, __ATOMIC_ACQUIRE) + Log::kCapacity) {
    // Only the first in line asks the host, so that the rest leave the bus to those that write.
    if (position == TOY_ATOMIC(load_n, &state->recordsRead, __ATOMIC_RELAXED) + Log::kCapacity) {
      const uint64_t read = __atomic_load_n(&log->recordsRead, __ATOMIC_ACQUIRE);
      TOY_ATOMIC(store_n, &state->recordsRead, read, __ATOMIC_RELEASE);
    }
    platform::backOff();
  }
  LogRecord& record = log->records[position % Log::kCapacity];
  record.iteration = iteration;
  record.payload = payload;
  record.kind = kind;
  __atomic_store_n(&record.stamp, static_cast<uint32_t>(position + 1), __ATOMIC_RELEASE);
}

bool abi::toy_kernel_is_cancelled(DeviceState* state, uint32_t tag) {
  const uint32_t failed = platform::loadSinceLaunch(&state->failedTag);
  if (__builtin_expect(failed == kNoFailure || failed == tag, 1)) return false;
  if (failed / kTagsPerStream == tag / kTagsPerStream)
    TOY_ATOMIC(store_n, &state->failedTag, kFailureIsOver, __ATOMIC_RELAXED);
  return true;
}

void abi::toy_kernel_exit_if_failed(DeviceState* state) {
  if (TOY_ATOMIC(load_n, &state->failedTag, __ATOMIC_RELAXED) != kNoFailure) platform::exitThread();
  platform::backOffInSpin();
}

void abi::toy_kernel_output(DeviceState* state, int64_t iteration, OutputOp op, uint64_t payload) {
  appendRecord(state, iteration, static_cast<int32_t>(op), payload);
}

[[gnu::noinline]] void abi::toy_kernel_begin_failure(DeviceState* state, uint32_t tag, int64_t iteration,
                                                     int32_t site) {
  uint32_t failed = TOY_ATOMIC(load_n, &state->failedTag, __ATOMIC_RELAXED);
  if (failed == kNoFailure) {
    // The host must know before any thread can act on the tag, or it might use what that thread left undone.
    __atomic_store_n(&state->log->hasFailure, 1, __ATOMIC_RELAXED);
    if (__atomic_compare_exchange_n(&state->failedTag, &failed, tag, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
      failed = tag;
  }
  if (failed != tag) platform::exitThread();
  const auto own = static_cast<uint64_t>(iteration);
  if (TOY_ATOMIC(load_n, &state->failedIteration, __ATOMIC_RELAXED) <= own ||
      platform::lowerAtomically(&state->failedIteration, own) <= own)
    platform::exitThread();
  appendRecord(state, iteration, kFailure, static_cast<uint64_t>(site));
}

void abi::toy_kernel_end_failure(DeviceState* /*state*/, int64_t /*iteration*/) { platform::exitThread(); }

void abi::toy_kernel_fail_check(DeviceState* state, uint32_t tag, int64_t iteration, int32_t site,
                                int32_t message, const int64_t* values, int32_t count) {
  toy_kernel_begin_failure(state, tag, iteration, site);
  appendRecord(state, iteration, kCheck, static_cast<uint64_t>(message));
  for (int32_t i = 0; i < count; ++i)
    appendRecord(state, iteration, kCheckValue, static_cast<uint64_t>(values[i]));
  platform::exitThread();
}

}  // namespace toy
