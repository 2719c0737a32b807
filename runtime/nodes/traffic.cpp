#include "runtime/nodes/traffic.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>

#include "runtime/nodes/node.h"
#include "runtime/nodes/post.h"

namespace toy {
namespace {

constinit std::atomic<bool> isCounting = false;
constinit std::atomic<bool> isVerbose = false;
constinit std::array<std::atomic<uint64_t>, static_cast<size_t>(Traffic::Bytes) + 1> counts{};

struct Request {
  enum class Kind : uint8_t { Count, Trace, Reset, Read };

  Kind kind;
  int32_t argument = 0;

  uint64_t carryOut() const {
    if (kind == Kind::Count) isCounting = argument != 0;
    if (kind == Kind::Trace) isVerbose = argument != 0;
    if (kind == Kind::Reset) std::fill(counts.begin(), counts.end(), 0);
    return kind == Kind::Read ? counts[argument].load() : 0;
  }
};

void serveRequest(Message& question) {
  Message answer = answerTo(question);
  answer.isCounted = false;
  answer.put(question.take<Request>().carryOut());
  send(question.sender, std::move(answer));
}

uint64_t ask(int32_t node, Request request) {
  if (node == thisNode) return request.carryOut();
  Question question(serveRequest);
  question.message.isCounted = false;
  question.message.put(request);
  question.ask(node);
  return question.awaitAnswer().take<uint64_t>();
}

}  // namespace

void countTraffic(Traffic kind, size_t amount) {
  if (isCounting) counts[static_cast<size_t>(kind)] += amount;
}

void noteOperation(Traffic kind, int32_t node, size_t bytes) {
  constexpr std::array kNames = {"get", "put", "amo", "executeOn", "non-blocking executeOn"};
  countTraffic(kind);
  if (!isVerbose) return;
  std::printf("%d: remote %s, node %d, %zu bytes\n", thisNode, kNames[static_cast<size_t>(kind)], node,
              bytes);
  std::fflush(stdout);
}

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

void toy_count_traffic(int32_t node, bool enabled) { ask(node, {Request::Kind::Count, enabled ? 1 : 0}); }

void toy_trace_traffic(int32_t node, bool enabled) { ask(node, {Request::Kind::Trace, enabled ? 1 : 0}); }

void toy_reset_traffic(int32_t node) { ask(node, {Request::Kind::Reset}); }

uint64_t toy_traffic(int32_t node, int32_t kind) { return ask(node, {Request::Kind::Read, kind}); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
