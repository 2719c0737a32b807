// Euler's equations in 1D: CUB for the fastest wave, which the host reads, then fluxes and an update.
// tolerance: 1e-8
#include <algorithm>
#include <cuda/functional>
#include "grid.cuh"
#include "library_sum.cuh"
constexpr double kGamma = 1.4;

struct State {
  double mass, momentum, energy;
  __device__ double pressure() const { return (kGamma - 1) * (energy - 0.5 * momentum * momentum / mass); }
  __device__ double speed() const { return fabs(momentum / mass) + sqrt(kGamma * pressure() / mass); }
  __device__ State flux() const {
    const double u = momentum / mass, p = pressure();
    return {momentum, momentum * u + p, (energy + p) * u};
  }
};
__device__ State operator+(State a, State b) { return {a.mass + b.mass, a.momentum + b.momentum, a.energy + b.energy}; }
__device__ State operator-(State a, State b) { return {a.mass - b.mass, a.momentum - b.momentum, a.energy - b.energy}; }
__device__ State operator*(double s, State a) { return {s * a.mass, s * a.momentum, s * a.energy}; }
struct Speed {
  __device__ double operator()(const State& s) const { return s.speed(); }
};
__global__ void fluxes(State* __restrict__ f, const State* __restrict__ u, int n) {
  const long i = threadId();
  if (i > n) return;
  const State l = u[i], r = u[i + 1];
  f[i] = 0.5 * (l.flux() + r.flux() - fmax(l.speed(), r.speed()) * (r - l));
}
__global__ void update(State* __restrict__ u, const State* __restrict__ f, double dt, int n) {
  if (long i = threadId() + 1; i <= n) u[i] = u[i] - dt * (f[i] - f[i - 1]);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1 << 20), duration = config.get("duration", 25);
  const State* start = generate<State>(n + 2, [] __device__(long i) {
    return i / 100 % 2 == 0 ? State{1 + 0.1 * noise(i), 0, 2.5} : State{0.125, 0, 0.25};
  });
  State *u = zeros<State>(n + 2), *f = zeros<State>(n + 1);
  LibrarySum library;
  timed(config, [&] {
    copy(u, start, n + 2);
    for (double t = 0; t < duration;) {
      CHECK(cub::DeviceReduce::TransformReduce(library.scratch, library.bytes, u, library.result, n + 2, cuda::maximum<>{}, Speed{}, 0.0));
      const double dt = std::min(0.5 / fetch(library.result), duration - t);
      fluxes<<<blocks(n + 1), 256>>>(f, u, n);
      update<<<blocks(n), 256>>>(u, f, dt, n);
      t += dt;
    }
  });
  checksum(generate<double>(n + 2, [u] __device__(long i) { return u[i].pressure(); }), n + 2);
}
