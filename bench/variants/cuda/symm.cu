// C = alpha A B + beta C with symmetric A stored in its lower triangle: a thread to each element.
#include "grid.cuh"

__global__ void symm(double* __restrict__ c, const double* __restrict__ a, const double* __restrict__ b, int m, int n) {
  const int i = rowId(), j = colId();
  if (i >= m || j >= n) return;
  double sum = 0;
  for (int k = 0; k <= i; ++k) sum += a[i * m + k] * b[k * n + j];
  for (int k = i + 1; k < m; ++k) sum += a[k * m + i] * b[k * n + j];
  c[i * n + j] = 1.5 * sum + 1.2 * c[i * n + j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int m = config.get("m", 2000), n = config.get("n", 2400);
  double* a = generate<double>(m * m, [m] __device__(long i) { return i % m <= i / m ? noise(i) : -999.0; });
  double *b = noisy<double>(m * n, 1), *c0 = noisy<double>(m * n, 2), *c = zeros<double>(m * n);
  timed(config, [&] {
    copy(c, c0, m * n);
    symm<<<tiles(m, n), kTile>>>(c, a, b, m, n);
  });
  checksum(c, m * n);
}
