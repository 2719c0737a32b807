#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "runtime/abi.h"
#include "runtime/device/events.h"
#include "runtime/memory/span.h"

/// What the runtime needs of a GPU. `cuda/` and `emulated/` implement it. Any thread may call anything, and
/// a failure that has no result to report it ends the program.
namespace toy {

inline int64_t countOf(const int32_t (&sizes)[3]) { return int64_t{sizes[0]} * sizes[1] * sizes[2]; }

/// The waves of a launch share its tag, so that a failure in one does not cancel the others.
enum class Wave : uint8_t { Only, First, Later };

/// The shape of a copy.
struct Rows {
  size_t bytes;
  size_t count = 1;
  size_t targetPitch = 0;
  size_t sourcePitch = 0;
};

/// Receives when a kernel started, on the clock of `secondsNow`, and how long it ran.
using KernelTimer = std::function<void(double start, double seconds)>;

/// Runs operations in order, at any time before they are waited for.
class CommandQueue {
 public:
  /// A copy of up to this size goes through a buffer of the queue's own.
  static constexpr size_t kStagedBytes = size_t{1} << 17;

  virtual ~CommandQueue() = default;

  /// Uses the kernel, its shape and a copy of its parameters, to whose tag it adds. `timer` may be empty.
  virtual void launch(const abi::Launch& launch, Wave wave, KernelTimer timer) = 0;
  /// `source` may change once this returns.
  virtual void upload(void* target, const void* source, size_t bytes) = 0;
  /// Waits.
  virtual void download(void* target, const void* source, size_t bytes) = 0;
  /// Waits. The device writes `target` by itself, whatever its protection.
  virtual void downloadPinned(void* target, const void* source, size_t bytes) = 0;
  /// Does not wait. A side that is on the host is pinned, if the device pins memory.
  virtual void copy(void* target, const void* source, const Rows& rows, Direction direction) = 0;
  virtual void clear(void* target, size_t bytes) = 0;
  /// Later operations wait for all that `other`, a queue of the same device, has been given so far.
  virtual void follow(CommandQueue& other) = 0;

  /// The `CUstream` on which other code may queue work after all that has been given so far. The emulated
  /// device has none, and finishes instead.
  virtual void* share() = 0;
  /// Until `leaveStream`, operations go to a `CUstream` of other code's, in order with that code's own.
  virtual void joinStream(void* /*stream*/) {}
  virtual void leaveStream() { share(); }

  virtual void finish() = 0;
  /// Lets the queue advance, and says whether it is empty.
  virtual bool poll() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const abi::DeviceTraits& traits() const = 0;
  /// Added to an address in the shared heap, gives the address of its mirror.
  virtual int64_t heapOffset() const = 0;
  /// Puts memory behind the mirror of whole segments. False if there is not enough.
  virtual bool map(Span span) = 0;
  /// `span` is as it was mapped, and no longer in use.
  virtual void unmap(Span span) = 0;
  /// The mirror of these pages, which is not in use, need not keep its contents.
  virtual void discard(Span pages) = 0;
  /// Lets copies reach writable host memory directly, if that is possible.
  virtual bool pin(Span span) = 0;
  virtual void unpin(Span span) = 0;
  /// Whether kernels can use host memory at its own addresses, if it is pinned or if it is not.
  virtual bool reachesHostMemory(bool isPinned) const = 0;
  /// Lets the queues of another device copy from the mirror of `span`, which is mapped, if the two allow
  /// that.
  virtual bool openTo(const Device& peer, Span span) = 0;

  /// Aligned to 256 bytes. Null if there is not enough memory.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) = 0;
  virtual size_t freeBytes() = 0;
  virtual size_t totalBytes() const = 0;
  /// Host memory that kernels reach at the same address. It is zeroed, and never freed.
  virtual void* allocateMapped(size_t bytes) = 0;

  virtual std::unique_ptr<CommandQueue> createQueue() = 0;
  /// Starts any work that queues have held back since the previous call.
  virtual void startDelayedWork() = 0;
  /// Waits for every queue.
  virtual void finish() = 0;
  /// Also waits for what the rest of the process has queued on this GPU.
  virtual void finishAllCode() { finish(); }
  /// Makes this the GPU that other code on the calling thread uses.
  virtual void enterThread() {}
  /// At the end of a library's call: gives the thread back the GPU that its own code was using.
  virtual void leaveThread() {}

  /// Gives threads a stack fit for recursion, and returns its size.
  virtual int64_t enableRecursion() = 0;
  /// Sets aside the kernel's frames for every thread that the device can hold, if that leaves it half of its
  /// free memory. For this and the next, the caller holds the heap's lock.
  virtual bool reserveFrames(const abi::Kernel& kernel) = 0;
  /// Waits, and gives that memory back.
  virtual void releaseFrames() = 0;
  /// How much memory the local arrays of one launch should take at most.
  virtual size_t localPoolBytes() const = 0;
  virtual int32_t residentBlocks(const abi::Kernel& kernel, int32_t threads, int32_t sharedBytes) = 0;
};

/// The GPUs of one kind.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual int32_t deviceCount() const = 0;
  virtual std::string describe(int32_t index) const = 0;
  virtual std::string name(int32_t index) const = 0;
  /// `number` is a `CUdevice_attribute`.
  virtual int64_t attribute(int32_t index, int32_t number) const = 0;
  /// Null if the device has no room in its address space for a mirror of the heap.
  virtual std::unique_ptr<Device> open(int32_t index, Span heap) = 0;
};

}  // namespace toy
