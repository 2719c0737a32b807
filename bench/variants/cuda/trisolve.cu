// Forward substitution by columns (two queued kernels to a column), then back substitution by rows (a block to a row).
#include "block_sum.cuh"
#include "grid.cuh"

__global__ void divide(double* y, const double* b, const double* a, int n, int j) { y[j] = b[j] / a[j * n + j]; }
__global__ void eliminate(double* __restrict__ b, const double* __restrict__ a, const double* __restrict__ y, int n, int j) {
  if (const int i = j + 1 + colId(); i < n) b[i] -= a[i * n + j] * y[j];
}
__global__ void row(double* x, const double* __restrict__ a, const double* __restrict__ y, int n, int i) {
  double s = 0;
  for (int j = i + 1 + threadIdx.x; j < n; j += 256) s += a[i * n + j] * x[j];
  s = blockSum(s);
  if (threadIdx.x == 0) x[i] = (y[i] - s) / a[i * n + i];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1200);
  double* a = generate<double>(n * n, [n] __device__(long i) { return noise(i) / n + (i / n == i % n ? 2 : 0); });
  double* rhs = generate<double>(n, [] __device__(long i) { return 1 + noise(i); });
  double *b = zeros<double>(n), *x = zeros<double>(n), *y = zeros<double>(n);
  timed(config, [&] {
    copy(b, rhs, n);
    for (int j = 0; j < n; ++j) {
      divide<<<1, 1>>>(y, b, a, n, j);
      if (j + 1 < n) eliminate<<<blocks(n - j - 1), 256>>>(b, a, y, n, j);
    }
    for (int i = n - 1; i >= 0; --i) row<<<1, 256>>>(x, a, y, n, i);
  });
  checksum(x, n);
}
