// The spectral-element Laplacian: a thread to a node.
#include "grid.cuh"
constexpr int P = 8;
struct Metric { double g[6]; };

__global__ void gradient(double3* __restrict__ grad, const double* __restrict__ u, const double* __restrict__ dm,
                         const Metric* __restrict__ metric, int count) {
  const int at = threadId(), i = at % P, j = at / P % P, k = at / (P * P) % P;
  if (at >= count) return;
  double r = 0, s = 0, t = 0;
  for (int l = 0; l < P; ++l) {
    r += dm[i * P + l] * u[at + (l - i)];
    s += dm[j * P + l] * u[at + (l - j) * P];
    t += dm[k * P + l] * u[at + (l - k) * P * P];
  }
  const double* g = metric[at].g;
  grad[at] = {g[0] * r + g[1] * s + g[2] * t, g[1] * r + g[3] * s + g[4] * t, g[2] * r + g[4] * s + g[5] * t};
}
__global__ void divergence(double* __restrict__ w, const double3* __restrict__ grad, const double* __restrict__ dm, int count) {
  const int at = threadId(), i = at % P, j = at / P % P, k = at / (P * P) % P;
  if (at >= count) return;
  double s = 0;
  for (int l = 0; l < P; ++l)
    s += dm[l * P + i] * grad[at + (l - i)].x + dm[l * P + j] * grad[at + (l - j) * P].y + dm[l * P + k] * grad[at + (l - k) * P * P].z;
  w[at] = s;
}
__global__ void relax(double* __restrict__ u, const double* __restrict__ w, int count) {
  if (long at = threadId(); at < count) u[at] -= 0.005 * w[at];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int count = config.get("elements", 16384) * P * P * P, steps = config.get("steps", 6);
  const double* dm = generate<double>(P * P, [] __device__(long x) {
    const int i = x / P, l = x % P;
    return i == l ? 0.0 : ((i + l) % 2 == 0 ? 1.0 : -1.0) / (i - l);
  });
  const double* start = generate<double>(count, [] __device__(long at) { return rough(at); });
  const Metric* metric = generate<Metric>(count, [] __device__(long at) {
    const double x = noise(at);
    return Metric{{1 + x, 0.1 * x, 0.2 * x, 2 - x, 0.3 * x, 1.5}};
  });
  double *u = zeros<double>(count), *w = zeros<double>(count);
  double3* grad = zeros<double3>(count);
  timed(config, [&] {
    copy(u, start, count);
    for (int t = 0; t < steps; ++t) {
      gradient<<<blocks(count), 256>>>(grad, u, dm, metric, count);
      divergence<<<blocks(count), 256>>>(w, grad, dm, count);
      relax<<<blocks(count), 256>>>(u, w, count);
    }
  });
  checksum(u, count);
}
