// Any bytes must give diagnostics, or IR that the verifier accepts.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "driver/compilation.h"
#include "frontend/diagnostic_output.h"
#include "ir/verifier.h"
#include "llvm/Support/thread.h"

namespace toyc::driver {
namespace {

void checkProgram(const std::string& text) {
  const Installation installation(TOYC_BUILD_DIR);
  const Invocation invocation{.command = Command::Check, .operands = {"fuzz.toy"}};
  Compilation compilation(installation, invocation, {{"fuzz.toy", text}});
  if (compilation.parse() && compilation.analyze()) {
    if (const std::string faults = ir::verify(compilation.program()); !faults.empty()) {
      print(faults, stderr);
      std::abort();
    }
  }
  renderText(compilation.diagnostics().all(), compilation.sources());
  renderSarif(compilation.diagnostics().all(), compilation.sources(), "0");
}

}  // namespace
}  // namespace toyc::driver

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  llvm::thread(std::optional(toyc::sema::kStackBytes), toyc::driver::checkProgram,
               std::string(data, data + size))
      .join();
  return 0;
}
