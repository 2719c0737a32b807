// Shallow water by Lax-Friedrichs with periodic borders: one kernel to a step, and swapped pointers.
#include <utility>
#include "grid.cuh"

__global__ void advance(double* __restrict__ hn, double* __restrict__ un, double* __restrict__ vn, const double* __restrict__ h,
                        const double* __restrict__ u, const double* __restrict__ v, int n) {
  const int i = rowId(), j = colId(), at = i * n + j;
  if (i >= n || j >= n) return;
  const double g = 9.81, c = 0.02;
  const int N = (i + n - 1) % n * n + j, S = (i + 1) % n * n + j, W = i * n + (j + n - 1) % n, E = i * n + (j + 1) % n;
  const double uN = u[N] / h[N], uS = u[S] / h[S], vW = v[W] / h[W], vE = v[E] / h[E];
  hn[at] = 0.25 * (h[N] + h[S] + h[W] + h[E]) - c * (u[S] - u[N] + v[E] - v[W]);
  un[at] = 0.25 * (u[N] + u[S] + u[W] + u[E]) - c * (u[S] * uS - u[N] * uN + 0.5 * g * (h[S] * h[S] - h[N] * h[N]) + u[E] * vE - u[W] * vW);
  vn[at] = 0.25 * (v[N] + v[S] + v[W] + v[E]) - c * (v[E] * vE - v[W] * vW + 0.5 * g * (h[E] * h[E] - h[W] * h[W]) + v[S] * uS - v[N] * uN);
}

__global__ void fill(double* p, double value, int size) {
  if (const int i = colId(); i < size) p[i] = value;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 2048), steps = config.get("steps", 60), size = n * n;
  double* h0 = generate<double>(size, [] __device__(long i) { return 1 + 0.1 * rough(i); });
  double *h = zeros<double>(size), *u = zeros<double>(size), *v = zeros<double>(size);
  double *hn = zeros<double>(size), *un = zeros<double>(size), *vn = zeros<double>(size);
  timed(config, [&] {
    copy(h, h0, size);
    fill<<<blocks(size), 256>>>(u, 0.1, size);
    fill<<<blocks(size), 256>>>(v, 0.2, size);
    for (int t = 0; t < steps; ++t) {
      advance<<<tiles(n, n), kTile>>>(hn, un, vn, h, u, v, n);
      std::swap(h, hn), std::swap(u, un), std::swap(v, vn);
    }
  });
  checksum(h, size);
  checksum(u, size);
  checksum(v, size);
}
