#include "runtime/nodes/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>

#include "runtime/device/gpu.h"
#include "runtime/memory/backing.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/mapping.h"
#include "runtime/process/program.h"

namespace toy {

/// One of `small`, `pages` and `gpu` says where the memory is from.
struct Buffer::Block {
  explicit Block(size_t bytes) : capacity(bytes) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (pinner != nullptr) pinner->device().unpin({addressOf(data), addressOf(data) + capacity});
    if (gpu != nullptr) gpu->device().release(data);
  }

  const size_t capacity;
  std::byte* data = nullptr;
  std::unique_ptr<std::byte[]> small;
  std::optional<Mapping> pages;
  Gpu* gpu = nullptr;
  Gpu* pinner = nullptr;
  std::chrono::steady_clock::time_point lastUse;
};

namespace {

using Blocks = std::list<std::unique_ptr<Buffer::Block>>;

struct Idle {
  std::mutex mutex;
  /// The most recently used first.
  Blocks blocks;
};

/// Null if none fits well.
Buffer::Block* takeIdle(size_t bytes, const Gpu* gpu) {
  auto& idle = immortal<Idle>();
  const std::lock_guard lock(idle.mutex);
  const auto found = std::ranges::find_if(idle.blocks, [&](const auto& block) {
    return block->gpu == gpu && block->capacity >= bytes && block->capacity / 2 <= bytes;
  });
  if (found == idle.blocks.end()) return nullptr;
  Buffer::Block* block = found->release();
  idle.blocks.erase(found);
  return block;
}

}  // namespace

Buffer::Buffer(size_t bytes) {
  // A GPU's queue has pinned memory of its own for these.
  if (bytes <= CommandQueue::kStagedBytes) {
    block_.reset(new Block(bytes));
    block_->small = std::make_unique_for_overwrite<std::byte[]>(bytes);
    block_->data = block_->small.get();
    return;
  }
  block_.reset(takeIdle(bytes, nullptr));
  if (block_ != nullptr) return;
  block_.reset(new Block(roundUp(bytes, kPageBytes)));
  block_->data = block_->pages.emplace(block_->capacity, PROT_READ | PROT_WRITE).data();
  chooseHugePages(block_->pages->span(), true);
}

Buffer::Buffer(size_t bytes, Gpu& gpu) : block_(takeIdle(bytes, &gpu)) {
  if (block_ != nullptr) return;
  block_.reset(new Block(bytes));
  const std::lock_guard lock(heap().mutex());
  block_->data = static_cast<std::byte*>(allocateOnDevice(gpu, bytes));
  block_->gpu = &gpu;
}

std::byte* Buffer::data() const { return block_ != nullptr ? block_->data : nullptr; }

size_t Buffer::capacity() const { return block_ != nullptr ? block_->capacity : 0; }

void Buffer::pinFor(Gpu& gpu) const {
  if (block_->pages && block_->pinner == nullptr && gpu.device().pin(block_->pages->span()))
    block_->pinner = &gpu;
}

void Buffer::Recycle::operator()(Block* block) const {
  std::unique_ptr<Block> owned(block);
  if (block->small != nullptr) return;
  block->lastUse = std::chrono::steady_clock::now();
  auto& idle = immortal<Idle>();
  const std::lock_guard lock(idle.mutex);
  idle.blocks.push_front(std::move(owned));
}

void releaseIdleBuffers() {
  const auto limit = std::chrono::steady_clock::now() - std::chrono::seconds(2);
  Blocks released;
  auto& idle = immortal<Idle>();
  const std::lock_guard lock(idle.mutex);
  while (!idle.blocks.empty() && idle.blocks.back()->lastUse < limit)
    released.splice(released.end(), idle.blocks, std::prev(idle.blocks.end()));
}

}  // namespace toy
