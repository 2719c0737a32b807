#pragma once

#include <cstddef>
#include <vector>

#include "runtime/abi.h"
#include "runtime/memory/span.h"

namespace toy {

/// The address that an access's parameter holds.
Address pointerOf(const abi::Launch& launch, const abi::Access& access);
/// The bytes of a `Range` access. Empty if its pointer is null.
Span rangeOf(const abi::Launch& launch, const abi::Access& access);

/// Stands copies on the GPU in for the stack and global variables that a launch reaches through pointers.
class StagedRanges {
 public:
  /// Redirects the launch's parameters to the copies, until this is destroyed.
  StagedRanges(const abi::Launch& launch, int32_t locale);
  StagedRanges(const StagedRanges&) = delete;
  StagedRanges& operator=(const StagedRanges&) = delete;
  ~StagedRanges();

  /// Waits if the kernel may have written. Only bytes that it changed are stored, since other tasks may be
  /// writing their neighbours.
  void bringBackChanges();

 private:
  struct Copy {
    Span original;
    bool isWritten = false;
    void* allocation = nullptr;
    Address address = 0;
    std::vector<std::byte> before;
  };
  struct Redirection {
    int32_t parameter;
    Address pointer;
    Span range;
    bool isWritten;
  };

  void collect();
  void setParameter(int32_t parameter, Address pointer);

  const abi::Launch& launch_;
  std::vector<Redirection> redirections_;
  std::vector<Copy> copies_;
};

}  // namespace toy
