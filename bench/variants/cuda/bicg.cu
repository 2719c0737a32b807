// The two products of BiCG: a block to each row, and a thread to each column.
#include "block_sum.cuh"
#include "grid.cuh"

__global__ void rows(double* __restrict__ q, const double* __restrict__ a, const double* __restrict__ p, int m) {
  double sum = 0;
  for (int j = threadIdx.x; j < m; j += 256) sum += a[long(blockIdx.x) * m + j] * p[j];
  sum = blockSum(sum);
  if (threadIdx.x == 0) q[blockIdx.x] = sum;
}
__global__ void columns(double* __restrict__ s, const double* __restrict__ a, const double* __restrict__ r, int n, int m) {
  const int j = colId();
  if (j >= m) return;
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += r[i] * a[long(i) * m + j];
  s[j] = sum;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 14000), m = config.get("m", 12000);
  double *a = noisy<double>(long(n) * m), *r = noisy<double>(n, 1), *p = noisy<double>(m, 2), *q = zeros<double>(n), *s = zeros<double>(m);
  timed(config, [&] {
    rows<<<n, 256>>>(q, a, p, m);
    columns<<<blocks(m), 256>>>(s, a, r, n, m);
  });
  checksum(q, n);
  checksum(s, m);
}
