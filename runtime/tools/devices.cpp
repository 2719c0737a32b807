// Lists the GPUs that a program would use.

#include <cstdio>

#include "runtime/device/platform_choice.h"

int main() {
  const toy::Platform& platform = toy::chosenPlatform();
  for (int32_t index = 0; index < platform.deviceCount(); ++index)
    std::printf("GPU %d: %s\n", index, platform.describe(index).c_str());
}
