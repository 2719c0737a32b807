#include <unistd.h>

#include <cstdio>

#include "runtime/memory/audit.h"
#include "runtime/nodes/job.h"
#include "runtime/nodes/shared_stack.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/command_line.h"
#include "runtime/process/failure.h"
#include "runtime/process/processors.h"
#include "runtime/process/program.h"
#include "runtime/process/recovery.h"
#include "runtime/process/signals.h"
#include "runtime/process/threads.h"
#include "runtime/profile/profile.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/file_sink.h"
#include "runtime/text/unicode.h"

namespace toy {
namespace {

constexpr int kUsageStatus = 2;

CommandLine& commandLine() { return immortal<CommandLine>(); }

void finish() {
  toy_flush_output();
  FileSink::flushAll(/*reportsLoss=*/true);
  reportProfile();
}

}  // namespace

int abi::toy_main(int argc, char** argv, const Program* program) {
  requireCpuLevel(program->cpuLevel);
  commandLine() = parseCommandLine(*program, {argv, static_cast<size_t>(argc)});
  if (!commandLine().error.empty())
    abortProgram(commandLine().error + " (--help lists the configs)", kUsageStatus);
  limitLoopTasks(commandLine().loopTasks);
  if (commandLine().wantsHelp) {
    std::fputs(helpText(*program, argv[0]).c_str(), stdout);
    toy_flush_output();
    return 0;
  }
  if (!isLibrary) widenThreadStacks();
  if (!isLibrary) joinJob(commandLine().locales, argv);
  handleFaultsOnThisThread();
  startAudit();
  loadProgram(*program);
  beginServing();
  startProfile();
  int32_t status = 0;
  runOnSharedStack([&] { status = program->entry(); });
  waitForAllTasks();
  finish();
  if (isAuditing) reportLeaks();
  endJob(status);
  if (!isLibrary) prepareForExit();
  return status;
}

void abi::toy_exit(int32_t status) {
  if (isLibrary) fail(kNoSite, "the library called exit(" + std::to_string(status) + ")");
  if (thisNode != 0) runOn(0, [status] { toy_exit(status); });
  toy_wait();
  claimFailure();
  finish();
  std::fflush(nullptr);
  endJob(status);
  _exit(status);
}

abi::String* abi::toy_config_value(int32_t id) {
  return newString(decode(commandLine().values[id].value_or(""), DecodePolicy::Escape));
}

bool abi::toy_config_is_set(int32_t id) { return commandLine().values[id].has_value(); }

int64_t abi::toy_argument_count() { return std::ssize(commandLine().arguments); }

abi::String* abi::toy_argument(int64_t index) {
  return newString(decode(commandLine().arguments[index], DecodePolicy::Escape));
}

}  // namespace toy
