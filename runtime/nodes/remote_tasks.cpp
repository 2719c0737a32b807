#include "runtime/nodes/remote_tasks.h"

#include <thread>
#include <vector>

#include "runtime/nodes/nodes_abi.h"
#include "runtime/nodes/page_cache.h"
#include "runtime/nodes/traffic.h"
#include "runtime/nodes/visits.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

struct TaskState {
  void* errorSink;
  bool isSerial;
};

/// The visitor goes on meanwhile, and its thread here must be free for its next visit.
void reportWhenOver(abi::TaskGroup* group, int32_t node, MailKey key) {
  addActiveThreads(1);
  std::thread([=] {
    joinGroup(group);
    publishWrites();
    send(node, mailFor(key));
    addActiveThreads(-1);
  }).detach();
}

void serveOn(Message& request, Message& reply) {
  auto* body = request.takeFunction<void(void*)>();
  const std::span<const std::byte> bytes = request.takeBytes();
  std::vector context(bytes.begin(), bytes.end());
  runAsVisitingTask(request, reply, [&] { body(context.data()); });
}

}  // namespace

void putTaskState(Message& request) { request.put(TaskState{abi::toy_error_sink(), currentTask.isSerial}); }

void runAsVisitingTask(Message& request, Message& reply, const std::function<void()>& body) {
  const TaskState state = request.take<TaskState>();
  currentTask.isSerial = state.isSerial;
  abi::TaskGroup* group = abi::toy_begin_group(true);
  abi::toy_set_error_sink(group, state.errorSink);
  body();
  const MailKey end{hasRunningTasks(group) ? newSubject() : 0};
  end.subject != 0 ? reportWhenOver(group, request.sender, end) : joinGroup(group);
  reply.put(end);
}

void adoptTasksLeftBehind(Message& reply) {
  const MailKey end = reply.take<MailKey>();
  const auto standIn = [](void* key) {
    awaitMail(*static_cast<MailKey*>(key));
    refreshCopies();
  };
  if (end.subject != 0) abi::toy_spawn(nullptr, standIn, &end, sizeof end);
}

void abi::toy_run_on(int32_t locale, void (*body)(void*), void* context, int64_t contextBytes) {
  const int32_t node = nodeOfLocale(locale);
  if (node == thisNode) return body(context);
  noteOperation(Traffic::Task, node, contextBytes);
  Visits visits;
  Message request = visits.requestFor(serveOn);
  request.putFunction(body);
  request.putBytes({static_cast<const std::byte*>(context), static_cast<size_t>(contextBytes)});
  putTaskState(request);
  visits.begin(node, std::move(request));
  adoptTasksLeftBehind(visits.finish()[0]);
}

}  // namespace toy
