#include "runtime/text/strings.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/abi.h"
#include "runtime/memory/allocator.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/visits.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/codepoint_offsets.h"
#include "runtime/text/new_string.h"
#include "runtime/text/unicode.h"

namespace toy {
namespace {

bool isCounted(abi::String* string) {
  return string != nullptr && std::atomic_ref(string->references).load(std::memory_order_relaxed) >= 0;
}

bool isOnOtherNode(const abi::String* string) { return nodeCount > 1 && isFar(addressOf(string)); }

[[gnu::noinline]] void askHolder(abi::String* string, bool retains) {
  if (!isCounted(string)) return;
  askNode(holderOf(addressOf(string)),
          [string, retains] { retains ? abi::toy_retain_string(string) : abi::toy_release_string(string); });
}

/// Returns the old count. A locked instruction costs more than all the rest of a copy.
int64_t addReferences(abi::String* string, int64_t change, std::memory_order order) {
  if (isOnlyThread()) return std::exchange(string->references, string->references + change);
  return std::atomic_ref(string->references).fetch_add(change, order);
}

}  // namespace

abi::String* abi::toy_new_string(const char* bytes, int64_t size) {
  if (size == 0) return nullptr;
  if (bytes == nullptr) return blankString(size, 0);
  const std::string_view text(bytes, size);
  String* const string = blankString(size, countCodepoints(text));
  copyText(text, bytesOf(string));
  return string;
}

bool canGrowInPlace(abi::String* string, size_t size) {
  if (string == nullptr || isOnOtherNode(string) ||
      std::atomic_ref(string->references).load(std::memory_order_acquire) != 1)
    return false;
  return growString(string, sizeof(abi::String) + size + 1);
}

void assignString(abi::String*& target, std::string_view bytes) {
  // A short string must not keep the memory of a long one, nor a long one the offsets of another.
  const bool areShort = !bytes.empty() && std::max(bytes.size(), view(target).size()) < kShortStringBytes;
  if (!areShort || !canGrowInPlace(target, bytes.size())) {
    abi::toy_release_string(std::exchange(target, newString(bytes)));
    return;
  }
  *copyText(bytes, bytesOf(target)) = '\0';
  target->size = std::ssize(bytes);
  target->codepoints = countCodepoints(bytes);
}

void abi::toy_retain_string(String* string) {
  if (!isCounted(string)) return;
  if (isOnOtherNode(string)) return askHolder(string, /*retains=*/true);
  addReferences(string, 1, std::memory_order_relaxed);
}

void abi::toy_release_string(String* string) {
  if (string == nullptr) return;
  if (isOnOtherNode(string)) return askHolder(string, /*retains=*/false);
  // Nothing else can count on the last reference, so that needs no atomic change.
  const int64_t count = std::atomic_ref(string->references).load(std::memory_order_acquire);
  const bool isLast = count == 1 || (count > 1 && addReferences(string, -1, std::memory_order_acq_rel) == 1);
  if (isLast && !spareStrings.keep(string)) deallocate(string);
}

}  // namespace toy
