#include "runtime/profile/records.h"

#include <utility>

#include "runtime/device/events.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/program.h"
#include "runtime/services.h"

namespace toy {
namespace {

void putLine(Message& message, const SourceLine& line) {
  message.putText(line.file);
  message.put(line.line);
}

SourceLine takeLine(Message& message) { return {message.takeText(), message.take<int32_t>()}; }

void putActivity(Message& message, const Activity& activity) {
  putLine(message, activity.place);
  message.putText(activity.what);
  message.put(activity.otherLines.size());
  for (const SourceLine& line : activity.otherLines) putLine(message, line);
}

Activity takeActivity(Message& message) {
  Activity activity{takeLine(message), message.takeText()};
  for (size_t count = message.take<size_t>(); count > 0; --count)
    activity.otherLines.insert(takeLine(message));
  return activity;
}

void sendRecords(Message& question) {
  Message answer = answerTo(question);
  Records& state = records();
  const std::lock_guard lock(state.mutex);
  answer.put(state.totals.size());
  for (const auto& [origin, sum] : state.totals) {
    putActivity(answer, origin.activity);
    answer.putArray(std::span(origin.stack));
    answer.put(sum);
    answer.put(&origin);
  }
  answer.putArray(std::span(std::as_const(state.events)));
  send(question.sender, std::move(answer));
}

/// What to add to a time on another node's clock. The quickest of a few answers errs the least.
double clockOffsetOf(int32_t node) {
  constexpr int kTries = 8;
  std::map<double, double> offsets;
  for (int i = 0; i < kTries; ++i) {
    const double asked = secondsNow();
    const double theirs = askNode(node, [] { return secondsNow(); });
    const double answered = secondsNow();
    offsets[answered - asked] = ((asked + answered) / 2) - theirs;
  }
  return offsets.begin()->second;
}

}  // namespace

Records& records() { return immortal<Records>(); }

void record(int32_t locale, uint32_t track, Origin origin, double start, const Totals& totals, size_t bytes) {
  Records& state = records();
  const std::lock_guard lock(state.mutex);
  auto& [key, sum] = *state.totals.try_emplace(std::move(origin)).first;
  sum += totals;
  if (state.keepsEvents)
    state.events.push_back(
        {&key, localeOn(thisNode, locale), track, start, totals.gpuSeconds + totals.hostSeconds, bytes});
}

void collectRecordsOf(int32_t node) {
  const double offset = clockOffsetOf(node);
  Question question(sendRecords);
  question.ask(node);
  Message answer = question.awaitAnswer();
  Records& state = records();
  const std::lock_guard lock(state.mutex);
  std::map<const Origin*, const Origin*> ownOrigins;
  for (size_t count = answer.take<size_t>(); count > 0; --count) {
    const Activity activity = takeActivity(answer);
    const std::span<const Address> stack = answer.takeArray<Address>();
    auto& [origin, sum] = *state.totals.try_emplace({activity, {stack.begin(), stack.end()}}).first;
    sum += answer.take<Totals>();
    ownOrigins[answer.take<const Origin*>()] = &origin;
  }
  for (Event event : answer.takeArray<Event>()) {
    event.origin = ownOrigins.at(event.origin);
    event.start += offset;
    state.events.push_back(event);
  }
}

}  // namespace toy
