// Correlation matrix: a thread to each column for its statistics, and to each element of the upper triangle for the product.
#include "grid.cuh"

__global__ void means(double* __restrict__ mean, const double* __restrict__ in, int n, int m) {
  const int j = colId();
  if (j >= m) return;
  double s = 0;
  for (int i = 0; i < n; ++i) s += in[i * m + j];
  mean[j] = s / n;
}
__global__ void deviations(double* __restrict__ dev, const double* __restrict__ mean, const double* __restrict__ in, int n, int m) {
  const int j = colId();
  if (j >= m) return;
  double s = 0;
  for (int i = 0; i < n; ++i) s += (in[i * m + j] - mean[j]) * (in[i * m + j] - mean[j]);
  s = sqrt(s / n);
  dev[j] = s <= 0.1 ? 1 : s;
}
__global__ void normalise(double* __restrict__ data, const double* __restrict__ in, const double* __restrict__ mean,
                          const double* __restrict__ dev, int n, int m) {
  const int i = rowId(), j = colId();
  if (i < n && j < m) data[i * m + j] = (in[i * m + j] - mean[j]) / (sqrt(double(n)) * dev[j]);
}
__global__ void correlate(double* __restrict__ corr, const double* __restrict__ data, int n, int m) {
  const int i = rowId(), j = colId();
  if (j >= m || j < i) return;
  if (i == j) {
    corr[i * m + i] = 1;
    return;
  }
  double sum = 0;
  for (int k = 0; k < n; ++k) sum += data[k * m + i] * data[k * m + j];
  corr[i * m + j] = corr[j * m + i] = sum;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("samples", 3000), m = config.get("features", 2000);
  double* in = generate<double>(n * m, [m] __device__(long i) { return rough(i) + noise(i / m); });
  double *data = zeros<double>(n * m), *mean = zeros<double>(m), *dev = zeros<double>(m), *corr = zeros<double>(m * m);
  timed(config, [&] {
    means<<<blocks(m), 256>>>(mean, in, n, m);
    deviations<<<blocks(m), 256>>>(dev, mean, in, n, m);
    normalise<<<tiles(n, m), kTile>>>(data, in, mean, dev, n, m);
    correlate<<<tiles(m, m), kTile>>>(corr, data, n, m);
  });
  checksum(corr, m * m);
}
