#include "runtime/device/stream.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/device/events.h"
#include "runtime/device/gpu.h"
#include "runtime/memory/backing.h"

namespace toy {
namespace {

/// Fills the room for a result beforehand. A result that holds this byte is only known to be complete once
/// its kernel is.
constexpr unsigned char kUnwritten = 0xA7;
constexpr int kLooksPerPoll = 2000;
constexpr size_t kSmallestBufferBytes = size_t{1} << 16;

bool hasArrived(const void* result, size_t bytes) {
  const auto* first = static_cast<const unsigned char*>(result);
  return std::none_of(first, first + bytes, [](const unsigned char& byte) {
    return __atomic_load_n(&byte, __ATOMIC_ACQUIRE) == kUnwritten;
  });
}

}  // namespace

Stream::Stream(Gpu& gpu, uint32_t number) : gpu_(gpu), number_(number), queue_(gpu.device().createQueue()) {}

void Stream::follow(Stream& other, Ticket ticket) {
  if (followed_.size() <= other.number_) followed_.resize(other.number_ + 1);
  if (ticket <= std::max(followed_[other.number_], other.finished_.load())) return;
  followed_[other.number_] = other.issued_;
  queue_->follow(*other.queue_);
}

void Stream::provideStorage(const abi::Launch& launch, abi::KernelHeader& header) {
  hasRisk_ |= (launch.kernel->flags & abi::kMayFail) != 0;
  reserve(scratch_, launch.scratchBytes);
  if (reserve(counters_, launch.counterBytes)) dirtyCounterBytes_ = counters_.bytes;
  if (launch.counterBytes > 0 && dirtyCounterBytes_ > 0)
    queue_->clear(counters_.data, std::exchange(dirtyCounterBytes_, 0));
  if ((launch.flags & abi::kDirtiesCounters) != 0)
    dirtyCounterBytes_ = std::max<size_t>(dirtyCounterBytes_, launch.counterBytes);
  if (const size_t bytes = launch.resultBytes; bytes > 0) {
    if (bytes > result_.bytes) {
      result_.bytes = std::bit_ceil(std::max(bytes, kPageBytes));
      result_.data = gpu_.device().allocateMapped(result_.bytes);
    }
    std::memset(result_.data, kUnwritten, bytes);
  }
  header.scratch = launch.scratchBytes > 0 ? scratch_.data : nullptr;
  header.counters = launch.counterBytes > 0 ? counters_.data : nullptr;
  header.result = launch.resultBytes > 0 ? result_.data : nullptr;
}

CommandQueue& Stream::sideQueue(size_t index) {
  while (sideQueues_.size() <= index) sideQueues_.push_back(gpu_.device().createQueue());
  return *sideQueues_[index];
}

void Stream::receiveResult(std::span<std::byte> result) {
  const WaitEvent event;
  for (int looks = 0; !hasArrived(result_.data, result.size()); ++looks) {
    if (looks % kLooksPerPoll == 0 && queue_->poll()) break;
  }
  std::memcpy(result.data(), result_.data, result.size());
}

void Stream::waitFor(Ticket ticket) {
  Ticket finished = finished_.load(std::memory_order_acquire);
  if (ticket <= finished) return;
  const WaitEvent event;
  const Ticket issued = issued_.load(std::memory_order_acquire);
  queue_->finish();
  while (finished < issued && !finished_.compare_exchange_weak(finished, issued)) continue;
}

bool Stream::reserve(Buffer& buffer, size_t bytes) {
  if (bytes <= buffer.bytes) return false;
  if (buffer.data != nullptr) {
    queue_->finish();
    gpu_.device().release(buffer.data);
  }
  buffer.bytes = std::max({bytes, 2 * buffer.bytes, kSmallestBufferBytes});
  buffer.data = allocateOnDevice(gpu_, buffer.bytes);
  return true;
}

}  // namespace toy
