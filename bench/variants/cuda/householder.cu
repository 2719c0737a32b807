// Householder QR: CUB for the column's norm, which stays on the device, then three kernels.
// tolerance: 1e-8
#include "grid.cuh"
#include "library_sum.cuh"

struct ColumnSquare {
  const double* top;
  int n;
  __device__ double operator()(int i) const { return top[i * n] * top[i * n]; }
};
__global__ void reflector(double* __restrict__ v, double* __restrict__ beta, const double* __restrict__ a,
                          const double* __restrict__ squares, int k, int m, int n) {
  const int i = k + threadId();
  if (i >= m) return;
  double x = a[i * n + k];
  if (i == k) {
    const double norm = sqrt(*squares);
    *beta = 1 / (norm * (norm + fabs(x)));
    x += x > 0 ? norm : -norm;
  }
  v[i] = x;
}
__global__ void project(double* __restrict__ w, const double* __restrict__ v, const double* __restrict__ a,
                        const double* __restrict__ beta, int k, int m, int n) {
  const int j = k + threadId();
  if (j >= n) return;
  double s = 0;
  for (int i = k; i < m; ++i) s += v[i] * a[i * n + j];
  w[j] = *beta * s;
}
__global__ void update(double* __restrict__ a, const double* __restrict__ v, const double* __restrict__ w, int k, int m, int n) {
  const int i = k + rowId(), j = k + colId();
  if (i < m && j < n) a[i * n + j] -= v[i] * w[j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int m = config.get("m", 512), n = config.get("n", 256);
  const double* input = generate<double>(m * n, [] __device__(long p) { return rough(p) - 0.5; });
  double *a = zeros<double>(m * n), *v = zeros<double>(m), *w = zeros<double>(n), *beta = zeros<double>(1);
  LibrarySum sum;
  timed(config, [&] {
    copy(a, input, m * n);
    for (int k = 0; k < n; ++k) {
      CHECK(cub::DeviceReduce::TransformReduce(sum.scratch, sum.bytes, thrust::counting_iterator<int>(0), sum.result, m - k,
                                               cuda::std::plus<>{}, ColumnSquare{a + k * n + k, n}, 0.0));
      reflector<<<blocks(m - k), 256>>>(v, beta, a, sum.result, k, m, n);
      project<<<blocks(n - k), 256>>>(w, v, a, beta, k, m, n);
      update<<<tiles(m - k, n - k), kTile>>>(a, v, w, k, m, n);
    }
  });
  checksum(generate<double>(m * n, [a] __device__(long p) { return fabs(a[p]); }), m * n);
}
