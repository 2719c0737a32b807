// Semi-Lagrangian transport in a periodic 3-D grid: a thread to each point.
// tolerance: 1e-5 (single precision)
#include "grid.cuh"

__device__ float blend(float a, float b, float t) { return a + t * (b - a); }

__global__ void transport(float* __restrict__ to, const float* __restrict__ from, const float3* __restrict__ wind, int n) {
  const int i = blockIdx.z, j = rowId(), k = colId(), at = (i * n + j) * n + k;
  if (j >= n || k >= n) return;
  const float x = i - wind[at].x, y = j - wind[at].y, z = k - wind[at].z;
  const float fx = x - floorf(x), fy = y - floorf(y), fz = z - floorf(z);
  const int a = (int(floorf(x)) + n) % n, b = (int(floorf(y)) + n) % n, c = (int(floorf(z)) + n) % n;
  const int a1 = (a + 1) % n, b1 = (b + 1) % n, c1 = (c + 1) % n;
  const auto line = [&](int p, int q) { return blend(from[(p * n + q) * n + c], from[(p * n + q) * n + c1], fz); };
  to[at] = blend(blend(line(a, b), line(a, b1), fy), blend(line(a1, b), line(a1, b1), fy), fx);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 256), steps = config.get("steps", 10), size = n * n * n;
  float *start = generate<float>(size, [] __device__(long i) { return rough(i); }), *smoke = zeros<float>(size), *spare = zeros<float>(size);
  float3* wind = generate<float3>(size, [n] __device__(long p) {
    return make_float3(2 * sin(0.05 * (p / n % n)), 2 * cos(0.05 * (p % n)), 2 * sin(0.05 * (p / n / n)));
  });
  timed(config, [&] {
    copy(smoke, start, size);
    for (int t = 0; t < steps; ++t) {
      transport<<<tiles(n, n, n), kTile>>>(spare, smoke, wind, n);
      transport<<<tiles(n, n, n), kTile>>>(smoke, spare, wind, n);
    }
  });
  checksum(smoke, size);
}
