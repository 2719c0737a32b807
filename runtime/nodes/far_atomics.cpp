// An atomic operation on far memory runs where that is held, on the very bytes that the tasks there use.

#include "runtime/nodes/far_atomics.h"

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <type_traits>
#include <vector>

#include "runtime/abi.h"
#include "runtime/device/events.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/homes.h"
#include "runtime/nodes/nodes_abi.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/traffic.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/profile/profile.h"

namespace toy {
namespace {

using abi::AtomicOperation;
using abi::NumberKind;

template <typename Number>
Number calculate(AtomicOperation operation, Number old, Number operand) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (operation == AtomicOperation::Add || std::isnan(old) || std::isnan(operand)) return old + operand;
  }
  return operation == AtomicOperation::Minimum ? std::min(old, operand) : std::max(old, operand);
}

struct Operation {
  Address address;
  AtomicOperation operation;
  NumberKind kind;
  int32_t bytes;
  uint64_t operand;
  uint64_t expected;

  template <typename Number, typename Word>
  Word calculateAs(Word old) const {
    return std::bit_cast<Word>(
        calculate(operation, std::bit_cast<Number>(old), std::bit_cast<Number>(static_cast<Word>(operand))));
  }

  template <typename Word>
  Word valueAfter(Word old) const {
    switch (operation) {
      case AtomicOperation::And:
        return old & operand;
      case AtomicOperation::Or:
        return old | operand;
      case AtomicOperation::Xor:
        return old ^ operand;
      case AtomicOperation::Exchange:
        return operand;
      case AtomicOperation::CompareExchange:
        return old == static_cast<Word>(expected) ? operand : old;
      default:
        break;
    }
    if constexpr (sizeof(Word) >= sizeof(float)) {
      if (kind == NumberKind::Real)
        return calculateAs<std::conditional_t<sizeof(Word) == sizeof(float), float, double>>(old);
    }
    if (operation == AtomicOperation::Add) return old + operand;
    return kind == NumberKind::Signed ? calculateAs<std::make_signed_t<Word>>(old) : calculateAs<Word>(old);
  }

  template <typename Word>
  uint64_t apply() const {
    const std::atomic_ref word(*reinterpret_cast<Word*>(pointerTo(homeOf(address).place)));
    Word old = word.load();
    while (operation != AtomicOperation::Load && !word.compare_exchange_weak(old, valueAfter(old))) continue;
    return old;
  }

  /// Calls `visit` with a 0 of the operation's width.
  template <typename Visit>
  uint64_t withWord(Visit visit) const {
    if (bytes == 1) return visit(uint8_t{});
    if (bytes == 2) return visit(uint16_t{});
    return bytes == 4 ? visit(uint32_t{}) : visit(uint64_t{});
  }

  uint64_t operator()() const {
    return withWord([&]<typename Word>(Word) { return apply<Word>(); });
  }

  /// Makes this also do what `later` does, if one operation can. Reals would round differently.
  bool absorb(const Operation& later) {
    if (later.address != address || later.operation != operation || later.kind != kind ||
        later.bytes != bytes || kind == NumberKind::Real)
      return false;
    operand = withWord(
        [&]<typename Word>(Word) -> uint64_t { return later.valueAfter(static_cast<Word>(operand)); });
    return true;
  }
};

void serveBatch(Message& question) {
  Message answer = answerTo(question);
  for (const Operation& operation : question.takeArray<Operation>()) operation();
  send(question.sender, std::move(answer));
}

class Batches {
 public:
  void add(int32_t node, const Operation& operation) {
    constexpr size_t kMostOperations = 4096;
    const std::lock_guard lock(mutex_);
    auto& [batch, latest] = batches_[node];
    size_t& known = latest[operation.address / operation.bytes % latest.size()];
    if (known < batch.size() && batch[known].absorb(operation)) return;
    known = batch.size();
    batch.push_back(operation);
    if (batch.size() == kMostOperations) deliver(node, std::exchange(batch, {}));
  }

  void finish() {
    const std::lock_guard lock(mutex_);
    for (const auto& [node, batch] : std::exchange(batches_, {})) deliver(node, batch.operations);
  }

 private:
  struct Batch {
    std::vector<Operation> operations;
    /// By address, modulo its size: where the last one is, unless that has been delivered.
    std::array<size_t, 2048> latest{};
  };

  static void deliver(int32_t node, std::span<const Operation> batch) {
    const double start = isProfiling() ? secondsNow() : 0;
    publishWrites();
    Question question(serveBatch);
    question.message.putArray(batch);
    question.ask(node);
    question.awaitAnswer();
    if (isProfiling()) profileFarAtomic(node, start);
  }

  /// Held while a node answers, so that no part ends before what it has added is done.
  std::mutex mutex_;
  std::map<int32_t, Batch> batches_;
};

}  // namespace

void finishDeferredAtomics() {
  immortal<Batches>().finish();
  refreshCopies();
}

void abi::toy_defer_far_atomic(void* address, AtomicOperation operation, NumberKind kind, int32_t bytes,
                               uint64_t operand) {
  const int32_t node = nodeOfLocale(homeOf(addressOf(address)).locale);
  if (node == thisNode) {
    toy_far_atomic(address, operation, kind, bytes, operand, 0, /*isRelaxed=*/true);
    return;
  }
  noteOperation(Traffic::Atomic, node, bytes);
  immortal<Batches>().add(node, {addressOf(address), operation, kind, bytes, operand, 0});
}

bool abi::toy_is_far(const void* address) { return isFar(addressOf(address)); }

uint64_t abi::toy_far_atomic(void* address, AtomicOperation operation, NumberKind kind, int32_t bytes,
                             uint64_t operand, uint64_t expected, bool isRelaxed) {
  const Operation work{addressOf(address), operation, kind, bytes, operand, expected};
  const int32_t node = nodeOfLocale(homeOf(work.address).locale);
  // The variable's first value may have been stored in a copy, and a plain read may follow.
  refreshCopies({work.address, work.address + bytes});
  if (node != thisNode) noteOperation(Traffic::Atomic, node, bytes);
  const double start = isProfiling() ? secondsNow() : 0;
  const uint64_t old = isRelaxed ? askNode(node, work) : runOn(node, work);
  if (node != thisNode && isProfiling()) profileFarAtomic(node, start);
  return old;
}

void abi::toy_far_fence() { refreshCopies(); }

}  // namespace toy
