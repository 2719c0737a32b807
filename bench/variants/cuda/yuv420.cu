// RGB to YCbCr 4:2:0 and back: a thread to a pixel or to a chroma sample. The sides are even.
#include "grid.cuh"
using byte = unsigned char;
struct Rgb { byte r, g, b; };

__device__ inline byte saturated(int v) { return min(max(v, 0), 255); }
__global__ void toLuma(byte* __restrict__ luma, const Rgb* __restrict__ picture, int count) {
  if (long i = threadId(); i < count) luma[i] = saturated((77 * picture[i].r + 150 * picture[i].g + 29 * picture[i].b + 128) >> 8);
}
__global__ void toChroma(byte* __restrict__ cb, byte* __restrict__ cr, const Rgb* __restrict__ picture, int height, int width) {
  const int y = rowId(), x = colId();
  if (y >= height / 2 || x >= width / 2) return;
  int r = 0, g = 0, b = 0;
  for (int dy = 0; dy < 2; ++dy)
    for (int dx = 0; dx < 2; ++dx) {
      const Rgb p = picture[(2 * y + dy) * width + 2 * x + dx];
      r += p.r, g += p.g, b += p.b;
    }
  cb[y * (width / 2) + x] = saturated(128 + ((-43 * r - 85 * g + 128 * b + 512) >> 10));
  cr[y * (width / 2) + x] = saturated(128 + ((128 * r - 107 * g - 21 * b + 512) >> 10));
}
__global__ void toRgb(Rgb* __restrict__ picture, const byte* __restrict__ luma, const byte* __restrict__ cb,
                      const byte* __restrict__ cr, int height, int width) {
  const int y = rowId(), x = colId();
  if (y >= height || x >= width) return;
  const int c = y / 2 * (width / 2) + x / 2, l = luma[y * width + x], u = cb[c] - 128, v = cr[c] - 128;
  picture[y * width + x] = {saturated(l + ((359 * v) >> 8)), saturated(l - ((88 * u + 183 * v) >> 8)), saturated(l + ((454 * u) >> 8))};
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int height = config.get("height", 4320), width = config.get("width", 7680), generations = config.get("generations", 6);
  const int count = height * width;
  const Rgb* source = (Rgb*)generate<byte>(3L * count, [] __device__(long p) { return rough(p) * 256; });
  Rgb* picture = zeros<Rgb>(count);
  byte *luma = zeros<byte>(count), *cb = zeros<byte>(count / 4), *cr = zeros<byte>(count / 4);
  timed(config, [&] {
    copy(picture, source, count);
    for (int t = 0; t < generations; ++t) {
      toLuma<<<blocks(count), 256>>>(luma, picture, count);
      toChroma<<<tiles(height / 2, width / 2), kTile>>>(cb, cr, picture, height, width);
      toRgb<<<tiles(height, width), kTile>>>(picture, luma, cb, cr, height, width);
    }
  });
  checksum(generate<int>(count, [picture] __device__(long i) { return picture[i].r + 2 * picture[i].g + 3 * picture[i].b; }), count);
}
