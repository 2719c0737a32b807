// Bilinear demosaicing into structs of three bytes: four kernels, one for each colour site.
#include "grid.cuh"

using Byte = unsigned char;
struct Rgb { Byte r, g, b; };

__device__ Byte mean(int a, int b) { return (a + b + 1) / 2; }
__device__ Byte mean(int a, int b, int c, int d) { return (a + b + c + d + 2) / 4; }

template <int Row, int Col> __global__ void site(Rgb* __restrict__ out, const Byte* __restrict__ mosaic, int rows, int cols) {
  const int i = 2 * rowId() + Row, j = 2 * colId() + Col, w = cols + 2;
  if (i >= rows || j >= cols) return;
  const Byte* m = mosaic + (i + 1) * w + j + 1;
  if (Row == Col) {
    const Byte cross = mean(m[-w], m[w], m[-1], m[1]), corners = mean(m[-w - 1], m[-w + 1], m[w - 1], m[w + 1]);
    out[i * cols + j] = Row ? Rgb{corners, cross, *m} : Rgb{*m, cross, corners};
  } else {
    const Byte beside = mean(m[-1], m[1]), above = mean(m[-w], m[w]);
    out[i * cols + j] = Row ? Rgb{above, *m, beside} : Rgb{beside, *m, above};
  }
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int rows = config.get("rows", 6000), cols = config.get("cols", 8000), frames = config.get("frames", 10);
  Byte* mosaic = generate<Byte>((rows + 2) * (cols + 2), [] __device__(long i) { return rough(i) * 256; });
  Rgb* picture = zeros<Rgb>(rows * cols);
  const dim3 grid = tiles((rows + 1) / 2, (cols + 1) / 2);
  timed(config, [&] {
    for (int f = 0; f < frames; ++f) {
      site<0, 0><<<grid, kTile>>>(picture, mosaic, rows, cols);
      site<0, 1><<<grid, kTile>>>(picture, mosaic, rows, cols);
      site<1, 0><<<grid, kTile>>>(picture, mosaic, rows, cols);
      site<1, 1><<<grid, kTile>>>(picture, mosaic, rows, cols);
    }
  });
  checksum(generate<int>(rows * cols, [picture] __device__(long i) { return picture[i].r + 2 * picture[i].g + 3 * picture[i].b; }), rows * cols);
}
