// Travel times in a 3-D grid: a stencil, CUB for the largest fall, which the host reads, and a copy of the interior.
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include "grid.cuh"

__device__ int padded(int i, int j, int k, int n) { return ((i + 1) * (n + 2) + j + 1) * (n + 2) + k + 1; }

struct Fall {
  const float *t, *next;
  int n;
  __device__ float operator()(int p) const {
    const int at = padded(p / n / n, p / n % n, p % n, n);
    return t[at] - next[at];
  }
};
struct Most {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

__global__ void reset(float* t, int size, int n) {
  if (const int i = colId(); i < size) t[i] = i == padded(n / 2 - 1, n / 2 - 1, n / 2 - 1, n) ? 0 : 1e6f;
}
__global__ void relax(float* __restrict__ next, const float* __restrict__ t, const float* __restrict__ cost, int n) {
  const int i = blockIdx.z, j = rowId(), k = colId(), at = padded(i, j, k, n), row = n + 2, plane = row * row;
  if (j >= n || k >= n) return;
  const float least = fminf(fminf(t[at - plane], t[at + plane]), fminf(fminf(t[at - row], t[at + row]), fminf(t[at - 1], t[at + 1])));
  next[at] = fminf(t[at], cost[(i * n + j) * n + k] + least);
}
__global__ void keep(float* __restrict__ t, const float* __restrict__ next, int n) {
  const int j = rowId(), k = colId(), at = padded(blockIdx.z, j, k, n);
  if (j < n && k < n) t[at] = next[at];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 128), size = (n + 2) * (n + 2) * (n + 2);
  float* cost = generate<float>(n * n * n, [] __device__(long i) { return 1 + rough(i); });
  float *t = zeros<float>(size), *next = zeros<float>(size), *most = zeros<float>(1);
  size_t bytes = 1 << 22;
  char* scratch = zeros<char>(bytes);
  int rounds = 0;
  timed(config, [&] {
    reset<<<blocks(size), 256>>>(t, size, n);
    rounds = 0;
    for (float fall = 1; fall > 0; ++rounds) {
      relax<<<tiles(n, n, n), kTile>>>(next, t, cost, n);
      CHECK(cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0), most, n * n * n, Most{}, Fall{t, next, n}, 0.0f));
      keep<<<tiles(n, n, n), kTile>>>(t, next, n);
      fall = fetch(most);
    }
  });
  checksum(generate<float>(n * n * n, [t, n] __device__(long p) { return t[padded(p / n / n, p / n % n, p % n, n)]; }), n * n * n);
  checksum(rounds);
}
