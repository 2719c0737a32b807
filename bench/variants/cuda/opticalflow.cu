// Horn-Schunck optical flow: a kernel for the sweep, and CUB for the change, which the host tests.
// tolerance: 1e-5 (single precision)
#include <utility>
#include "grid.cuh"
#include "library_sum.cuh"

__device__ inline float scene(double y, double x) { return sin(0.31 * x) + cos(0.23 * y) + sin(0.11 * (x + y)); }
__global__ void gradients(float3* __restrict__ g, const float* __restrict__ a, const float* __restrict__ b, int n) {
  const int y = rowId(), x = colId(), p = y * n + x;
  if (y >= n || x >= n) return;
  g[p] = {(a[y * n + min(x + 1, n - 1)] - a[y * n + max(x - 1, 0)]) / 2, (a[min(y + 1, n - 1) * n + x] - a[max(y - 1, 0) * n + x]) / 2,
          b[p] - a[p]};
}
__global__ void sweep(float2* __restrict__ next, const float2* __restrict__ flow, const float3* __restrict__ gradient, int n) {
  const int y = rowId(), x = colId();
  if (y >= n || x >= n) return;
  const float2 a = flow[max(y - 1, 0) * n + x], b = flow[min(y + 1, n - 1) * n + x];
  const float2 c = flow[y * n + max(x - 1, 0)], d = flow[y * n + min(x + 1, n - 1)];
  const float u = (a.x + b.x + c.x + d.x) / 4, v = (a.y + b.y + c.y + d.y) / 4;
  const float3 g = gradient[y * n + x];
  const float t = (g.x * u + g.y * v + g.z) / (0.2f + g.x * g.x + g.y * g.y);
  next[y * n + x] = {u - g.x * t, v - g.y * t};
}
struct Change {
  const float2 *next, *flow;
  __device__ double operator()(long p) const {
    const float2 a = next[p], b = flow[p];
    return fabsf(a.x - b.x) + fabsf(a.y - b.y);
  }
};

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 2048), maxSweeps = config.get("maxSweeps", 200), count = n * n;
  const float* first = generate<float>(count, [n] __device__(long p) { return scene(p / n + 1, p % n + 1); });
  const float* second = generate<float>(count, [n] __device__(long p) { return scene(p / n + 1 - 0.4, p % n + 1 - 0.7); });
  float3* gradient = zeros<float3>(count);
  float2 *flow = zeros<float2>(count), *next = zeros<float2>(count);
  LibrarySum sum;
  timed(config, [&] {
    gradients<<<tiles(n, n), kTile>>>(gradient, first, second, n);
    CHECK(cudaMemsetAsync(flow, 0, count * sizeof(float2)));
    int sweeps = 0;
    double change;
    do {
      sweep<<<tiles(n, n), kTile>>>(next, flow, gradient, n);
      change = sum(count, Change{next, flow});
      std::swap(flow, next);
    } while (change / count > 1e-3 && ++sweeps < maxSweeps);
  });
  checksum(generate<float>(count, [flow] __device__(long p) { return flow[p].x + 2 * flow[p].y; }), count);
}
