#pragma once

#include <cstddef>
#include <memory>

namespace toy {

class Gpu;

/// Memory to send from or to receive in. What is large or on a GPU is kept for a while, since a loop that
/// repeats will need the same again, and new pages cost more than to fill them does.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t bytes);
  /// In the GPU's own memory, outside the heap: MPI cannot share the heap's mirror between processes.
  Buffer(size_t bytes, Gpu& gpu);

  std::byte* data() const;
  size_t capacity() const;
  /// Lets GPUs copy to and from it at the speed of the bus.
  void pinFor(Gpu& gpu) const;

  struct Block;

 private:
  struct Recycle {
    void operator()(Block* block) const;
  };

  std::unique_ptr<Block, Recycle> block_;
};

/// Gives back those that have not been used of late.
void releaseIdleBuffers();

}  // namespace toy
