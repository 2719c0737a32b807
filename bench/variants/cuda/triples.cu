// The triples correction: a thread to an element of the rank-6 tensor, and CUB for the energy.
#include "library_sum.cuh"

struct Index { int a, b, c, i, j, k; };
__device__ inline Index split(int p, int o, int v) {
  Index x;
  x.k = p % o, p /= o;
  x.j = p % o, p /= o;
  x.i = p % o, p /= o;
  x.c = p % v, p /= v;
  x.b = p % v, x.a = p / v;
  return x;
}
__global__ void contract(double* __restrict__ t3, const double* __restrict__ t2, const double* __restrict__ hole,
                         const double* __restrict__ particle, int o, int v, int count) {
  const int p = threadId();
  if (p >= count) return;
  const auto [a, b, c, i, j, k] = split(p, o, v);
  double s = 0;
  for (int d = 0; d < v; ++d) s += t2[((a * v + d) * o + i) * o + j] * particle[((d * v + b) * v + c) * o + k];
  for (int l = 0; l < o; ++l) s -= t2[((a * v + b) * o + i) * o + l] * hole[((c * o + l) * o + j) * o + k];
  t3[p] = s;
}
struct Term {
  const double *t3, *low, *high;
  int o, v;
  __device__ double operator()(long p) const {
    const Index x = split(p, o, v);
    return t3[p] * t3[p] / (low[x.i] + low[x.j] + low[x.k] - high[x.a] - high[x.b] - high[x.c]);
  }
};
double* tensor(int np, int nq, int nr, int ns, int seed) {
  return generate<double>(np * nq * nr * ns, [=] __device__(long x) {
    const long s = x % ns, r = x / ns % nr, q = x / ns / nr % nq, p = x / ns / nr / nq;
    return rough(((p * 41 + q) * 41 + r) * 41 + s + seed) - 0.3;
  });
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int o = config.get("occupied", 12), v = config.get("unoccupied", 32), count = v * v * v * o * o * o;
  const double *t2 = tensor(v, v, o, o, 1), *hole = tensor(v, o, o, o, 2), *particle = tensor(v, v, v, o, 3);
  const double* low = generate<double>(o, [] __device__(long i) { return -1 - noise(i); });
  const double* high = generate<double>(v, [] __device__(long a) { return 1 + noise(a + 50); });
  double *t3 = zeros<double>(count), energy = 0;
  LibrarySum sum;
  timed(config, [&] {
    contract<<<blocks(count), 256>>>(t3, t2, hole, particle, o, v, count);
    energy = sum(count, Term{t3, low, high, o, v});
  });
  checksum(t3, count);
  checksum(energy);
}
