#include "runtime/distributed/swaps.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/nodes/node.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/process/program.h"

namespace toy {
namespace {

/// Says where swaps have led, rather than listing them, so it may be heard twice or late.
struct Holding {
  ArrayName array;
  /// The array that its pieces were made for.
  ArrayName pieces;
  /// Grows with each swap of the array.
  uint64_t version;
};

std::shared_ptr<const DistributedArray> arrayNamed(ArrayName name) {
  std::shared_ptr<const DistributedArray> array = arrayAround(name.window);
  return array != nullptr && array->name() == name ? array : nullptr;
}

class Holdings {
 public:
  void swap(ArrayName first, ArrayName second) {
    const std::lock_guard lock(mutex_);
    const Holding one = entryOf(first).holding;
    const Holding other = entryOf(second).holding;
    const uint64_t version = std::max(one.version, other.version) + 1;
    establish({first, other.pieces, version});
    establish({second, one.pieces, version});
  }

  void tell(int32_t receiver, Message& message) {
    const std::lock_guard lock(mutex_);
    told_.resize(nodeCount);
    size_t count = 0;
    for (auto next = entries_.begin(); told_[receiver] < clock_ && next != entries_.end(); ++next) {
      if (next->second.time <= told_[receiver]) continue;
      message.put(next->second.holding);
      ++count;
    }
    told_[receiver] = clock_;
    message.put(count);
  }

  void hear(const Holding& holding) {
    const std::lock_guard lock(mutex_);
    if (arrayNamed(holding.array) != nullptr && entryOf(holding.array).holding.version < holding.version)
      establish(holding);
  }

 private:
  struct Entry {
    Holding holding;
    /// When this node learnt of it.
    uint64_t time = 0;
  };

  Entry& entryOf(ArrayName array) {
    if (!entries_.contains(array))
      std::erase_if(entries_, [](const auto& entry) { return arrayNamed(entry.first) == nullptr; });
    return entries_.try_emplace(array, Entry{{array, array, 0}}).first->second;
  }

  /// The array that gives up the pieces has news of its own in the same message.
  void establish(const Holding& holding) {
    const auto holds = [&](const auto& entry) { return entry.second.holding.pieces == holding.pieces; };
    const auto holder = std::ranges::find_if(entries_, holds);
    const ArrayName giver = holder != entries_.end() ? holder->first : holding.pieces;
    const std::shared_ptr<const DistributedArray> from = arrayNamed(giver);
    const std::shared_ptr<const DistributedArray> to = arrayNamed(holding.array);
    if (from == nullptr || to == nullptr) return;
    if (from != to) to->exchangePieces(*from);
    const ArrayName traded = entryOf(holding.array).holding.pieces;
    entryOf(giver).holding.pieces = traded;
    entryOf(holding.array) = {holding, ++clock_};
  }

  std::mutex mutex_;
  /// For the arrays that have been swapped.
  std::map<ArrayName, Entry> entries_;
  uint64_t clock_ = 0;
  /// By node: the time of the last message to it.
  std::vector<uint64_t> told_;
};

}  // namespace

void swapPieces(const DistributedArray& first, const DistributedArray& second) {
  // The other nodes drop their copies when they learn of this one's work.
  refreshCopies(first.elements());
  refreshCopies(second.elements());
  immortal<Holdings>().swap(first.name(), second.name());
}

void appendSwaps(int32_t receiver, Message& message) { immortal<Holdings>().tell(receiver, message); }

void makeAppendedSwaps(Message& message) {
  for (size_t count = message.takeLast<size_t>(); count > 0; --count)
    immortal<Holdings>().hear(message.takeLast<Holding>());
}

}  // namespace toy
