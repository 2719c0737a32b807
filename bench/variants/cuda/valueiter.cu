// Value iteration: a copy, a thread to a state, and CUB for the largest change, which the host tests.
#include <cfloat>
#include <cuda/functional>
#include "grid.cuh"
#include "library_sum.cuh"

__global__ void backup(double* __restrict__ value, const double* __restrict__ old, const double* __restrict__ reward,
                       const bool* __restrict__ wall, int n) {
  const int i = rowId(), j = colId(), s = i * n + j;
  if (i >= n || j >= n || wall[s]) return;
  const int di[4] = {-1, 0, 1, 0}, dj[4] = {0, 1, 0, -1};
  double reached[4], best = -DBL_MAX;
  for (int a = 0; a < 4; ++a) {
    const int next = (i + di[a] + n) % n * n + (j + dj[a] + n) % n;
    reached[a] = wall[next] ? old[s] : old[next];
  }
  for (int a = 0; a < 4; ++a) best = fmax(best, 0.8 * reached[a] + 0.1 * (reached[(a + 1) % 4] + reached[(a + 3) % 4]));
  value[s] = reward[s] + 0.9 * best;
}
struct Change {
  const double *a, *b;
  __device__ double operator()(int s) const { return fabs(a[s] - b[s]); }
};

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1536), count = n * n;
  const bool* wall = generate<bool>(count, [] __device__(long s) { return rough(s) < 0.15; });
  const double* reward = generate<double>(count, [] __device__(long s) { return rough(s) > 0.99 ? 1.0 : -0.01; });
  double *value = zeros<double>(count), *old = zeros<double>(count);
  LibrarySum library;
  int sweeps = 0;
  timed(config, [&] {
    CHECK(cudaMemsetAsync(value, 0, count * sizeof(double)));
    sweeps = 0;
    do {
      copy(old, value, count);
      backup<<<tiles(n, n), kTile>>>(value, old, reward, wall, n);
      CHECK(cub::DeviceReduce::TransformReduce(library.scratch, library.bytes, thrust::counting_iterator<int>(0), library.result, count,
                                               cuda::maximum<>{}, Change{value, old}, 0.0));
      ++sweeps;
    } while (fetch(library.result) > 1e-4);
  });
  checksum(value, count);
  checksum(double(sweeps));
}
