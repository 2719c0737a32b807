// Gauss elimination with complete pivoting: CUB finds the pivot, which stays on the device.
// tolerance: 1e-7
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include "grid.cuh"

struct Pivot { double size; int row, col; };
struct Candidate {
  const double* a;
  int k, n;
  __device__ Pivot operator()(int p) const {
    const int i = k + p / (n - k), j = k + p % (n - k);
    return {fabs(a[i * (n + 1) + j]), i, j};
  }
};
struct Larger {
  __device__ Pivot operator()(Pivot a, Pivot b) const {
    if (a.size != b.size) return a.size > b.size ? a : b;
    return a.row < b.row || (a.row == b.row && a.col < b.col) ? a : b;
  }
};
template <class T> __device__ void exchange(T& a, T& b) { const T t = a; a = b; b = t; }
__global__ void number(int* unknown, int n) {
  if (int i = threadId(); i < n) unknown[i] = i;
}
__global__ void swapRows(double* a, const Pivot* pivot, int k, int n) {
  if (int j = threadId(); j <= n) exchange(a[k * (n + 1) + j], a[pivot->row * (n + 1) + j]);
}
__global__ void swapColumns(double* a, int* unknown, const Pivot* pivot, int k, int n) {
  const int i = threadId(), q = pivot->col;
  if (i < n) exchange(a[i * (n + 1) + k], a[i * (n + 1) + q]);
  if (i == 0) exchange(unknown[k], unknown[q]);
}
__global__ void eliminate(double* a, int k, int n) {
  const int i = k + 1 + rowId(), j = k + 1 + colId(), w = n + 1;
  if (i < n && j <= n) a[i * w + j] -= a[i * w + k] / a[k * w + k] * a[k * w + j];
}
__global__ void substitute(double* a, double* x, const int* unknown, int k, int n) {
  const int i = threadId(), w = n + 1;
  if (i > k) return;
  const double value = a[k * w + n] / a[k * w + k];
  if (i == k) x[unknown[k]] = value;
  else a[i * w + n] -= value * a[i * w + k];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 384), size = n * (n + 1);
  const double* input = generate<double>(size, [] __device__(long p) { return rough(p) + noise(p) / 997 - 0.5; });
  double *a = zeros<double>(size), *x = zeros<double>(n);
  int* unknown = zeros<int>(n);
  Pivot* pivot = zeros<Pivot>(1);
  size_t bytes = 1 << 22;
  char* scratch = zeros<char>(bytes);
  timed(config, [&] {
    copy(a, input, size);
    number<<<blocks(n), 256>>>(unknown, n);
    for (int k = 0; k < n; ++k) {
      CHECK(cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0), pivot, (n - k) * (n - k), Larger{},
                                               Candidate{a, k, n}, Pivot{-1, 0, 0}));
      swapRows<<<blocks(n + 1), 256>>>(a, pivot, k, n);
      swapColumns<<<blocks(n), 256>>>(a, unknown, pivot, k, n);
      if (k + 1 < n) eliminate<<<tiles(n - k - 1, n - k), kTile>>>(a, k, n);
    }
    for (int k = n - 1; k >= 0; --k) substitute<<<blocks(k + 1), 256>>>(a, x, unknown, k, n);
  });
  checksum(generate<double>(n, [x] __device__(long i) { return fabs(x[i]); }), n);
}
