// An abelian sandpile: CUB tests for an unstable cell, and a thread to a cell topples.
#include <cub/device/device_reduce.cuh>
#include <utility>
#include "grid.cuh"
using byte = unsigned char;

__global__ void topple(byte* __restrict__ next, const byte* __restrict__ h, int n) {
  const int i = rowId(), j = colId();
  if (i >= n || j >= n) return;
  const int up = i == 0 ? n - 1 : i - 1, down = i == n - 1 ? 0 : i + 1, left = j == 0 ? n - 1 : j - 1, right = j == n - 1 ? 0 : j + 1;
  next[i * n + j] = h[i * n + j] % 4 + h[up * n + j] / 4 + h[down * n + j] / 4 + h[i * n + left] / 4 + h[i * n + right] / 4;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 2048), maxSweeps = config.get("maxSweeps", 400);
  const byte* start = generate<byte>(n * n, [] __device__(long p) { return rough(p) * 4.6; });
  byte *height = zeros<byte>(n * n), *next = zeros<byte>(n * n), *tallest = zeros<byte>(1);
  size_t bytes = 1 << 22;
  char* scratch = zeros<char>(bytes);
  int sweeps = 0;
  timed(config, [&] {
    copy(height, start, n * n);
    for (sweeps = 0; sweeps < maxSweeps; ++sweeps) {
      CHECK(cub::DeviceReduce::Max(scratch, bytes, height, tallest, n * n));
      if (fetch(tallest) < 4) break;
      topple<<<tiles(n, n), kTile>>>(next, height, n);
      std::swap(height, next);
    }
  });
  checksum(height, n * n);
  checksum(double(sweeps));
}
