// Pivoted Cholesky: CUB's ArgMax, which stays on the device, and a thread to a row.
// tolerance: 1e-8
#include <cub/device/device_reduce.cuh>
#include "common.cuh"

__global__ void column(double* l, double* __restrict__ residual, const double3* __restrict__ x, const double* __restrict__ scale,
                       const double* __restrict__ largest, const long* __restrict__ pivot, int k, int n, int columns) {
  const long i = threadId(), p = *pivot;
  if (i >= n) return;
  const double dx = x[i].x - x[p].x, dy = x[i].y - x[p].y, dz = x[i].z - x[p].z;
  double s = scale[i] * scale[p] * exp(-12 * (dx * dx + dy * dy + dz * dz));
  for (int j = 0; j < k; ++j) s -= l[i * columns + j] * l[p * columns + j];
  s /= sqrt(*largest);
  l[i * columns + k] = s;
  residual[i] -= s * s;
}
__global__ void square(double* __restrict__ out, const double* __restrict__ in, int n) {
  if (long i = threadId(); i < n) out[i] = in[i] * in[i];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 65536), columns = config.get("columns", 128);
  const double3* x = (double3*)generate<double>(3L * n, [] __device__(long p) { return rough(p + 3); });
  const double* scale = generate<double>(n, [] __device__(long i) { return 1 + noise(i + 1); });
  double *l = zeros<double>(long(n) * columns), *residual = zeros<double>(n), *largest = zeros<double>(1);
  long* pivot = zeros<long>(1);
  size_t bytes = 1 << 22;
  char* scratch = zeros<char>(bytes);
  timed(config, [&] {
    square<<<blocks(n), 256>>>(residual, scale, n);
    for (int k = 0; k < columns; ++k) {
      CHECK(cub::DeviceReduce::ArgMax(scratch, bytes, residual, largest, pivot, n));
      column<<<blocks(n), 256>>>(l, residual, x, scale, largest, pivot, k, n, columns);
    }
  });
  checksum(l, long(n) * columns);
  checksum(residual, n);
}
