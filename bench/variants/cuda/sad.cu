// Block matching: a thread to each block and offset, then a thread to each block for the best offset.
#include "grid.cuh"

__global__ void differences(unsigned short* __restrict__ sad, const unsigned char* __restrict__ current,
                            const unsigned char* __restrict__ previous, int width, int radius) {
  const int span = 2 * radius + 1, at = colId(), bj = blockIdx.y, bi = blockIdx.z, pitch = width + 2 * radius;
  if (at >= span * span) return;
  const int di = at / span, dj = at % span;
  int total = 0;
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 8; ++j)
      total += abs(int(current[(bi * 8 + i) * width + bj * 8 + j]) - int(previous[(bi * 8 + i + di) * pitch + bj * 8 + j + dj]));
  sad[long(bi * gridDim.y + bj) * span * span + at] = total;
}
__global__ void choose(int* __restrict__ best, const unsigned short* __restrict__ sad, int count, int offsets) {
  const int b = colId();
  if (b >= count) return;
  int least = 65535, at = 0;
  for (int k = 0; k < offsets; ++k)
    if (const int s = sad[long(b) * offsets + k]; s < least) least = s, at = k;
  best[b] = at;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int height = config.get("height", 1080), width = config.get("width", 1920), radius = config.get("radius", 16);
  const int frames = config.get("frames", 2), rows = height / 8, cols = width / 8, offsets = (2 * radius + 1) * (2 * radius + 1);
  auto* current = generate<unsigned char>(height * width, [] __device__(long i) { return rough(i) * 256; });
  auto* previous = generate<unsigned char>((height + 2 * radius) * (width + 2 * radius), [] __device__(long i) { return rough(i + 5) * 256; });
  auto* sad = zeros<unsigned short>(long(rows) * cols * offsets);
  int* best = zeros<int>(rows * cols);
  timed(config, [&] {
    for (int f = 0; f < frames; ++f) {
      differences<<<dim3(blocks(offsets, 128), cols, rows), 128>>>(sad, current, previous, width, radius);
      choose<<<blocks(rows * cols), 256>>>(best, sad, rows * cols, offsets);
    }
  });
  checksum(sad, long(rows) * cols * offsets);
  checksum(best, rows * cols);
}
