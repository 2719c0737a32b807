// Contrast by morphology: a thread to a pixel.
#include "grid.cuh"
using byte = unsigned char;

template <bool dilate> __global__ void morph(const byte* __restrict__ src, byte* __restrict__ dst, int n, int radius) {
  const int y = rowId(), x = colId();
  if (y >= n || x >= n) return;
  int best = src[y * n + x];
  for (int dy = -radius; dy <= radius; ++dy)
    for (int dx = -radius; dx <= radius; ++dx)
      if (dy * dy + dx * dx <= radius * radius) {
        const int v = src[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
        best = dilate ? max(best, v) : min(best, v);
      }
  dst[y * n + x] = best;
}
__global__ void enhance(byte* __restrict__ result, const byte* __restrict__ image, const byte* __restrict__ opened,
                        const byte* __restrict__ closed, int count) {
  if (long p = threadId(); p < count) result[p] = min(max(3 * image[p] - opened[p] - closed[p], 0), 255);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 6000), radius = config.get("radius", 3);
  const byte* image = generate<byte>(n * n, [n] __device__(long p) { return (p / n / 16 + p % n / 8) % 128 + long(rough(p) * 128); });
  byte *temp = zeros<byte>(n * n), *opened = zeros<byte>(n * n), *closed = zeros<byte>(n * n), *result = zeros<byte>(n * n);
  timed(config, [&] {
    morph<false><<<tiles(n, n), kTile>>>(image, temp, n, radius);
    morph<true><<<tiles(n, n), kTile>>>(temp, opened, n, radius);
    morph<true><<<tiles(n, n), kTile>>>(image, temp, n, radius);
    morph<false><<<tiles(n, n), kTile>>>(temp, closed, n, radius);
    enhance<<<blocks(n * n), 256>>>(result, image, opened, closed, n * n);
  });
  checksum(result, n * n);
}
