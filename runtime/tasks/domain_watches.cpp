#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/abi.h"
#include "runtime/memory/allocator.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/services.h"

namespace toy {
namespace {

using Resize = void (*)(void* array, const void* domain, void* shape);

struct Watch {
  void* array;
  Resize resize;
  /// Where the array was declared, and is to stay.
  int32_t node;

  /// The shape is in memory that only this node can reach.
  void notify(const void* domain, std::vector<std::byte>& shape) const {
    if (node == thisNode) return resize(array, domain, shape.data());
    void* copy = allocateArray(shape.size(), abi::kHostLocale, kNoSite);
    std::memcpy(copy, shape.data(), shape.size());
    runOn(node, [*this, domain, copy] { resize(array, domain, copy); });
    std::memcpy(shape.data(), copy, shape.size());
    deallocate(copy);
  }
};

/// The first node keeps them for all.
class Watches {
 public:
  void add(const void* domain, Watch watch, const void* own, std::vector<std::byte> shape) {
    const std::lock_guard lock(mutex_);
    domain = identityLocked(domain);
    if (domain == nullptr) return;
    Array& entry = arrays_[watch.array];
    if (entry.watches.empty()) entry.shape = std::move(shape);
    if (own != nullptr) identities_[entry.own = own] = domain;
    entry.watches.push_back(keyOf(domain, ++count_));
    byDomain_.emplace(entry.watches.back(), watch);
  }

  void remove(void* array) {
    const std::lock_guard lock(mutex_);
    const auto node = arrays_.extract(array);
    if (node.empty()) return;
    for (const Key& key : node.mapped().watches) byDomain_.erase(key);
    identities_.erase(node.mapped().own);
  }

  std::vector<void*> arraysBetween(uintptr_t begin, uintptr_t end) {
    const std::lock_guard lock(mutex_);
    std::vector<void*> found;
    for (const auto& [array, entry] : arrays_) {
      if (reinterpret_cast<uintptr_t>(array) - begin < end - begin) found.push_back(array);
    }
    return found;
  }

  void forget(const void* domain) {
    const std::lock_guard lock(mutex_);
    const auto first = byDomain_.lower_bound(keyOf(domain, 0));
    const auto last = byDomain_.upper_bound(keyOf(domain, count_));
    for (auto watch = first; watch != last; ++watch) {
      const void* own = arrays_.at(watch->second.array).own;
      if (identityLocked(own) == domain) identities_.erase(own);
    }
    byDomain_.erase(first, last);
  }

  const void* identity(const void* domain) {
    const std::lock_guard lock(mutex_);
    return identityLocked(domain);
  }

  /// Resizing runs the program's code, which may add and remove watches. Those that it adds are up to date.
  void notify(const void* domain) {
    std::unique_lock lock(mutex_);
    const Key last = keyOf(domain, count_);
    for (Key key = keyOf(domain, 0);;) {
      const auto next = byDomain_.upper_bound(key);
      if (next == byDomain_.end() || next->first > last) return;
      key = next->first;
      const Watch watch = next->second;
      std::vector<std::byte>& shape = arrays_.at(watch.array).shape;
      lock.unlock();
      watch.notify(domain, shape);
      lock.lock();
    }
  }

 private:
  /// Orders a domain's watches as they were added.
  using Key = std::pair<uintptr_t, uint64_t>;
  struct Array {
    const void* own = nullptr;
    std::vector<std::byte> shape;
    std::vector<Key> watches;
  };

  static Key keyOf(const void* domain, uint64_t number) {
    return {reinterpret_cast<uintptr_t>(domain), number};
  }

  const void* identityLocked(const void* domain) const {
    const auto found = identities_.find(domain);
    return found != identities_.end() ? found->second : domain;
  }

  std::mutex mutex_;
  std::map<Key, Watch> byDomain_;
  std::unordered_map<void*, Array> arrays_;
  /// By the address of an array's own copy of its domain.
  std::unordered_map<const void*, const void*> identities_;
  uint64_t count_ = 0;
};

thread_local std::map<int64_t, const void*> returnedDomains;

}  // namespace

void abi::toy_watch_domain(const void* domain, void* array, const void* own, Resize resize, const void* shape,
                           int64_t shapeBytes) {
  const auto* bytes = static_cast<const std::byte*>(shape);
  runOn(0, [=, node = thisNode] {
    immortal<Watches>().add(domain, {array, resize, node}, own, {bytes, bytes + shapeBytes});
  });
}

void forgetDomainWatches(uintptr_t begin, uintptr_t end) {
  for (void* array : immortal<Watches>().arraysBetween(begin, end)) abi::toy_unwatch_domain(array);
}

void abi::toy_unwatch_domain(void* array) {
  runOn(0, [=] { immortal<Watches>().remove(array); });
}

void abi::toy_domain_changed(const void* domain) {
  runOn(0, [=] { immortal<Watches>().notify(domain); });
}

void abi::toy_domain_created(const void* domain) {
  runOn(0, [=] { immortal<Watches>().forget(domain); });
}

const void* abi::toy_domain_identity(const void* domain) {
  return runOn(0, [=] { return immortal<Watches>().identity(domain); });
}

void abi::toy_return_domain(int64_t part, const void* identity) { returnedDomains[part] = identity; }

const void* abi::toy_returned_domain(int64_t part) { return std::exchange(returnedDomains[part], nullptr); }

}  // namespace toy
