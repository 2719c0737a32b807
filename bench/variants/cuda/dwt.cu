// The integer 5/3 wavelet, lifted in place: four kernels to a level, with a thread to each element that changes.
#include "grid.cuh"

__global__ void predictRows(int* a, int n, int s) {
  const int i = rowId() * s, j = s + colId() * 2 * s;
  if (i < n && j < n) a[i * n + j] -= (a[i * n + j - s] + a[i * n + (j + s < n ? j + s : j - s)]) >> 1;
}
__global__ void updateRows(int* a, int n, int s) {
  const int i = rowId() * s, j = colId() * 2 * s;
  if (i < n && j < n) a[i * n + j] += (a[i * n + (j >= s ? j - s : j + s)] + a[i * n + j + s] + 2) >> 2;
}
__global__ void predictColumns(int* a, int n, int s) {
  const int i = s + rowId() * 2 * s, j = colId() * s;
  if (i < n && j < n) a[i * n + j] -= (a[(i - s) * n + j] + a[(i + s < n ? i + s : i - s) * n + j]) >> 1;
}
__global__ void updateColumns(int* a, int n, int s) {
  const int i = rowId() * 2 * s, j = colId() * s;
  if (i < n && j < n) a[i * n + j] += (a[(i >= s ? i - s : i + s) * n + j] + a[(i + s) * n + j] + 2) >> 2;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 8192), levels = config.get("levels", 5);
  int *image = generate<int>(n * n, [] __device__(long i) { return rough(i) * 256; }), *a = zeros<int>(n * n);
  timed(config, [&] {
    copy(a, image, n * n);
    for (int level = 0; level < levels; ++level) {
      const int s = 1 << level, all = n / s, half = all / 2;
      predictRows<<<tiles(all, half), kTile>>>(a, n, s);
      updateRows<<<tiles(all, half), kTile>>>(a, n, s);
      predictColumns<<<tiles(half, all), kTile>>>(a, n, s);
      updateColumns<<<tiles(half, all), kTile>>>(a, n, s);
    }
  });
  checksum(a, n * n);
}
