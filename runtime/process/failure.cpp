#include "runtime/process/failure.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "runtime/nodes/job.h"
#include "runtime/nodes/node.h"
#include "runtime/process/callers.h"
#include "runtime/process/debugger.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/services.h"
#include "runtime/text/file_sink.h"
#include "runtime/text/output.h"

namespace toy {
namespace {

std::atomic_flag programIsEnding;
thread_local bool threadEndsProgram = false;
thread_local int32_t failureSite = kNoSite;

/// Other tasks are still running, so static destructors must not. The stack may have overflowed inside the
/// allocator, so nothing is allocated.
[[noreturn]] void endWithError(std::string_view place, std::string_view message, int status) {
  const std::string_view separator = place.empty() ? "" : ": ";
  if (Recovery* recovery = currentTask.recovery) {
    recovery->record(TOY_FAILED, std::string(place).append(separator).append(message));
    recovery->claim();
    abandonCall();
  }
  std::fflush(nullptr);
  if (thisNode != 0) failOnFirstNode(place, message, status);
  FileSink::flushAll(/*reportsLoss=*/false);
  flockfile(stderr);
  for (const std::string_view part : {place, separator, {"error: "}, message, {"\n"}})
    std::fwrite(part.data(), 1, part.size(), stderr);
  funlockfile(stderr);
  if (isLibrary) abandonCall();
  if (status == 1) stopInDebugger();
  endJob(status);
  _exit(status);
}

}  // namespace

void claimFailure() {
  if (threadEndsProgram) return;
  if (currentTask.recovery != nullptr && !currentTask.recovery->claim()) abandonCall();
  while (!isLibrary && programIsEnding.test_and_set()) pause();
  threadEndsProgram = true;
}

bool hasClaimedFailure() { return threadEndsProgram; }

void dropFailureClaim() { threadEndsProgram = false; }

void reportFailure(int32_t site, std::string_view message) {
  claimFailure();
  flushUnfinishedOutput();
  const std::string place = describeSite(site);
  endWithError(place,
               std::string(message) + (program().tracesCalls != 0 ? describeCallers(place, message) : ""), 1);
}

void fail(int32_t site, std::string_view message) {
  abi::toy_wait();
  awaitEarlierChunks();
  reportFailure(site, message);
}

void abortProgram(std::string_view message, int status) { endWithError("", message, status); }

void abortProgramAt(std::string_view place, std::string_view message, int status) {
  endWithError(place, message, status);
}

void abortWithSystemError(std::string_view what) {
  const char* reason = std::strerror(errno);
  abortProgram(std::string(what) + ": " + reason);
}

void abi::toy_begin_failure(int32_t site) {
  failureSite = site;
  toy_output(OutputOp::Begin, kBytesSink);
}

void abi::toy_end_failure() {
  toy_output(OutputOp::End, 0);
  fail(failureSite, takeCollectedText());
}

void abi::toy_fail_check(int32_t site, int32_t message, const int64_t* values, int32_t count) {
  std::string text;
  int32_t next = 0;
  for (const char c : std::string_view(program().sites[message].name)) {
    if (c == kSignedValue && next < count) {
      text += std::to_string(values[next++]);
    } else if (c == kUnsignedValue && next < count) {
      text += std::to_string(static_cast<uint64_t>(values[next++]));
    } else if (c == kSiteValue && next < count) {
      text += describeSite(static_cast<int32_t>(values[next++]));
    } else {
      text += c;
    }
  }
  fail(site, text);
}

}  // namespace toy
