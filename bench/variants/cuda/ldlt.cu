// L D L', left-looking: three queued kernels to a column, with a block to each dot product.
#include "block_sum.cuh"
#include "grid.cuh"

__global__ void scale(double* __restrict__ v, const double* __restrict__ l, const double* __restrict__ d, int n, int j) {
  if (const int k = colId(); k < j) v[k] = l[j * n + k] * d[k];
}
__global__ void pivot(double* __restrict__ d, double* __restrict__ l, const double* __restrict__ a, const double* __restrict__ v, int n, int j) {
  double s = 0;
  for (int k = threadIdx.x; k < j; k += 256) s += l[j * n + k] * v[k];
  s = blockSum(s);
  if (threadIdx.x == 0) d[j] = a[j * n + j] - s, l[j * n + j] = 1;
}
__global__ void column(double* __restrict__ l, const double* __restrict__ a, const double* __restrict__ v, const double* __restrict__ d, int n, int j) {
  const int i = j + 1 + blockIdx.x;
  double s = 0;
  for (int k = threadIdx.x; k < j; k += 256) s += l[i * n + k] * v[k];
  s = blockSum(s);
  if (threadIdx.x == 0) l[i * n + j] = (a[i * n + j] - s) / d[j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1000);
  double* a = generate<double>(n * n, [n] __device__(long at) {
    const int i = at / n, j = at % n;
    return noise(max(i, j) * n + min(i, j)) + (i == j ? n : 0);
  });
  double *l = zeros<double>(n * n), *d = zeros<double>(n), *v = zeros<double>(n);
  timed(config, [&] {
    for (int j = 0; j < n; ++j) {
      if (j) scale<<<blocks(j), 256>>>(v, l, d, n, j);
      pivot<<<1, 256>>>(d, l, a, v, n, j);
      if (j + 1 < n) column<<<n - j - 1, 256>>>(l, a, v, d, n, j);
    }
  });
  checksum(l, n * n);
  checksum(d, n);
}
