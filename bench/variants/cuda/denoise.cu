// Total-variation denoising: a kernel to a statement.
// tolerance: 1e-5 (single precision)
#include "grid.cuh"
constexpr float kWeight = 0.2f, kTau = 0.24f;

__global__ void primal(float* __restrict__ u, const float* __restrict__ input, const float* __restrict__ px, const float* __restrict__ py, int n) {
  const int i = rowId(), j = colId(), q = (i + 1) * (n + 1) + j + 1;
  if (i < n && j < n) u[i * n + j] = input[i * n + j] + px[q] - px[q - 1] + py[q] - py[q - (n + 1)];
}
__global__ void difference(float* __restrict__ g, const float* __restrict__ u, int rows, int cols, int shift, int n) {
  const int i = rowId(), j = colId();
  if (i < rows && j < cols) g[i * n + j] = u[i * n + j + shift] - u[i * n + j];
}
__global__ void magnitude(float* __restrict__ size, const float* __restrict__ gx, const float* __restrict__ gy, int count) {
  if (long p = threadId(); p < count) size[p] = 1 + kTau / kWeight * sqrtf(gx[p] * gx[p] + gy[p] * gy[p]);
}
__global__ void dual(float* __restrict__ p, const float* __restrict__ g, const float* __restrict__ size, int n) {
  const int i = rowId(), j = colId(), q = (i + 1) * (n + 1) + j + 1;
  if (i < n && j < n) p[q] = (p[q] + kTau * g[i * n + j]) / size[i * n + j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 2048), steps = config.get("steps", 40), padded = (n + 1) * (n + 1);
  const float* input = generate<float>(n * n, [n] __device__(long p) {
    const long i = p / n + 1, j = p % n + 1;
    return (i / 32 + j / 32) % 2 + 0.3 * rough(i * n + j);
  });
  float *u = zeros<float>(n * n), *gx = zeros<float>(n * n), *gy = zeros<float>(n * n), *size = zeros<float>(n * n);
  float *px = zeros<float>(padded), *py = zeros<float>(padded);
  timed(config, [&] {
    CHECK(cudaMemsetAsync(px, 0, padded * sizeof(float)));
    CHECK(cudaMemsetAsync(py, 0, padded * sizeof(float)));
    for (int t = 0; t < steps; ++t) {
      primal<<<tiles(n, n), kTile>>>(u, input, px, py, n);
      difference<<<tiles(n, n - 1), kTile>>>(gx, u, n, n - 1, 1, n);
      difference<<<tiles(n - 1, n), kTile>>>(gy, u, n - 1, n, n, n);
      magnitude<<<blocks(n * n), 256>>>(size, gx, gy, n * n);
      dual<<<tiles(n, n), kTile>>>(px, gx, size, n);
      dual<<<tiles(n, n), kTile>>>(py, gy, size, n);
    }
  });
  checksum(u, n * n);
}
