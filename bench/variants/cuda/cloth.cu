// A cloth of springs on an array of structs: two kernels to a step, with a thread to each knot.
#include "grid.cuh"

struct Vec { double x, y, z; };
struct Knot { Vec place, speed; };
__device__ Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vec operator*(double s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ double length(Vec a) { return sqrt(a.x * a.x + a.y * a.y + a.z * a.z); }

__global__ void pull(Vec* __restrict__ force, const Knot* __restrict__ cloth, int n) {
  const int i = rowId(), j = colId();
  if (i >= n || j >= n) return;
  Vec f{0, 0, 9.81};
  for (int di = -1; di <= 1; ++di)
    for (int dj = -1; dj <= 1; ++dj) {
      if ((di == 0 && dj == 0) || i + di < 0 || i + di >= n || j + dj < 0 || j + dj >= n) continue;
      const Vec d = cloth[(i + di) * n + j + dj].place - cloth[i * n + j].place;
      f = f + 50.0 * (1 - sqrt(double(di * di + dj * dj)) / length(d)) * d;
    }
  force[i * n + j] = f;
}
__global__ void advance(Knot* __restrict__ cloth, const Vec* __restrict__ force, int n) {
  const int at = n + colId();
  if (at >= n * n) return;
  Knot& k = cloth[at];
  k.speed = 0.99 * k.speed + 0.01 * force[at];
  k.place = k.place + 0.01 * k.speed;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1024), steps = config.get("steps", 50);
  Knot* start = generate<Knot>(n * n, [n] __device__(long i) { return Knot{{double(i / n), double(i % n), rough(i)}, {0, 0, 0}}; });
  Knot* cloth = zeros<Knot>(n * n);
  Vec* force = zeros<Vec>(n * n);
  timed(config, [&] {
    copy(cloth, start, n * n);
    for (int t = 0; t < steps; ++t) {
      pull<<<tiles(n, n), kTile>>>(force, cloth, n);
      advance<<<blocks(n * n - n), 256>>>(cloth, force, n);
    }
  });
  checksum(generate<double>(n * n, [cloth] __device__(long i) { return cloth[i].place.z; }), n * n);
  checksum(generate<double>(n * n, [cloth] __device__(long i) { return length(cloth[i].speed); }), n * n);
}
