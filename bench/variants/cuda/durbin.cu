// Levinson-Durbin: three queued kernels to a step, with the scalars on the device and one block for the dot product.
#include "block_sum.cuh"
#include "grid.cuh"

struct Scalars { double alpha, beta; };

__global__ void start(Scalars* s, double* y, const double* r) { *s = {-r[0], 1}, y[0] = -r[0]; }
__global__ void reflect(Scalars* s, const double* __restrict__ r, const double* __restrict__ y, int k) {
  double sum = 0;
  for (int i = threadIdx.x; i < k; i += 256) sum += r[k - i - 1] * y[i];
  sum = blockSum(sum);
  if (threadIdx.x) return;
  s->beta *= 1 - s->alpha * s->alpha;
  s->alpha = -(r[k] + sum) / s->beta;
}
__global__ void update(double* __restrict__ z, const double* __restrict__ y, const Scalars* s, int k) {
  if (const int i = colId(); i < k) z[i] = y[i] + s->alpha * y[k - i - 1];
}
__global__ void keep(double* __restrict__ y, const double* __restrict__ z, const Scalars* s, int k) {
  if (const int i = colId(); i <= k) y[i] = i < k ? z[i] : s->alpha;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1200);
  double* r = generate<double>(n, [] __device__(long i) { return -(0.2 + 0.2 * noise(i)) / ((i + 1) * (i + 1)); });
  double *y = zeros<double>(n), *z = zeros<double>(n);
  Scalars* s = zeros<Scalars>(1);
  timed(config, [&] {
    start<<<1, 1>>>(s, y, r);
    for (int k = 1; k < n; ++k) {
      reflect<<<1, 256>>>(s, r, y, k);
      update<<<blocks(k), 256>>>(z, y, s, k);
      keep<<<blocks(k + 1), 256>>>(y, z, s, k);
    }
  });
  checksum(y, n);
}
