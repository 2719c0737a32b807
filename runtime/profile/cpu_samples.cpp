#include "runtime/profile/cpu_samples.h"

#include <signal.h>  // NOLINT(modernize-deprecated-headers): POSIX
#include <sys/mman.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <utility>

#include "runtime/device/events.h"
#include "runtime/emulated/grid.h"
#include "runtime/memory/mapping.h"

namespace toy {
namespace {

constexpr suseconds_t kIntervalMicroseconds = 1000;
constexpr size_t kMostSamples = size_t{1} << 18;

struct Sample {
  std::array<Address, kUsualFrames> frames;
  size_t depth;
  /// When it was taken, and how much of the CPU the thread had used since its previous one.
  double time;
  double seconds;
  Sample* previous;
};

constinit Sample* samples = nullptr;
constinit std::atomic<size_t> sampleCount = 0;
// Only executables take samples, and there a signal's handler can use these with no allocation.
thread_local constinit Sample* latest = nullptr;
thread_local constinit double secondsCounted = 0;

double secondsOfThread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
}

void setInterval(suseconds_t microseconds) {
  const timeval interval{.tv_sec = 0, .tv_usec = microseconds};
  const itimerval timer{.it_interval = interval, .it_value = interval};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

/// Each eighth of the buffer is filled four times more slowly than the one before, so it lasts for days.
void slowDownAt(size_t count) {
  constexpr size_t kStage = kMostSamples / 8;
  constexpr suseconds_t kLongest = 999'999;
  if (count % kStage == 0) setInterval(std::min(kIntervalMicroseconds << (2 * (count / kStage)), kLongest));
}

void takeSample(int /*signal*/) {
  const int savedError = errno;
  const double now = secondsOfThread();
  const double seconds = now - std::exchange(secondsCounted, now);
  // An emulated kernel's time is its GPU's.
  if (const size_t index = isInEmulatedKernel() ? kMostSamples : sampleCount++; index < kMostSamples) {
    Sample& sample = samples[index];
    sample.depth = captureCallStack(sample.frames);
    sample.time = secondsNow();
    sample.seconds = seconds;
    sample.previous = std::exchange(latest, &sample);
    slowDownAt(index);
  }
  errno = savedError;
}

}  // namespace

void startCpuSamples() {
  static const Mapping& memory = *new Mapping(kMostSamples * sizeof(Sample), PROT_READ | PROT_WRITE);
  samples = reinterpret_cast<Sample*>(memory.data());
  // The unwinder's first use may allocate.
  captureCallStack();
  secondsCounted = secondsOfThread();
  struct sigaction action{};
  action.sa_handler = takeSample;
  // Not on the signal stack: a fault's handler may have left that for an emulated kernel's, and must return.
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  setInterval(kIntervalMicroseconds);
}

void dropCpuSamplesSince(double start) {
  for (Sample* sample = latest; sample != nullptr && sample->time >= start; sample = sample->previous)
    sample->seconds = 0;
}

std::map<CallStack, double> takeCpuSamples() {
  setInterval(0);
  std::map<CallStack, double> seconds;
  for (const Sample& sample : std::span(samples, std::min(sampleCount.load(), kMostSamples))) {
    if (sample.seconds > 0)
      seconds[{sample.frames.begin(), sample.frames.begin() + sample.depth}] += sample.seconds;
  }
  return seconds;
}

}  // namespace toy
