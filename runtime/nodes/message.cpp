#include "runtime/nodes/message.h"

#include <algorithm>

#include "runtime/memory/span.h"
#include "runtime/nodes/mpi.h"

namespace toy {

void Message::reserve(size_t bytes) {
  constexpr size_t kLeastCapacity = 256;
  if (size_ + bytes <= capacity_) return;
  capacity_ = std::max({size_ + bytes, 2 * capacity_, kLeastCapacity});
  auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_);
  std::copy_n(data_.get(), size_, larger.get());
  data_ = std::move(larger);
}

std::byte* Message::extend(size_t bytes) {
  const size_t padded = roundUp(bytes, kMessageWordBytes);
  reserve(padded);
  std::byte* room = data_.get() + size_;
  std::fill(room + bytes, room + padded, std::byte{0});
  size_ += padded;
  return room;
}

const std::byte* Message::skip(size_t bytes) {
  const std::byte* first = data_.get() + taken_;
  taken_ += roundUp(bytes, kMessageWordBytes);
  return first;
}

void Message::putBytes(std::span<const std::byte> bytes) {
  put(bytes.size());
  std::ranges::copy(bytes, extend(bytes.size()));
}

std::span<const std::byte> Message::takeBytes() {
  const size_t count = take<size_t>();
  return {skip(count), count};
}

uintptr_t Message::codeOrigin() { return reinterpret_cast<uintptr_t>(&codeOrigin); }

}  // namespace toy
