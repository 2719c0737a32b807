// Lists the GPUs that a program would use.

#include <cstdio>

#include "runtime/device/platform_choice.h"
#include "runtime/process/program.h"

int main() {
  // As in a program that is compiled on a machine with no GPU.
  static constexpr toy::abi::Program kProgram{.hasCpuFallback = 1};
  toy::loadProgram(kProgram);
  const toy::Platform& platform = toy::chosenPlatform();
  for (int32_t index = 0; index < platform.deviceCount(); ++index)
    std::printf("GPU %d: %s\n", index, platform.describe(index).c_str());
}
