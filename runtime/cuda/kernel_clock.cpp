#include "runtime/cuda/kernel_clock.h"

#include <utility>

#include "runtime/device/events.h"

namespace toy::cuda {
namespace {

constexpr const char* kAction = "time a kernel";

double secondsBetween(CUevent first, CUevent second) {
  float milliseconds = 0;
  check(driver().cuEventElapsedTime(&milliseconds, first, second), kAction);
  return milliseconds / 1e3;
}

}  // namespace

void KernelClock::begin() {
  if (anchor_ == nullptr) {
    anchor_ = mark();
    check(driver().cuEventSynchronize(anchor_), kAction);
    anchorSeconds_ = secondsNow();
  }
  collect();
  pending_.push_back({.start = mark()});
}

void KernelClock::end(KernelTimer timer) {
  pending_.back().stop = mark();
  pending_.back().timer = std::move(timer);
}

void KernelClock::collect() {
  for (; !pending_.empty() && driver().cuEventQuery(pending_.front().stop) == CUDA_SUCCESS;
       pending_.pop_front()) {
    const Timing& timing = pending_.front();
    anchorSeconds_ += secondsBetween(anchor_, timing.start);
    timing.timer(anchorSeconds_, secondsBetween(timing.start, timing.stop));
    check(driver().cuEventDestroy(std::exchange(anchor_, timing.start)), kAction);
    check(driver().cuEventDestroy(timing.stop), kAction);
  }
}

CUevent KernelClock::mark() const {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), kAction);
  check(driver().cuEventRecord(event, stream_), kAction);
  return event;
}

}  // namespace toy::cuda
