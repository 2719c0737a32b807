// A 3x3 median filter of a byte image with clamped borders: a thread to each pixel.
#include "grid.cuh"

__global__ void filter(unsigned char* __restrict__ out, const unsigned char* __restrict__ in, int rows, int cols) {
  const int i = rowId(), j = colId();
  if (i >= rows || j >= cols) return;
  unsigned char w[9];
  for (int di = -1; di <= 1; ++di)
    for (int dj = -1; dj <= 1; ++dj) w[3 * di + dj + 4] = in[min(max(i + di, 0), rows - 1) * cols + min(max(j + dj, 0), cols - 1)];
#pragma unroll
  for (int a = 0; a <= 4; ++a)
#pragma unroll
    for (int b = a + 1; b <= 8; ++b)
      if (w[b] < w[a]) {
        const unsigned char t = w[a];
        w[a] = w[b], w[b] = t;
      }
  out[i * cols + j] = w[4];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int rows = config.get("rows", 4001), cols = config.get("cols", 6003), passes = config.get("passes", 8), size = rows * cols;
  auto* image = generate<unsigned char>(size, [] __device__(long i) { return rough(i) * 256; });
  auto *a = zeros<unsigned char>(size), *b = zeros<unsigned char>(size);
  timed(config, [&] {
    copy(a, image, size);
    for (int p = 0; p < passes; ++p) {
      filter<<<tiles(rows, cols), kTile>>>(b, a, rows, cols);
      filter<<<tiles(rows, cols), kTile>>>(a, b, rows, cols);
    }
  });
  checksum(a, size);
}
