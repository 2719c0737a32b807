// Max pooling, 3x3 with stride 2: a thread to each output.
#include <cmath>
#include "grid.cuh"

__global__ void pool(float* __restrict__ out, const float* __restrict__ in, int count, int side, int small) {
  const int at = colId();
  if (at >= count) return;
  const int x = at % small, y = at / small % small, plane = at / small / small;
  const float* window = in + (long(plane) * side + 2 * y) * side + 2 * x;
  float most = -INFINITY;
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j) most = fmaxf(most, window[i * side + j]);
  out[at] = most;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int planes = config.get("batch", 128) * config.get("channels", 96), side = config.get("side", 111);
  const int passes = config.get("passes", 6), small = (side - 3) / 2 + 1, count = planes * small * small;
  float *in = generate<float>(long(planes) * side * side, [] __device__(long i) { return rough(i); }), *out = zeros<float>(count);
  timed(config, [&] {
    for (int p = 0; p < passes; ++p) pool<<<blocks(count), 256>>>(out, in, count, side, small);
  });
  checksum(out, count);
}
