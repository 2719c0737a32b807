#include <cstdint>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "runtime/abi.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

using Resize = void (*)(void* array, const void* domain);

class Watches {
 public:
  void add(const void* domain, void* array, Resize resize) {
    remove(array);
    const std::lock_guard lock(mutex_);
    byArray_[array] = byDomain_.emplace(keyOf(domain, ++count_), Watch{array, resize}).first;
  }

  void remove(void* array) {
    const std::lock_guard lock(mutex_);
    if (const auto node = byArray_.extract(array)) byDomain_.erase(node.mapped());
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
      lock.unlock();
      watch.resize(watch.array, domain);
      lock.lock();
    }
  }

 private:
  struct Watch {
    void* array;
    Resize resize;
  };
  /// Orders a domain's watches as they were added.
  using Key = std::pair<uintptr_t, uint64_t>;

  static Key keyOf(const void* domain, uint64_t number) {
    return {reinterpret_cast<uintptr_t>(domain), number};
  }

  std::mutex mutex_;
  std::map<Key, Watch> byDomain_;
  std::unordered_map<void*, std::map<Key, Watch>::iterator> byArray_;
  uint64_t count_ = 0;
};

}  // namespace

void abi::toy_watch_domain(const void* domain, void* array, Resize resize) {
  immortal<Watches>().add(domain, array, resize);
}

void abi::toy_unwatch_domain(void* array) { immortal<Watches>().remove(array); }

void abi::toy_domain_changed(const void* domain) { immortal<Watches>().notify(domain); }

}  // namespace toy
