#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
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

using Role = abi::WatchedDomain::Role;
/// A domain, and a number that orders its watches as they were added.
using WatchKey = std::pair<const void*, uint64_t>;

struct Home {
  /// Null while the array is on its way from one home to the next.
  void* array = nullptr;
  const void* ownDomain = nullptr;
  int32_t node = 0;
};

struct Follower {
  const void* key = nullptr;
  /// Null for a record's array, which the record resizes.
  abi::Resize resize = nullptr;
  std::vector<std::byte> shape;
  /// The first is of the array's own domain. That of a domain that has ended has a null key.
  std::vector<WatchKey> watches;
  Home home;
  /// For one that carries a record's domain along: how far that is from its own.
  std::optional<ptrdiff_t> carried;
  bool isNested = false;
  /// Its domain has changed since it was last resized.
  bool isStale = false;
};

struct Watch {
  Follower* follower;
  size_t level;
  abi::WatchedDomain how;
};

/// The first node keeps them for all.
class Followers {
 public:
  void add(const void* key, abi::Resize resize, std::vector<std::byte> shape,
           const std::vector<abi::WatchedDomain>& domains) {
    const std::lock_guard lock(mutex_);
    auto follower = std::make_unique<Follower>(key, resize, std::move(shape));
    const Follower* source = holderOf(domains[0]);
    for (const abi::WatchedDomain& each : domains) {
      const size_t level = follower->watches.size();
      WatchKey watch = {identityOf(each), ++count_};
      if (each.role == Role::Inherited && source != nullptr && source->resize == resize) {
        watch.first = source->watches[level].first;
        std::copy_n(source->shape.begin() + each.offset, each.bytes, follower->shape.begin() + each.offset);
      }
      if (watch.first != nullptr) watches_.emplace(watch, Watch{follower.get(), level, each});
      follower->watches.push_back(watch);
    }
    // It is a copy of one that has yet to be resized.
    if (source != nullptr && source->isStale && follower->watches[0].first != nullptr) {
      const abi::WatchedDomain& kept = watches_.at(source->watches[0]).how;
      if (kept.bytes != 0) noteChange(watches_.at(follower->watches[0]), source->shape.data() + kept.offset);
    }
    removeLocked(key);
    if (std::ranges::any_of(follower->watches, &WatchKey::first)) followers_[key] = std::move(follower);
  }

