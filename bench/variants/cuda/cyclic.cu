// Cyclic reduction: a launch to a level, and a thread to an equation.
#include "common.cuh"

__global__ void assemble(double* a, double* b, double* c, double* r, long n) {
  if (long i = threadId() + 1; i <= n) a[i] = -1, b[i] = 2.01 + noise(i), c[i] = -1, r[i] = noise(i + 7);
}
__global__ void eliminate(double* __restrict__ a, double* __restrict__ b, double* __restrict__ c, double* __restrict__ r, long h, long n) {
  const long i = 2 * h * (threadId() + 1);
  if (i > n) return;
  const double below = -a[i] / b[i - h], above = -c[i] / b[i + h];
  b[i] += below * c[i - h] + above * a[i + h];
  r[i] += below * r[i - h] + above * r[i + h];
  a[i] = below * a[i - h];
  c[i] = above * c[i + h];
}
__global__ void substitute(double* __restrict__ x, const double* __restrict__ a, const double* __restrict__ b,
                           const double* __restrict__ c, const double* __restrict__ r, long h, long n) {
  if (long i = h + 2 * h * threadId(); i <= n) x[i] = (r[i] - a[i] * x[i - h] - c[i] * x[i + h]) / b[i];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const long levels = config.get("levels", 24), n = (1L << levels) - 1;
  double *a = zeros<double>(n + 1), *b = zeros<double>(n + 1), *c = zeros<double>(n + 1), *r = zeros<double>(n + 1);
  double* x = zeros<double>(n + 2);
  timed(config, [&] {
    assemble<<<blocks(n), 256>>>(a, b, c, r, n);
    for (long h = 1; 2 * h <= n; h *= 2) eliminate<<<blocks(n / (2 * h)), 256>>>(a, b, c, r, h, n);
    for (long h = (n + 1) / 2; h >= 1; h /= 2) substitute<<<blocks((n + 1) / (2 * h)), 256>>>(x, a, b, c, r, h, n);
  });
  checksum(x, n + 2);
}
