// The commands that only tell the user something.

#include <set>

#include "driver/commands.h"
#include "driver/cuda_toolkit.h"
#include "driver/errors.h"
#include "driver/process.h"
#include "llvm/Config/llvm-config.h"

namespace toyc::driver {

int explain(const Installation& installation, const Invocation& invocation) {
  std::set<std::string> codes;
  for (const auto& page : std::filesystem::directory_iterator(installation.explanations())) {
    codes.insert(page.path().stem());
  }
  if (invocation.operands.empty()) {
    for (const std::string& code : codes) print(code + "\n");
    return kStatusSuccess;
  }
  const std::string& code = invocation.operands.front();
  if (!codes.contains(code)) {
    throw UsageError("no diagnostic has the code '" + code + "'" +
                     suggestSpelling(code, std::vector(codes.begin(), codes.end())));
  }
  print(readFile(installation.explanations() / (code + ".md")));
  return kStatusSuccess;
}

int listDevices(const Installation& installation) {
  replaceProcess(openExecutable(installation.library("devices")), {"devices"});
}

int printVersion() {
  print("toyc " + std::string(version()) + "\nLLVM: " LLVM_VERSION_STRING "\n");
  if (!supportsCuda()) {
    print("devices: emulated only (built without the CUDA Toolkit)\n");
    return kStatusSuccess;
  }
  const CudaToolkit& toolkit = CudaToolkit::find();
  print("devices: CUDA, emulated\n");
  for (const auto& [name, path] : {std::pair{"libdevice", toolkit.libdevice}, {"ptxas", toolkit.ptxas}}) {
    print(std::string(name) + ": " + (path.empty() ? "not found (set CUDA_HOME)" : path.string()) + "\n");
  }
  return kStatusSuccess;
}

}  // namespace toyc::driver
