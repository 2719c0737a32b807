// Discrete-ordinates transport: a launch to a diagonal plane, with a thread to a cell's angle.
#include "common.cuh"
struct Ordinate { double mu, eta, xi, weight; };

__global__ void scatter(double* __restrict__ source, const double* __restrict__ sigma, const double* __restrict__ flux, int cells) {
  if (long c = threadId(); c < cells) source[c] = 1 + 0.6 * sigma[c] * flux[c];
}
__global__ void sweep(double* psi, const double* __restrict__ source, const double* __restrict__ sigma,
                      const Ordinate* __restrict__ rays, int plane, int n, int angles) {
  const int t = threadId(), a = t % angles, j = t / angles % n + 1, i = t / angles / n + 1, k = plane - i - j;
  if (i > n || k < 1 || k > n) return;
  const Ordinate ray = rays[a];
  const int c = ((i - 1) * n + j - 1) * n + k - 1;
  const long dk = angles, dj = dk * (n + 1), di = dj * (n + 1), p = i * di + j * dj + k * dk + a;
  psi[p] = (source[c] + ray.mu * psi[p - di] + ray.eta * psi[p - dj] + ray.xi * psi[p - dk]) / (sigma[c] + ray.mu + ray.eta + ray.xi);
}
__global__ void moment(double* __restrict__ flux, const double* __restrict__ psi, const Ordinate* __restrict__ rays, int n, int angles) {
  const int c = threadId(), k = c % n + 1, j = c / n % n + 1, i = c / n / n + 1;
  if (i > n) return;
  double s = 0;
  for (int a = 0; a < angles; ++a) s += rays[a].weight * psi[long((i * (n + 1) + j) * (n + 1) + k) * angles + a];
  flux[c] = s;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 96), angles = config.get("angles", 32), iterations = config.get("iterations", 3), cells = n * n * n;
  const Ordinate* rays = generate<Ordinate>(angles, [angles] __device__(long a) {
    return Ordinate{0.1 + noise(a + 1), 0.1 + noise(a + 101), 0.1 + rough(a + 1), 1.0 / angles};
  });
  const double* sigma = generate<double>(cells, [n] __device__(long c) { return 0.5 + rough(c + n * n + n + 1); });
  double *psi = zeros<double>(long(n + 1) * (n + 1) * (n + 1) * angles), *flux = zeros<double>(cells), *source = zeros<double>(cells);
  timed(config, [&] {
    CHECK(cudaMemsetAsync(flux, 0, cells * sizeof(double)));
    for (int t = 0; t < iterations; ++t) {
      scatter<<<blocks(cells), 256>>>(source, sigma, flux, cells);
      for (int plane = 3; plane <= 3 * n; ++plane) sweep<<<blocks(n * n * angles), 256>>>(psi, source, sigma, rays, plane, n, angles);
      moment<<<blocks(cells), 256>>>(flux, psi, rays, n, angles);
    }
  });
  checksum(flux, cells);
}
