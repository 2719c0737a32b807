#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace toy {

/// The two binary interfaces that MPI libraries have. Intel's, Cray's and MVAPICH have MPICH's.
enum class MpiFamily : uint8_t { OpenMpi, Mpich };

/// The little of MPI that nodes need, from a library that is loaded at run time, so that neither toyc nor a
/// program on one node needs one. One thread at a time may call it.
class Mpi {
 public:
  /// A pointer in Open MPI and an `int` in MPICH, which x86-64 passes alike.
  using Handle = uintptr_t;

  struct Envelope {
    int32_t sender;
    size_t bytes;
  };

  /// Joins the job. With no `family`, takes the first library that it finds.
  explicit Mpi(std::optional<MpiFamily> family);

  int32_t rank() const { return rank_; }
  int32_t size() const { return size_; }

  /// Whether the bytes that it sends and receives may be in a GPU's memory.
  bool takesDeviceMemory() const;

  /// The bytes must stay until `isDone`. `probe` and `receive` see only the tag 0.
  Handle beginSend(int32_t receiver, std::span<const std::byte> bytes, int32_t tag = 0);
  Handle beginReceive(int32_t sender, std::span<std::byte> bytes, int32_t tag);
  bool isDone(Handle& transfer);
  std::optional<Envelope> probe();
  void receive(int32_t sender, std::span<std::byte> bytes);
  /// Every rank must call it. Drops the messages that have not been received, of which MPI allows none to be
  /// left when it ends.
  void dropMessages();
  void finalize();

 private:
  void load(std::optional<MpiFamily> family);
  template <typename Function>
  void find(Function& function, const char* name);

  void* library_ = nullptr;
  MpiFamily family_ = MpiFamily::Mpich;
  Handle world_ = 0;
  Handle word_ = 0;
  int32_t rank_ = 0;
  int32_t size_ = 0;
  /// Messages, by the other rank.
  std::vector<int64_t> sent_;
  std::vector<int64_t> received_;
  int (*isend_)(const void*, int, Handle, int, int, Handle, Handle*) = nullptr;
  int (*irecv_)(void*, int, Handle, int, int, Handle, Handle*) = nullptr;
  int (*test_)(Handle*, int*, void*) = nullptr;
  int (*iprobe_)(int, int, Handle, int*, void*) = nullptr;
  int (*getCount_)(const void*, Handle, int*) = nullptr;
  int (*recv_)(void*, int, Handle, int, int, Handle, void*) = nullptr;
  int (*finalize_)() = nullptr;
};

/// Every MPI allows this one.
inline constexpr int32_t kLargestTag = 32767;
/// Messages are whole words, so that MPI's 32-bit counts reach this far.
inline constexpr size_t kMessageWordBytes = 8;
inline constexpr size_t kLargestMessageBytes = size_t{INT32_MAX} * kMessageWordBytes;

}  // namespace toy
