#include "runtime/memory/loans.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <vector>

#include "runtime/device/gpu.h"
#include "runtime/memory/changed_bytes.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/transfer.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

struct Loan {
  Stream* stream;
  Ticket ticket;
  Span original;
  const std::byte* copy;
  Cause cause;
  std::vector<std::byte> before;
};

/// Those that may be written.
std::list<Loan>& openLoans() { return immortal<std::list<Loan>>(); }

/// Not by `memcpy`, which AddressSanitizer watches: a stack or a segment holds its red zones too.
std::vector<std::byte> contentsOf(Span span) {
  std::vector<std::byte> bytes(span.size());
  std::byte* target = bytes.data();
  size_t count = bytes.size();
  asm volatile("rep movsb" : "+D"(target), "+S"(span.begin), "+c"(count) : : "memory");
  return bytes;
}

template <typename Condition>
void settleIf(Condition condition) {
  openLoans().remove_if([&](const Loan& loan) {
    if (loan.ticket == loan.stream->nextTicket() || !condition(loan)) return false;
    Stream& own = loan.stream->gpu().stream();
    if (&own != loan.stream) own.follow(*loan.stream, loan.ticket);
    std::vector<std::byte> after(loan.before.size());
    {
      const CopyEvent event = beginDownload(own, after.size(), loan.cause);
      own.queue().download(after.data(), loan.copy, after.size());
    }
    storeChangedBytes(pointerTo(loan.original.begin), loan.before.data(), after.data(), after.size());
    return true;
  });
}

}  // namespace

void lend(Stream& stream, Span original, std::byte* copy, bool writes, const Cause& cause) {
  Loan loan{&stream, stream.nextTicket(), original, copy, cause, contentsOf(original)};
  // Where one operation borrows the same bytes twice, it sees the later copy.
  for (Loan& earlier : openLoans()) {
    const Span common = original.within(earlier.original);
    if (earlier.stream != &stream || earlier.ticket != loan.ticket || common.isEmpty()) continue;
    std::memcpy(&earlier.before[common.begin - earlier.original.begin],
                &loan.before[common.begin - original.begin], common.size());
  }
  const CopyEvent event(stream.gpu().locale(), Direction::ToDevice, original.size(), cause);
  stream.queue().upload(copy, loan.before.data(), original.size());
  if (writes) openLoans().push_back(std::move(loan));
}

bool hasLoans(const Stream& stream) {
  return std::ranges::any_of(openLoans(), [&](const Loan& loan) { return loan.stream == &stream; });
}

void settleLoans(const Stream& stream, Ticket ticket) {
  settleIf([&](const Loan& loan) { return loan.stream == &stream && loan.ticket <= ticket; });
}

void settleLoans(Span span) {
  settleIf([&](const Loan& loan) { return !loan.original.within(span).isEmpty(); });
}

bool abi::toy_begin_plain_atomic(const void* pointer) {
  const Address address = addressOf(pointer);
  if (heap().span().contains(address) || isOnlyThread()) return false;
  heap().mutex().lock();
  settleLoans({address, address + 1});
  return true;
}

void abi::toy_end_plain_atomic() { heap().mutex().unlock(); }

}  // namespace toy
