// Phase separation in a periodic cube: two kernels a step.
// tolerance: 1e-5 (single precision)
#include "grid.cuh"

__device__ inline float laplacian(const float* f, int i, int j, int k, int n) {
  const auto at = [=](int a, int b, int c) { return f[(a * n + b) * n + c]; };
  return at((i + 1) % n, j, k) + at((i + n - 1) % n, j, k) + at(i, (j + 1) % n, k) + at(i, (j + n - 1) % n, k) +
         at(i, j, (k + 1) % n) + at(i, j, (k + n - 1) % n) - 6 * at(i, j, k);
}
__global__ void potential(float* __restrict__ mu, const float* __restrict__ c, int n) {
  const int i = blockIdx.z, j = rowId(), k = colId(), p = (i * n + j) * n + k;
  if (j < n && k < n) mu[p] = c[p] * c[p] * c[p] - c[p] - 0.5f * laplacian(c, i, j, k, n);
}
__global__ void advance(float* __restrict__ c, const float* __restrict__ mu, int n) {
  const int i = blockIdx.z, j = rowId(), k = colId();
  if (j < n && k < n) c[(i * n + j) * n + k] += 0.005f * laplacian(mu, i, j, k, n);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 200), steps = config.get("steps", 40), cells = n * n * n;
  const float* start = generate<float>(cells, [] __device__(long p) { return rough(p) - 0.2; });
  float *c = zeros<float>(cells), *mu = zeros<float>(cells);
  timed(config, [&] {
    copy(c, start, cells);
    for (int t = 0; t < steps; ++t) {
      potential<<<tiles(n, n, n), kTile>>>(mu, c, n);
      advance<<<tiles(n, n, n), kTile>>>(c, mu, n);
    }
  });
  checksum(generate<float>(cells, [c] __device__(long p) { return c[p] * c[p]; }), cells);
}
