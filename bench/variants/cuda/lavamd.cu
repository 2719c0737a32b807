// Particle potentials and forces in a 3-D grid of boxes: a thread to each particle.
#include "grid.cuh"

struct Particle { double x, y, z, v, charge; };
struct Force { double v, x, y, z; };

__global__ void interact(Force* __restrict__ forces, const Particle* __restrict__ particles, int side, int perBox) {
  const int at = colId(), box = at / perBox;
  if (box >= side * side * side) return;
  const int i = box / (side * side), j = box / side % side, k = box % side;
  const Particle me = particles[at];
  Force f{};
  for (int a = max(i - 1, 0); a <= min(i + 1, side - 1); ++a)
    for (int b = max(j - 1, 0); b <= min(j + 1, side - 1); ++b)
      for (int c = max(k - 1, 0); c <= min(k + 1, side - 1); ++c)
        for (int q = 0; q < perBox; ++q) {
          const Particle& other = particles[((a * side + b) * side + c) * perBox + q];
          const double r2 = me.v + other.v - (me.x * other.x + me.y * other.y + me.z * other.z);
          const double w = other.charge * exp(-0.5 * r2);
          f.v += w;
          f.x += 2 * w * (me.x - other.x);
          f.y += 2 * w * (me.y - other.y);
          f.z += 2 * w * (me.z - other.z);
        }
  forces[at] = f;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int side = config.get("side", 16), perBox = config.get("perBox", 100), n = side * side * side * perBox;
  Particle* particles = generate<Particle>(n, [] __device__(long i) {
    return Particle{rough(5 * i), rough(5 * i + 1), rough(5 * i + 2), rough(5 * i + 3), rough(5 * i + 4)};
  });
  Force* f = zeros<Force>(n);
  timed(config, [&] { interact<<<blocks(n), 256>>>(f, particles, side, perBox); });
  checksum(generate<double>(n, [f] __device__(long i) { return f[i].v + fabs(f[i].x) + 2 * fabs(f[i].y) + 3 * fabs(f[i].z); }), n);
}
