// Clocks, and facts about the machine and the program.

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <random>
#include <thread>

#include "runtime/abi.h"
#include "runtime/device/platform_choice.h"
#include "runtime/memory/budget.h"
#include "runtime/memory/pool.h"
#include "runtime/process/command_line.h"
#include "runtime/process/program.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/new_string.h"

namespace toy {
namespace {

template <class Clock, class Unit>
int64_t readClock() {
  abi::toy_wait();
  return std::chrono::duration_cast<Unit>(Clock::now().time_since_epoch()).count();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

int64_t toy_steady_nanoseconds() { return readClock<std::chrono::steady_clock, std::chrono::nanoseconds>(); }

int64_t toy_epoch_microseconds() { return readClock<std::chrono::system_clock, std::chrono::microseconds>(); }

/// `gpuClock` outside a real GPU. An emulated kernel calls it, so it must not wait for kernels.
int64_t toy_clock_ticks() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void toy_sleep(double seconds) {
  toy_flush_output();
  const Blocked blocked;
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

int64_t toy_random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>()(device);
}

abi::String* toy_gpu_name(int32_t gpu) { return newString(chosenPlatform().name(gpu)); }

int64_t toy_gpu_attribute(int32_t gpu, int32_t number) { return chosenPlatform().attribute(gpu, number); }

abi::String* toy_describe_site(int32_t site) { return newString(describeSite(site)); }

abi::String* toy_usage_text() {
  abi::String* const name = abi::toy_argument(0);
  abi::String* const text = newString(helpText(program(), std::string(view(name))));
  abi::toy_release_string(name);
  return text;
}

/// The slots that this thread keeps ready are not in use.
int64_t toy_heap_bytes(bool atPeak) {
  spareStrings.release();
  return static_cast<int64_t>(atPeak ? peakAllocatedBytes() : allocatedBytes() - cachedSlotBytes());
}

int64_t toy_physical_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
