#include "runtime/distributed/distributed_array.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "runtime/memory/allocator.h"
#include "runtime/memory/backing.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/services.h"

namespace toy {
namespace {

struct Directory {
  std::mutex mutex;
  /// By the start of their windows.
  std::map<Address, std::shared_ptr<const DistributedArray>> arrays;
  /// On the first node: the end of each window that is taken, by its start.
  std::map<Address, Address> taken;
};

/// 0 if there is no room.
Address takeWindow(size_t bytes) {
  Address start = roundUp(windows().begin, kPageBytes);
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  for (const auto& [begin, end] : directory.taken) {
    if (begin - start >= bytes) break;
    start = end;
  }
  if (windows().end - start < bytes) return 0;
  directory.taken[start] = start + bytes;
  return start;
}

void giveBackWindow(Address start) {
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  directory.taken.erase(start);
}

void install(const DistributedArray::Shape& shape) {
  auto array = std::make_shared<const DistributedArray>(shape);
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  directory.arrays[shape.name.window] = std::move(array);
}

void uninstall(Address window) {
  const std::shared_ptr<const DistributedArray> array = arrayAround(window);
  refreshCopies(array->elements());
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  directory.arrays.erase(window);
}

void deallocateHere(Message& order) { deallocate(pointerTo(order.take<Address>())); }

}  // namespace

DistributedArray::DistributedArray(const Shape& shape)
    : shape_(shape), partition_(distributionNumbered(shape.distribution), shape.indices.data()) {
  Box all{distribution().rank()};
  for (int64_t d = 0; d < all.rank; ++d) all.lines[d] = {0, 1, shape.indices[d].count};
  window_ = Tile::dense(all, pointerTo(shape.name.window));
  pieces_.resize(isReplicated() ? 1 : partition_.targetCount());
  runStarts_.resize(pieces_.size());
  for (int64_t target = 0; target < std::ssize(pieces_); ++target) {
    const int32_t locale = isReplicated() ? distribution().replicaLocale() : distribution().locales[target];
    if (nodeOfLocale(locale) != thisNode) continue;
    size_t bytes = shape.elementBytes;
    for (int64_t d = 0; d < all.rank; ++d) {
      std::vector<int64_t>& starts = runStarts_[target][d] = {0};
      for (const Progression run : partition_.runsOf(target, d)) starts.push_back(starts.back() + run.count);
      bytes *= starts.back();
    }
    if (bytes == 0) continue;
    pieces_[target] = static_cast<std::byte*>(allocateArray(bytes, deviceOfLocale(locale), shape.site));
    // No loop gives the fluff, or the copies of other nodes, a first value unless it is the default.
    if (hasFluff() || isReplicated()) std::memset(pieces_[target], 0, bytes);
  }
}

DistributedArray::~DistributedArray() {
  for (const std::byte* piece : pieces_) deallocate(piece);
}

Span DistributedArray::elements() const {
  return {shape_.name.window, shape_.name.window + (window_.box.size() * shape_.elementBytes)};
}

PerDimension<int64_t> DistributedArray::positionOf(Address address) const {
  PerDimension<int64_t> position{};
  auto order = static_cast<int64_t>(address - shape_.name.window) / shape_.elementBytes;
  for (int64_t d = 0; d < window_.box.rank; order %= window_.steps[d++])
    position[d] = order / window_.steps[d];
  return position;
}

std::pair<Tile, int32_t> DistributedArray::tileAround(const PerDimension<int64_t>& position) const {
  if (isReplicated()) return {pieceOf(0), distribution().replicaLocale()};
  const int64_t target = partition_.targetAt(position);
  Tile tile{{window_.box.rank}, pieces_[target]};
  for (int64_t d = tile.box.rank, step = 1; d-- > 0;) {
    const std::vector<Progression>& runs = partition_.runsOf(target, d);
    const auto run = std::ranges::upper_bound(runs, position[d], {}, &Progression::first) - 1;
    tile.box.lines[d] = *run;
    if (tile.data == nullptr) continue;
    tile.steps[d] = step;
    tile.data += runStarts_[target][d][run - runs.begin()] * step * shape_.elementBytes;
    step *= runStarts_[target][d].back();
  }
  return {tile, distribution().locales[target]};
}

Extent DistributedArray::extentAt(Address address) const {
  const PerDimension<int64_t> position = positionOf(address);
  const auto [tile, locale] = tileAround(position);
  int64_t offset = 0;
  for (int64_t d = 0; d < tile.box.rank; ++d)
    offset += (position[d] - tile.box.lines[d].first) / tile.box.lines[d].step * tile.steps[d];
  // Rows that the piece has whole follow one another there too.
  int64_t count = 1;
  for (int64_t d = tile.box.rank; d-- > 0 && tile.box.lines[d].step == 1;) {
    count += (lastOf(tile.box.lines[d]) - position[d]) * window_.steps[d];
    if (tile.box.lines[d].count != window_.box.lines[d].count) break;
  }
  const size_t inside = (address - shape_.name.window) % shape_.elementBytes;
  return {{address, address - inside + (count * shape_.elementBytes)},
          locale,
          addressOf(tile.data) + (offset * shape_.elementBytes) + inside};
}

bool DistributedArray::hasLayoutOf(const DistributedArray& other) const {
  return shape_.distribution == other.shape_.distribution &&
         shape_.elementBytes == other.shape_.elementBytes &&
         std::memcmp(&shape_.indices, &other.shape_.indices, sizeof shape_.indices) == 0;
}

std::shared_ptr<const DistributedArray> arrayAround(Address address) {
  if (!isInWindow(address)) return nullptr;
  auto& directory = immortal<Directory>();
  const std::lock_guard lock(directory.mutex);
  const auto next = directory.arrays.upper_bound(address);
  if (next == directory.arrays.begin() || !std::prev(next)->second->elements().contains(address))
    return nullptr;
  return std::prev(next)->second;
}

void deallocateFar(Address address) {
  if (const std::shared_ptr<const DistributedArray> array = arrayAround(address)) {
    const Address window = array->elements().begin;
    runOnEveryNode([window] { uninstall(window); });
    return askNode(0, [window] { giveBackWindow(window); });
  }
  if (isInWindow(address)) return;
  // Its holder may use the memory again at once.
  abi::toy_wait();
  publishWrites();
  Message order = messageFor(deallocateHere);
  order.put(address);
  send(holderOf(address), std::move(order));
}

void* abi::toy_allocate_distributed(int64_t distribution, const Progression* indices, int64_t rank,
                                    int64_t elementBytes, int32_t site) {
  DistributedArray::Shape shape{distribution, {}, elementBytes, site, {0, newSubject()}};
  int64_t bytes = elementBytes;
  int64_t fluffBefore = 0;
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t fluff = distributionNumbered(distribution).dimensions[d].fluff;
    shape.indices[d] = membersAt(indices[d], {-fluff, 1, indices[d].count + (2 * fluff)});
    fluffBefore = (fluffBefore * shape.indices[d].count) + fluff;
    if (__builtin_mul_overflow(bytes, shape.indices[d].count, &bytes)) bytes = INT64_MAX / 2;
  }
  if (bytes == 0) return toy_allocate_array(0, elementBytes, site);
  // A page that is no array's keeps a pointer just past one from being taken for the next.
  const size_t windowBytes = roundUp(bytes, kPageBytes) + kPageBytes;
  shape.name.window = askNode(0, [windowBytes] { return takeWindow(windowBytes); });
  if (shape.name.window == 0)
    fail(site, describeShortage(kHostLocale, describeArray(site), std::to_string(bytes)));
  runOnEveryNode([shape] { install(shape); });
  return pointerTo(shape.name.window + (fluffBefore * elementBytes));
}

/// Where a node holds the element of a replicated array that `address` stands for.
// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" void* toy_replica(void* data, int32_t locale) {
  const Address address = addressOf(data);
  // One node must not reach the same bytes at two addresses.
  if (nodeOfLocale(locale) == thisNode) return data;
  return pointerTo(askNode(nodeOfLocale(locale), [address] { return homeOf(address).place; }));
}

}  // namespace toy
