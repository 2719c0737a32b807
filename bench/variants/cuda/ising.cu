// Metropolis sweeps of a periodic lattice of byte spins: a thread to each site of one colour, and CUB for each sweep's sum.
#include <cub/device/device_reduce.cuh>
#include "grid.cuh"

__device__ unsigned mix(unsigned x) {
  x = (x ^ (x >> 16)) * 0x45d9f3b;
  x = (x ^ (x >> 16)) * 0x45d9f3b;
  return x ^ (x >> 16);
}
__global__ void flip(signed char* spin, int n, int t, int colour) {
  const int i = rowId(), j = 2 * colId() + (i + colour) % 2;
  if (i >= n || j >= n) return;
  const int around = spin[(i + n - 1) % n * n + j] + spin[(i + 1) % n * n + j] + spin[i * n + (j + n - 1) % n] + spin[i * n + (j + 1) % n];
  const int cost = spin[i * n + j] * around;
  const unsigned draw = mix((unsigned(t) * n + i) * n + j) % 1000;
  if (cost <= 0 || draw < (cost == 2 ? 135 : 18)) spin[i * n + j] = -spin[i * n + j];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 4096), sweeps = config.get("sweeps", 40);
  auto* start = generate<signed char>(n * n, [] __device__(long i) { return rough(i) < 0.7 ? 1 : -1; });
  auto* spin = zeros<signed char>(n * n);
  long* magnet = zeros<long>(sweeps);
  size_t bytes = 1 << 22;
  char* scratch = zeros<char>(bytes);
  timed(config, [&] {
    copy(spin, start, n * n);
    for (int t = 1; t <= sweeps; ++t) {
      for (int colour = 0; colour < 2; ++colour) flip<<<tiles(n, n / 2), kTile>>>(spin, n, t, colour);
      CHECK(cub::DeviceReduce::Sum(scratch, bytes, spin, magnet + t - 1, n * n));
    }
  });
  checksum(spin, n * n);
  checksum(magnet, sweeps);
}
