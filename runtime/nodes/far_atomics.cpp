// An atomic operation on far memory runs where that is held, on the very bytes that the tasks there use.

#include <atomic>
#include <bit>
#include <cmath>
#include <type_traits>

#include "runtime/abi.h"
#include "runtime/device/events.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/homes.h"
#include "runtime/nodes/nodes_abi.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/traffic.h"
#include "runtime/nodes/visits.h"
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

  uint64_t operator()() const {
    if (bytes == 1) return apply<uint8_t>();
    if (bytes == 2) return apply<uint16_t>();
    return bytes == 4 ? apply<uint32_t>() : apply<uint64_t>();
  }
};

}  // namespace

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
