// Writes a million reals.

#include <cstdint>
#include <cstdio>

int main() {
  for (int64_t i = 0; i < 1000000; ++i)
    std::printf("%g\n", static_cast<double>(i * 2654435761 % 1000003) / 1000003.0);
}
