#include <cstdio>
#include <new>

#include "driver/allocation_cache.h"
#include "driver/commands.h"
#include "driver/errors.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Compiler.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/thread.h"
#include "sema/input.h"

namespace toyc::driver {
namespace {

int dispatch(const Invocation& invocation) {
  const Installation installation = Installation::ofThisProcess();
  switch (invocation.command) {
    case Command::Compile:
    case Command::Check:
      return compile(installation, invocation);
    case Command::Run:
      return compileAndRun(installation, invocation);
    case Command::Debug:
      return compileAndDebug(installation, invocation);
    case Command::Test:
      return runTests(installation, invocation);
    case Command::Doc:
      return document(installation, invocation);
    case Command::Explain:
      return explain(installation, invocation);
    case Command::Devices:
      return listDevices(installation);
    case Command::Lsp:
      return serveEditor(installation, invocation);
    case Command::Version:
      return printVersion();
    case Command::Help:
      break;
  }
  print(helpText());
  return kStatusSuccess;
}

int runCommand(const std::vector<std::string>& arguments) {
  try {
    return dispatch(parseCommandLine(arguments));
  } catch (const UsageError& error) {
    std::fprintf(stderr, "toyc: error: %s\nhelp: 'toyc --help' lists the commands and flags\n", error.what());
    return kStatusUsage;
  } catch (const std::bad_alloc&) {
    std::fputs("toyc: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "toyc: error: %s\n", error.what());
  }
  return kStatusFailure;
}

}  // namespace
}  // namespace toyc::driver

int main(int argc, char** argv) {
  int status = 0;
  llvm::thread worker(std::optional(toyc::sema::kStackBytes), [&] {
    // This gives the calling thread a spare stack, so that even an overflow is reported.
    llvm::sys::PrintStackTraceOnErrorSignal(argv[0]);
    // A sanitizer must see each block come and go.
    if (!LLVM_ADDRESS_SANITIZER_BUILD) toyc::driver::cacheSmallAllocations();
    status = toyc::driver::runCommand({argv + 1, argv + argc});
  });
  worker.join();
  return status;
}
