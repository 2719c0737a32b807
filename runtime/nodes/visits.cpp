#include "runtime/nodes/visits.h"

#include <cstdio>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/shared_stack.h"
#include "runtime/process/signals.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

/// Who this thread works for. Its requests come as mail with this key.
thread_local constinit MailKey visitor;
/// The names that it has for work of its own, and how many of them are in use.
thread_local constinit uint64_t ownSubject = 0;
thread_local constinit uint64_t ownNames = 0;

MailKey nextOwnName() {
  if (ownSubject == 0) ownSubject = newSubject();
  return {ownSubject, ownNames++};
}

MailKey currentVisitor() {
  if (visitor.subject == 0) visitor = nextOwnName();
  return visitor;
}

void serve(Message& request) {
  auto* errand = request.takeFunction<Errand>();
  Message reply = answerTo(request);
  const TaskContext own = std::exchange(currentTask, {});
  refreshCopies();
  errand(request, reply);
  abi::toy_wait();
  publishWrites();
  // What C code has printed here.
  if (thisNode != 0) std::fflush(stdout);
  currentTask = own;
  send(request.sender, std::move(reply));
}

[[noreturn]] void host(MailKey guest) {
  visitor = guest;
  for (;;) {
    Message request = awaitMail(guest);
    addActiveThreads(1);
    serve(request);
    addActiveThreads(-1);
  }
}

struct Guests {
  std::mutex mutex;
  std::set<MailKey> hosted;
};

void arrive(Message& request) {
  const MailKey guest = request.take<MailKey>();
  keepMail(guest, std::move(request));
  if (nodeOfSubject(guest.subject) == thisNode) return;
  auto& guests = immortal<Guests>();
  const std::lock_guard lock(guests.mutex);
  if (!guests.hosted.insert(guest).second) return;
  std::thread([guest] {
    handleFaultsOnThisThread();
    runOnSharedStack([guest] { host(guest); });
  }).detach();
}

}  // namespace

Visits::Visits() : subject_(newSubject()) {
  abi::toy_wait();
  publishWrites();
}

Message Visits::requestFor(Errand* errand) const {
  Message request = messageFor(arrive);
  request.put(currentVisitor());
  request.putFunction(errand);
  request.put(MailKey{subject_, count_});
  return request;
}

void Visits::begin(int32_t node, Message request) {
  ++count_;
  send(node, std::move(request));
}

std::vector<Message> Visits::finish() {
  std::vector<Message> replies;
  while (replies.size() < count_) {
    auto [message, isRequest] = awaitEither({subject_, replies.size()}, currentVisitor());
    isRequest ? serve(message) : replies.push_back(std::move(message));
  }
  if (count_ > 0) refreshCopies();
  return replies;
}

SeparateVisitor::SeparateVisitor() : outer_(currentVisitor()) { visitor = nextOwnName(); }

SeparateVisitor::~SeparateVisitor() {
  --ownNames;
  visitor = outer_;
}

}  // namespace toy
