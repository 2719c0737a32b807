// Coulomb potential with a cutoff on a 3-D lattice: a thread to each point, which reads the 27 bins around it.
// tolerance: 1e-5 (single precision)
#include "grid.cuh"

constexpr int kCell = 8;

__global__ void potential(float* __restrict__ out, const float4* __restrict__ atoms, const int* __restrict__ count, int bins, int perBin) {
  const int i = blockIdx.z, j = rowId(), k = colId(), n = bins * kCell;
  if (j >= n || k >= n) return;
  float energy = 0;
  for (int a = max(i / kCell - 1, 0); a <= min(i / kCell + 1, bins - 1); ++a)
    for (int b = max(j / kCell - 1, 0); b <= min(j / kCell + 1, bins - 1); ++b)
      for (int c = max(k / kCell - 1, 0); c <= min(k / kCell + 1, bins - 1); ++c) {
        const int bin = (a * bins + b) * bins + c;
        for (int s = 0; s < count[bin]; ++s) {
          const float4 atom = atoms[bin * perBin + s];
          const float dx = atom.x - i, dy = atom.y - j, dz = atom.z - k, r2 = dx * dx + dy * dy + dz * dz;
          if (r2 < kCell * kCell) {
            const float fade = 1 - r2 / (kCell * kCell);
            energy += atom.w / sqrtf(r2 + 0.01f) * (fade * fade);
          }
        }
      }
  out[(i * n + j) * n + k] = energy;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int bins = config.get("bins", 32), perBin = config.get("perBin", 16), n = bins * kCell;
  int* count = generate<int>(bins * bins * bins, [perBin] __device__(long i) { return 1 + pick(i, perBin); });
  float4* atoms = generate<float4>(bins * bins * bins * perBin, [bins, perBin] __device__(long i) {
    const long bin = i / perBin;
    return make_float4((bin / bins / bins + rough(4 * i)) * kCell, (bin / bins % bins + rough(4 * i + 1)) * kCell,
                       (bin % bins + rough(4 * i + 2)) * kCell, rough(4 * i + 3));
  });
  float* out = zeros<float>(n * n * n);
  timed(config, [&] { potential<<<tiles(n, n, n), kTile>>>(out, atoms, count, bins, perBin); });
  checksum(out, n * n * n);
}
