// Triangles at each vertex: a thread to a vertex, global atomics, and CUB for the total.
#include <cub/device/device_scan.cuh>
#include "library_sum.cuh"

__global__ void connect(int* target, const int* first, int n) {
  if (int v = threadId(); v < n)
    for (int e = first[v]; e < first[v + 1]; ++e) target[e] = v + 1 + 3 * (e - first[v]) + pick(e, 3);
}
__global__ void intersect(int* __restrict__ count, double* __restrict__ own, const int* __restrict__ first,
                          const int* __restrict__ target, int n) {
  const int u = threadId();
  if (u >= n) return;
  int total = 0;
  for (int e = first[u]; e < first[u + 1]; ++e) {
    const int v = target[e];
    int a = e + 1, b = first[v], found = 0;
    while (a < first[u + 1] && b < first[v + 1]) {
      if (target[a] < target[b]) ++a;
      else if (target[a] > target[b]) ++b;
      else atomicAdd(&count[target[a]], 1), ++found, ++a, ++b;
    }
    if (found > 0) atomicAdd(&count[u], found), atomicAdd(&count[v], found);
    total += found;
  }
  own[u] = total;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1 << 20);
  const int* degree = generate<int>(n, [n] __device__(long v) { return min(4 + long(rough(v) * 25), (n - 1 - v) / 3); });
  int *first = zeros<int>(n + 1), *count = zeros<int>(n);
  LibrarySum sum;
  CHECK(cub::DeviceScan::InclusiveSum(sum.scratch, sum.bytes, degree, first + 1, n));
  int* target = zeros<int>(fetch(first + n));
  connect<<<blocks(n), 256>>>(target, first, n);
  double *own = zeros<double>(n), total = 0;
  timed(config, [&] {
    CHECK(cudaMemsetAsync(count, 0, n * sizeof(int)));
    intersect<<<blocks(n), 256>>>(count, own, first, target, n);
    total = sum(n, Element{own});
  });
  checksum(count, n);
  checksum(total);
}
