#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/abi.h"
#include "runtime/memory/span.h"

/// Launches, copies and waits, as the module GpuDiagnostics and the profile learn of them.
namespace toy {

enum class Direction : uint8_t { ToDevice, ToHost, WithinDevice };

/// Why bytes move.
struct Cause {
  enum Kind : uint8_t { Kernel, HostRead, HostWrite, Assignment, Eviction };

  Kind kind;
  /// In the data that is wanted, or 0 for a variable outside the heap.
  Address subject;
  /// Of the kernel.
  int32_t site = -1;
};

/// Lasts as long as the host spends on one transfer.
class CopyEvent {
 public:
  CopyEvent(int32_t locale, Direction direction, size_t bytes, const Cause& cause);
  CopyEvent(const CopyEvent&) = delete;
  CopyEvent& operator=(const CopyEvent&) = delete;
  ~CopyEvent();

 private:
  Direction direction_;
  size_t bytes_;
  Cause cause_;
  double start_;
};

/// Lasts as long as the host waits for kernels.
class WaitEvent {
 public:
  WaitEvent();
  WaitEvent(const WaitEvent&) = delete;
  WaitEvent& operator=(const WaitEvent&) = delete;
  ~WaitEvent();

 private:
  double start_;
};

void noteLaunch(int32_t locale, const abi::Launch& launch);
/// An assignment counts as one copy between the arrays' homes, however the bytes travel.
void noteAssignment(int32_t targetLocale, int32_t sourceLocale, size_t bytes);

double secondsNow();

}  // namespace toy
