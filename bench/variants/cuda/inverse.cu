// Gauss-Jordan inversion with partial pivoting: five queued kernels to a column, with the pivot's row kept on the device.
#include <cub/block/block_reduce.cuh>
#include "grid.cuh"

struct Best { double size; int row; };
struct Larger {
  __device__ Best operator()(Best a, Best b) const { return b.size > a.size || (b.size == a.size && b.row < a.row) ? b : a; }
};

__global__ void augment(double* __restrict__ m, const double* __restrict__ a, int n) {
  const int i = rowId(), j = colId();
  if (i < n && j < 2 * n) m[i * 2 * n + j] = j < n ? a[i * n + j] : j - n == i;
}
__global__ void search(int* p, const double* __restrict__ m, int n, int k) {
  using Reduce = cub::BlockReduce<Best, 256>;
  __shared__ Reduce::TempStorage storage;
  Best best{-1, n};
  for (int i = k + threadIdx.x; i < n; i += 256) best = Larger{}(best, Best{fabs(m[i * 2 * n + k]), i});
  best = Reduce(storage).Reduce(best, Larger{});
  if (threadIdx.x == 0) *p = best.row;
}
__global__ void exchange(double* m, const int* p, int n, int k) {
  const int j = colId(), row = *p;
  if (j >= 2 * n || row == k) return;
  const double t = m[k * 2 * n + j];
  m[k * 2 * n + j] = m[row * 2 * n + j], m[row * 2 * n + j] = t;
}
__global__ void gather(double* __restrict__ factor, const double* __restrict__ m, int n, int k) {
  if (const int i = colId(); i < n) factor[i] = m[i * 2 * n + k];
}
__global__ void scale(double* __restrict__ m, const double* __restrict__ factor, int n, int k) {
  if (const int j = colId(); j < 2 * n) m[k * 2 * n + j] /= factor[k];
}
__global__ void update(double* m, const double* __restrict__ factor, int n, int k) {
  const int i = rowId(), j = colId();
  if (i < n && j < 2 * n && i != k) m[i * 2 * n + j] -= factor[i] * m[k * 2 * n + j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 600);
  double* a = generate<double>(n * n, [n] __device__(long i) { return rough(i) + (i % n == (i / n + 7) % n ? 100 : 0); });
  double *m = zeros<double>(2 * n * n), *factor = zeros<double>(n);
  int* p = zeros<int>(1);
  timed(config, [&] {
    augment<<<tiles(n, 2 * n), kTile>>>(m, a, n);
    for (int k = 0; k < n; ++k) {
      search<<<1, 256>>>(p, m, n, k);
      exchange<<<blocks(2 * n), 256>>>(m, p, n, k);
      gather<<<blocks(n), 256>>>(factor, m, n, k);
      scale<<<blocks(2 * n), 256>>>(m, factor, n, k);
      update<<<tiles(n, 2 * n), kTile>>>(m, factor, n, k);
    }
  });
  checksum(m, 2 * n * n);
}
