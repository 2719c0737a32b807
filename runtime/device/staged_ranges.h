#pragma once

#include <cstddef>
#include <vector>

#include "runtime/abi.h"
#include "runtime/memory/span.h"

namespace toy {

class Stream;
struct Region;

/// The address that an access's parameter holds.
Address pointerOf(const abi::Launch& launch, const abi::Access& access);
void setPointer(const abi::Launch& launch, int32_t parameter, Address pointer);
/// The bytes of a `Range` access. Empty if its pointer is null.
Span rangeOf(const abi::Launch& launch, const abi::Access& access);

/// Stands copies on the GPU in for the stack and global variables that a launch reaches through pointers, and
/// leads its pointers into foreign regions to the memory that those stand for.
class StagedRanges {
 public:
  explicit StagedRanges(const abi::Launch& launch);
  StagedRanges(const StagedRanges&) = delete;
  StagedRanges& operator=(const StagedRanges&) = delete;
  ~StagedRanges();

  std::vector<Span> variables() const;
  /// The device memory that the copies take.
  size_t bytes() const { return bytes_; }

  /// Lends the variables to the stream's next operation, in `room`, and leads the launch's pointers there
  /// until this is destroyed. The caller holds the heap's lock.
  void lendTo(Stream& stream, std::byte* room, abi::KernelHeader& header);

 private:
  struct Copy {
    Span original;
    bool isWritten = false;
    /// Where it lies in the room.
    size_t offset = 0;
  };
  struct Redirection {
    int32_t parameter;
    Address pointer;
    Span range;
  };

  void add(const abi::Access& access);
  void joinCopies();

  const abi::Launch& launch_;
  const bool relocates_;
  std::vector<Redirection> redirections_;
  std::vector<Copy> copies_;
  std::vector<const Region*> foreign_;
  size_t bytes_ = 0;
};

}  // namespace toy
