// Power iteration: a block to each row of the product, a block for each norm, and a residual that the host reads each round.
#include <cmath>
#include "block_sum.cuh"
#include "grid.cuh"

__global__ void start(double* x, int n) {
  if (const int i = colId(); i < n) x[i] = 1 / sqrt(double(n));
}
__global__ void product(double* __restrict__ y, const double* __restrict__ a, const double* __restrict__ x, int n) {
  double s = 0;
  for (int j = threadIdx.x; j < n; j += 256) s += a[blockIdx.x * n + j] * x[j];
  s = blockSum(s);
  if (threadIdx.x == 0) y[blockIdx.x] = s;
}
__global__ void length(double* value, const double* __restrict__ y, int n) {
  double s = 0;
  for (int i = threadIdx.x; i < n; i += 256) s += y[i] * y[i];
  s = blockSum(s);
  if (threadIdx.x == 0) *value = sqrt(s);
}
__global__ void miss(double* residual, const double* __restrict__ y, const double* __restrict__ x, const double* value, int n) {
  double s = 0;
  for (int i = threadIdx.x; i < n; i += 256) s += (y[i] - *value * x[i]) * (y[i] - *value * x[i]);
  s = blockSum(s);
  if (threadIdx.x == 0) *residual = sqrt(s);
}
__global__ void scale(double* __restrict__ x, const double* __restrict__ y, const double* value, int n) {
  if (const int i = colId(); i < n) x[i] = y[i] / *value;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 3000);
  double* a = generate<double>(n * n, [n] __device__(long i) { return noise(i) / n + (i / n == i % n ? 4.0 * (i / n + 1) / n : 0.0); });
  double *x = zeros<double>(n), *y = zeros<double>(n), *value = zeros<double>(1), *residual = zeros<double>(1);
  int rounds = 0;
  timed(config, [&] {
    start<<<blocks(n), 256>>>(x, n);
    rounds = 0;
    do {
      product<<<n, 256>>>(y, a, x, n);
      length<<<1, 256>>>(value, y, n);
      miss<<<1, 256>>>(residual, y, x, value, n);
      scale<<<blocks(n), 256>>>(x, y, value, n);
      ++rounds;
    } while (fetch(residual) >= 1e-4 && rounds < 200);
  });
  checksum(x, n);
  checksum(fetch(value) + rounds);
}
