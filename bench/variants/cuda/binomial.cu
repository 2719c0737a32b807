// European calls by binomial trees: a thread to each option, with its tree in a local array.
// tolerance: 1e-4 (single precision)
#include "grid.cuh"

constexpr int kDepth = 128;

__global__ void price(float* __restrict__ call, const float* __restrict__ spots, const float* __restrict__ strikes,
                      const float* __restrict__ years, int n) {
  const int i = colId();
  if (i >= n) return;
  const float spot = spots[i], strike = strikes[i], dt = years[i] / kDepth, move = 0.3f * sqrtf(dt), growth = expf(0.02f * dt);
  const float up = expf(move), down = 1 / up;
  const float pUp = (growth - down) / (up - down) / growth, pDown = 1 / growth - pUp;
  float value[kDepth + 1];
  for (int j = 0; j <= kDepth; ++j) value[j] = fmaxf(spot * expf(move * (2 * j - kDepth)) - strike, 0);
  for (int level = kDepth; level >= 1; --level)
    for (int j = 0; j < level; ++j) value[j] = pUp * value[j + 1] + pDown * value[j];
  call[i] = value[0];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 500000);
  float* spot = generate<float>(n, [] __device__(long i) { return 20 + 30 * noise(i); });
  float* strike = generate<float>(n, [] __device__(long i) { return 10 + 40 * rough(i); });
  float* years = generate<float>(n, [n] __device__(long i) { return 0.25 + 4 * rough(i + n); });
  float* call = zeros<float>(n);
  timed(config, [&] { price<<<blocks(n), 256>>>(call, spot, strike, years, n); });
  checksum(call, n);
}
