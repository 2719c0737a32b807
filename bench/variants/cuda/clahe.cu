// Contrast-limited adaptive equalisation: global atomics, a thread to a tile, then a thread to a pixel.
#include "grid.cuh"
using word = unsigned short;
constexpr int kBins = 256;

__global__ void histogram(int* __restrict__ count, const word* __restrict__ image, int tile, int across) {
  const int y = rowId(), x = colId(), n = tile * across;
  if (y < n && x < n) atomicAdd(&count[(y / tile * across + x / tile) * kBins + (image[y * n + x] >> 8)], 1);
}
__global__ void mapping(word* __restrict__ map, const int* __restrict__ count, int tile, int across, int limit) {
  const int t = threadId();
  if (t >= across * across) return;
  int excess = 0, running = 0;
  for (int b = 0; b < kBins; ++b) excess += max(count[t * kBins + b] - limit, 0);
  for (int b = 0; b < kBins; ++b) {
    running += min(count[t * kBins + b], limit) + excess / kBins;
    map[t * kBins + b] = running * 65535L / (tile * tile);
  }
}
__global__ void blend(word* __restrict__ result, const word* __restrict__ image, const word* __restrict__ map, int tile, int across) {
  const int y = rowId(), x = colId(), n = tile * across;
  if (y >= n || x >= n) return;
  const int b = image[y * n + x] >> 8, py = max(y - tile / 2, 0), px = max(x - tile / 2, 0);
  const int y0 = py / tile, x0 = px / tile, y1 = min(y0 + 1, across - 1), x1 = min(x0 + 1, across - 1);
  const int fy = py % tile, fx = px % tile;
  const long top = (tile - fx) * map[(y0 * across + x0) * kBins + b] + fx * map[(y0 * across + x1) * kBins + b];
  const long bottom = (tile - fx) * map[(y1 * across + x0) * kBins + b] + fx * map[(y1 * across + x1) * kBins + b];
  result[y * n + x] = ((tile - fy) * top + fy * bottom) / (tile * tile);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int tile = config.get("tile", 128), across = config.get("across", 64), n = tile * across, entries = across * across * kBins;
  const word* image = generate<word>(n * n, [n] __device__(long p) { return (5 * (p / n) + 3 * (p % n)) % 45000 + long(rough(p) * 20000); });
  word *result = zeros<word>(n * n), *map = zeros<word>(entries);
  int* count = zeros<int>(entries);
  timed(config, [&] {
    CHECK(cudaMemsetAsync(count, 0, entries * sizeof(int)));
    histogram<<<tiles(n, n), kTile>>>(count, image, tile, across);
    mapping<<<blocks(across * across), 256>>>(map, count, tile, across, 3 * tile * tile / kBins);
    blend<<<tiles(n, n), kTile>>>(result, image, map, tile, across);
  });
  checksum(result, n * n);
}