  void anchor(const void* key, Home home, const void* domain, bool carries) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Follower>& follower = followers_[key];
    if (follower != nullptr) return;
    follower = std::make_unique<Follower>(key);
    const void* identity = identityOf({.address = domain});
    if (carries) {
      follower->carried =
          static_cast<const std::byte*>(domain) - static_cast<const std::byte*>(home.ownDomain);
      // No domain has an odd address.
      identity = std::bit_cast<const void*>((2 * ++count_) + 1);
    }
    follower->watches = {{identity, 0}};
    enterHome(*follower, home);
  }

  void remove(const void* key) {
    const std::lock_guard lock(mutex_);
    removeLocked(key);
  }

  void move(const void* key, Home home, bool isNested) {
    std::unique_lock lock(mutex_);
    const auto found = followers_.find(key);
    if (found == followers_.end()) return;
    Follower& follower = *found->second;
    leaveHome(follower);
    enterHome(follower, home);
    follower.isNested |= isNested;
    catchUp(follower, lock);
  }

  void changeKey(const void* key, const void* ownDomain) {
    const std::lock_guard lock(mutex_);
    const auto found = byOwnDomain_.find(ownDomain);
    if (found == byOwnDomain_.end() || found->second->key == ownDomain) return;
    auto entry = followers_.extract(std::exchange(found->second->key, key));
    removeLocked(entry.key() = key);
    followers_.insert(std::move(entry));
  }

  void removeBetween(uintptr_t begin, uintptr_t end) {
    const std::lock_guard lock(mutex_);
    std::vector<const void*> keys;
    for (const auto& [key, follower] : followers_) {
      if (reinterpret_cast<uintptr_t>(follower->home.array) - begin < end - begin) keys.push_back(key);
    }
    for (const void* key : keys) removeLocked(key);
  }

  void forget(const void* domain) {
    const std::lock_guard lock(mutex_);
    for (auto watch = watches_.lower_bound({domain, 0});
         watch != watches_.end() && watch->first.first == domain; watch = watches_.erase(watch))
      watch->second.follower->watches[watch->second.level] = {};
  }

  void notify(const void* domain) {
    std::unique_lock lock(mutex_);
    if (const void* carried = identityOf({.address = domain}); carried != domain)
      notify(carried, domain, lock);
    notify(domain, domain, lock);
  }

 private:
  /// Resizing runs the program's code, which may add and remove watches. Those that it adds are up to date.
  void notify(const void* identity, const void* domain, std::unique_lock<std::mutex>& lock) {
    const WatchKey last = {identity, count_};
    const auto first = watches_.lower_bound({identity, 0});
    // An array may watch a domain at two levels, and its new elements need both.
    for (auto each = first; each != watches_.end() && each->first <= last; ++each)
      noteChange(each->second, domain);
    for (auto next = first; next != watches_.end() && next->first <= last;) {
      const WatchKey key = next->first;
      catchUp(*next->second.follower, lock);
      next = watches_.upper_bound(key);
    }
  }

  /// The array whose own copy this domain is, or null.
  const Follower* holderOf(const abi::WatchedDomain& domain) const {
    if (const auto own = byOwnDomain_.find(domain.address); own != byOwnDomain_.end()) return own->second;
    const auto found = followers_.find(domain.array);
    return found != followers_.end() ? found->second.get() : nullptr;
  }

  const void* identityOf(const abi::WatchedDomain& domain) const {
    if (const Follower* holder = holderOf(domain)) return holder->watches[0].first;
    return domain.array == nullptr ? domain.address : nullptr;
  }

  /// Where the domains are that it stands for.
  static std::array<const void*, 2> domainsOf(const Follower& follower) {
    const auto* own = static_cast<const std::byte*>(follower.home.ownDomain);
    return {own, own != nullptr ? own + follower.carried.value_or(0) : nullptr};
  }

  void enterHome(Follower& follower, Home home) {
    follower.home = home;
    if (home.array == nullptr) return;
    for (const void* domain : domainsOf(follower)) byOwnDomain_[domain] = &follower;
  }

  void leaveHome(const Follower& follower) {
    for (const void* domain : domainsOf(follower)) {
      // In a swap, another has come to live there already.
      const auto found = byOwnDomain_.find(domain);
      if (found != byOwnDomain_.end() && found->second == &follower) byOwnDomain_.erase(found);
    }
  }

  void removeLocked(const void* key) {
    const auto entry = followers_.extract(key);
    if (entry.empty()) return;
    leaveHome(*entry.mapped());
    for (const WatchKey& watch : entry.mapped()->watches) watches_.erase(watch);
  }

  static void noteChange(const Watch& watch, const void* domain) {
    std::memcpy(watch.follower->shape.data() + watch.how.offset, domain,
                static_cast<size_t>(watch.how.bytes));
    watch.follower->isStale |= watch.how.role == Role::Resizes;
  }

  static void catchUp(Follower& follower, std::unique_lock<std::mutex>& lock) {
    if (follower.home.array == nullptr || !std::exchange(follower.isStale, false)) return;
    std::vector<std::byte> shape = follower.shape;
    for (size_t level = 0; level < follower.watches.size(); ++level)
      std::memcpy(&shape[level * sizeof(void*)], static_cast<void*>(&follower.watches[level].first),
                  sizeof(void*));
    const auto resize = [call = follower.resize, array = follower.home.array,
                         isNested = follower.isNested](void* bytes) { call(array, bytes, isNested); };
    const int32_t node = follower.home.node;
    lock.unlock();
    if (node == thisNode) {
      resize(shape.data());
    } else {
      // The array stays on its node, which cannot reach this vector.
      void* copy = allocateArray(shape.size(), abi::kHostLocale, kNoSite);
      std::memcpy(copy, shape.data(), shape.size());
      runOn(node, [resize, copy] { resize(copy); });
      deallocate(copy);
    }
    lock.lock();
  }

  std::mutex mutex_;
  std::unordered_map<const void*, std::unique_ptr<Follower>> followers_;
  std::unordered_map<const void*, Follower*> byOwnDomain_;
  std::map<WatchKey, Watch> watches_;
  uint64_t count_ = 0;
};

}  // namespace

void abi::toy_watch_domains(const void* key, Resize resize, const void* shape, int64_t shapeBytes,
                            const WatchedDomain* domains, int64_t count) {
  const auto* bytes = static_cast<const std::byte*>(shape);
  runOn(0, [=] {
    immortal<Followers>().add(key, resize, {bytes, bytes + shapeBytes}, {domains, domains + count});
  });
}

void abi::toy_unwatch_domains(const void* key) {
  runOn(0, [=] { immortal<Followers>().remove(key); });
}

void abi::toy_array_moved(const void* key, void* array, const void* ownDomain, bool isNested) {
  runOn(0, [=, node = thisNode] { immortal<Followers>().move(key, {array, ownDomain, node}, isNested); });
}

void abi::toy_array_replaced(const void* key, const void* ownDomain) {
  runOn(0, [=] { immortal<Followers>().changeKey(key, ownDomain); });
}

void abi::toy_anchor_array(const void* key, void* array, const void* ownDomain, const void* domain,
                           bool carries) {
  runOn(0, [=, node = thisNode] {
    immortal<Followers>().anchor(key, {array, ownDomain, node}, domain, carries);
  });
}

void abi::toy_domain_changed(const void* domain) {
  runOn(0, [=] { immortal<Followers>().notify(domain); });
}

void abi::toy_domain_created(const void* domain) {
  runOn(0, [=] { immortal<Followers>().forget(domain); });
}

void forgetDomainWatches(uintptr_t begin, uintptr_t end) {
  runOn(0, [=] { immortal<Followers>().removeBetween(begin, end); });
}

}  // namespace toy
