#pragma once

#include <type_traits>
#include <vector>

#include "runtime/nodes/node.h"
#include "runtime/nodes/post.h"

/// Work that a task has done on another node. Each side then sees all that the other has written.
///
/// A task is served by the same thread at each of its visits to a node, and by its own when the work comes
/// back to where it waits. So what a thread keeps, such as the locks that it holds, follows the task.
namespace toy {

using Errand = void(Message& request, Message& reply);

/// Visits that run at the same time.
class Visits {
 public:
  /// Publishes this node's writes.
  Visits();

  /// The caller adds the errand's arguments, and passes it to `begin`.
  Message requestFor(Errand* errand) const;
  void begin(int32_t node, Message request);
  /// The replies, in the order of the visits.
  std::vector<Message> finish();

 private:
  uint64_t subject_;
  uint64_t count_ = 0;
};

/// Lasts while a task does one of several things that its `Visits` run at once: those that it visits
/// meanwhile must not take it for the others.
class SeparateVisitor {
 public:
  SeparateVisitor();
  ~SeparateVisitor();
  SeparateVisitor(const SeparateVisitor&) = delete;
  SeparateVisitor& operator=(const SeparateVisitor&) = delete;

 private:
  MailKey outer_;
};

template <typename Work>
void runCopy(Message& request, Message& reply) {
  const Work& work = request.take<Work>();
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
  } else {
    reply.put(work());
  }
}

/// Runs a copy of the bytes of `work`, which therefore captures by value, and only what any node can use.
template <typename Work>
auto runOn(int32_t node, Work work) {
  if (node == thisNode) return work();
  Visits visits;
  Message request = visits.requestFor(runCopy<Work>);
  request.put(work);
  visits.begin(node, std::move(request));
  std::vector<Message> replies = visits.finish();
  if constexpr (!std::is_void_v<decltype(work())>) return replies[0].take<decltype(work())>();
}

template <typename Work>
void runOnEveryNode(Work work) {
  Visits visits;
  for (int32_t node = 0; node < nodeCount; ++node) {
    if (node == thisNode) continue;
    Message request = visits.requestFor(runCopy<Work>);
    request.put(work);
    visits.begin(node, std::move(request));
  }
  work();
  visits.finish();
}

template <typename Work>
void answerWithCopy(Message& question) {
  Message answer = answerTo(question);
  runCopy<Work>(question, answer);
  send(question.sender, std::move(answer));
}

/// As `runOn`, for brief work that uses no far memory, and tells neither side anything of the other's.
template <typename Work>
auto askNode(int32_t node, Work work) {
  if (node == thisNode) return work();
  Question question(answerWithCopy<Work>);
  question.message.put(work);
  question.ask(node);
  Message answer = question.awaitAnswer();
  if constexpr (!std::is_void_v<decltype(work())>) return answer.take<decltype(work())>();
}

}  // namespace toy
