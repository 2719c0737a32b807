// Heat conduction on triangles: a thread to an element with global atomics, then a thread to a node.
#include "grid.cuh"
struct Triangle { int corner[3]; };

__global__ void assemble(double* __restrict__ load, const Triangle* __restrict__ triangles, const double2* __restrict__ nodes,
                         const double* __restrict__ t, int count) {
  const long e = threadId();
  if (e >= count) return;
  const Triangle own = triangles[e];
  double b[3], c[3], gx = 0, gy = 0;
  for (int v = 0; v < 3; ++v) {
    const double2 p = nodes[own.corner[(v + 1) % 3]], q = nodes[own.corner[(v + 2) % 3]];
    b[v] = p.y - q.y, c[v] = q.x - p.x;
    gx += b[v] * t[own.corner[v]], gy += c[v] * t[own.corner[v]];
  }
  const double scale = 0.5 / fabs(b[0] * c[1] - b[1] * c[0]);
  for (int v = 0; v < 3; ++v) atomicAdd(&load[own.corner[v]], scale * (b[v] * gx + c[v] * gy));
}
__global__ void advance(double* __restrict__ t, double* __restrict__ load, int n) {
  if (long v = threadId(); v < n) t[v] -= 0.05 * load[v], load[v] = 0;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int side = config.get("side", 1500), steps = config.get("steps", 30), n = side * side, count = 2 * (side - 1) * (side - 1);
  const double2* nodes = generate<double2>(n, [side] __device__(long v) { return double2{v % side + 0.3 * rough(v), v / side + 0.3 * noise(v)}; });
  const double* start = generate<double>(n, [] __device__(long v) { return rough(v + 3); });
  const Triangle* triangles = generate<Triangle>(count, [side] __device__(long e) {
    const int v = e / 2 / (side - 1) * side + e / 2 % (side - 1), up = v + side;
    return e % 2 == 0 ? Triangle{{v, v + 1, up}} : Triangle{{v + 1, up + 1, up}};
  });
  double *t = zeros<double>(n), *load = zeros<double>(n);
  timed(config, [&] {
    copy(t, start, n);
    for (int s = 0; s < steps; ++s) {
      assemble<<<blocks(count), 256>>>(load, triangles, nodes, t, count);
      advance<<<blocks(n), 256>>>(t, load, n);
    }
  });
  checksum(t, n);
}
