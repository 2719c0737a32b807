#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

namespace toy {

/// Values that one node writes and another takes, in the same order. Each starts at a whole word.
class Message {
 public:
  /// Room for `bytes` more, not initialized, until the next call.
  std::byte* extend(size_t bytes);
  void reserve(size_t bytes);
  const std::byte* skip(size_t bytes);

  template <typename T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  template <typename T>
  const T& take() {
    static_assert(alignof(T) <= alignof(int64_t));
    return *reinterpret_cast<const T*>(skip(sizeof(T)));
  }

  /// With their count.
  void putBytes(std::span<const std::byte> bytes);
  std::span<const std::byte> takeBytes();

  /// A function is in the same place in every node's executable, wherever that is loaded.
  template <typename Function>
  void putFunction(Function* function) {
    put(reinterpret_cast<uintptr_t>(function) - codeOrigin());
  }

  template <typename Function>
  Function* takeFunction() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Function*>(take<uintptr_t>() + codeOrigin());
  }

  bool isUsedUp() const { return taken_ == size_; }
  std::span<std::byte> contents() const { return {data_.get(), size_}; }

  int32_t sender = 0;

 private:
  static uintptr_t codeOrigin();

  std::unique_ptr<std::byte[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t taken_ = 0;
};

}  // namespace toy
