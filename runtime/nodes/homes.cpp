#include "runtime/nodes/homes.h"

#include <algorithm>
#include <cstring>

#include "runtime/distributed/distributed_array.h"
#include "runtime/memory/changed_bytes.h"
#include "runtime/memory/heap.h"
#include "runtime/nodes/address_space.h"
#include "runtime/nodes/shared_stack.h"
#include "runtime/nodes/traffic.h"

namespace toy {
namespace {

/// Leaves out what is in a window but in no element.
template <typename Visit>
void forEachExtent(Span span, Visit visit) {
  if (!isInWindow(span.begin)) return visit(Extent{span, localeOn(holderOf(span.begin), 0), span.begin});
  const std::shared_ptr<const DistributedArray> array = arrayAround(span.begin);
  if (array == nullptr) return;
  for (span = span.within(array->elements()); !span.isEmpty();) {
    Extent extent = array->extentAt(span.begin);
    extent.span = extent.span.within(span);
    visit(extent);
    span.begin = extent.span.end;
  }
}

/// What can be read of this node's own memory, from the first of `pages` on.
Span existingPart(Span pages) {
  if (isGlobalVariable(pages.begin) || !sharedStackAround(pages.begin).isEmpty())
    return {pages.begin, pages.begin + kPageBytes};
  const Region* region = heap().find(pages.begin);
  if (region == nullptr) return {};
  const Address end = std::max(roundUp(region->used().end, kPageBytes), pages.begin + kPageBytes);
  return {pages.begin, std::min(pages.end, end)};
}

/// Answers with the pages, and then the bytes of them that this node holds.
void serveFetch(Message& question) {
  Message answer = answerTo(question);
  Span pages = question.take<Span>();
  if (!isInWindow(pages.begin)) pages = existingPart(pages);
  const auto forEachOwn = [&](auto visit) {
    forEachExtent(pages, [&](const Extent& extent) {
      if (nodeOfLocale(extent.locale) == thisNode) visit(pointerTo(extent.place), extent.span.size());
    });
  };
  size_t total = 0;
  forEachOwn([&](const std::byte*, size_t bytes) { total += bytes; });
  answer.put(pages);
  std::byte* next = answer.extend(total);
  forEachOwn([&](const std::byte* source, size_t bytes) { next = std::copy_n(source, bytes, next); });
  send(question.sender, std::move(answer));
}

void serveChanges(Message& question) {
  Message answer = answerTo(question);
  while (!question.isUsedUp()) {
    const Span span = question.take<Span>();
    const std::byte* before = question.skip(span.size());
    const std::byte* after = question.skip(span.size());
    storeChangedBytes(pointerTo(homeOf(span.begin).place), before, after, span.size());
  }
  send(question.sender, std::move(answer));
}

}  // namespace

Extent homeOf(Address address) {
  Extent home{{}, localeOn(thisNode, 0), address};
  forEachExtent({address, address + 1}, [&](const Extent& extent) { home = extent; });
  return home;
}

Fetch::Fetch(Span pages) : pages_(pages) {
  if (isInWindow(pages.begin)) {
    const std::shared_ptr<const DistributedArray> array = arrayAround(pages.begin);
    pages_ = array != nullptr ? pages.within(array->elements().expanded(kPageBytes)) : Span{};
    if (pages_.isEmpty()) return;
  }
  std::map<int32_t, size_t> shares;
  forEachExtent(pages_,
                [&](const Extent& extent) { shares[nodeOfLocale(extent.locale)] += extent.span.size(); });
  shares.erase(thisNode);
  std::map<int32_t, Question> questions;
  for (const auto& [node, bytes] : shares) {
    Question& question = questions.try_emplace(node, serveFetch).first->second;
    question.message.put(pages_);
    question.ask(node);
    noteOperation(Traffic::Get, node, bytes);
  }
  for (const auto& [node, question] : questions)
    pages_ = (answers_[node] = question.awaitAnswer()).take<Span>();
}

void Fetch::copyTo(std::byte* target) {
  std::map<int32_t, const std::byte*> next;
  for (auto& [node, answer] : answers_) next[node] = answer.skip(0);
  forEachExtent(pages_, [&](const Extent& extent) {
    const int32_t node = nodeOfLocale(extent.locale);
    const size_t bytes = extent.span.size();
    const std::byte* source = node == thisNode ? pointerTo(extent.place) : (next[node] += bytes) - bytes;
    std::memcpy(target + (extent.span.begin - pages_.begin), source, bytes);
  });
}

void Changes::add(Span span, const std::byte* before) {
  forEachExtent(span, [&](const Extent& extent) {
    const std::byte* old = before + (extent.span.begin - span.begin);
    const std::byte* now = pointerTo(extent.span.begin);
    const int32_t node = nodeOfLocale(extent.locale);
    if (node == thisNode) return storeChangedBytes(pointerTo(extent.place), old, now, extent.span.size());
    size_t end = extent.span.size();
    if (std::memcmp(old, now, end) == 0) return;
    const size_t first = std::mismatch(old, old + end, now).first - old;
    while (old[end - 1] == now[end - 1]) --end;
    Message& message = questions_.try_emplace(node, serveChanges).first->second.message;
    message.put(Span{extent.span.begin + first, extent.span.begin + end});
    for (const std::byte* bytes : {old, now})
      std::copy(bytes + first, bytes + end, message.extend(end - first));
  });
}

void Changes::store() {
  for (auto& [node, question] : questions_) {
    noteOperation(Traffic::Put, node, question.message.contents().size());
    question.ask(node);
  }
  for (const auto& [node, question] : questions_) question.awaitAnswer();
  questions_.clear();
}

}  // namespace toy
