// For each case of loops.toy, the time that the bus needs for its bytes.

#include "../support/common.cuh"

constexpr size_t kBytes = size_t{1} << 28;

/// The best of a few copies of pinned memory, in bytes a second, summed over the directions.
static double measure(char* host, char* device, bool goesIn, bool goesOut) {
  cudaStream_t in, out;
  CHECK(cudaStreamCreate(&in));
  CHECK(cudaStreamCreate(&out));
  double least = 1e9;
  for (int run = 0; run < 4; ++run) {
    const auto start = std::chrono::steady_clock::now();
    if (goesIn) CHECK(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice, in));
    if (goesOut) CHECK(cudaMemcpyAsync(host + kBytes, device + kBytes, kBytes, cudaMemcpyDeviceToHost, out));
    CHECK(cudaDeviceSynchronize());
    least = fmin(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return (goesIn + goesOut) * kBytes / least;
}

int main(int argc, char** argv) {
  const double n = Config{argc, argv}.get("n", 12288), bytes = n * n * sizeof(double);
  char *host, *device;
  CHECK(cudaMallocHost(&host, 2 * kBytes));
  CHECK(cudaMalloc(&device, 2 * kBytes));
  const double in = measure(host, device, true, false), out = measure(host, device, false, true);
  const double both = measure(host, device, true, true);
  const struct { const char* name; int in, out; } cases[] = {
      {"sum", 1, 0},     {"fill", 0, 1},            {"triad", 2, 1},  {"row_sums", 1, 0},
      {"stencil", 1, 1}, {"stencil_and_sum", 1, 1}, {"update", 1, 1}, {"transpose", 1, 1}};
  for (const auto& each : cases) {
    const double moved = (each.in + each.out) * bytes;
    const double seconds = fmax(moved / both, fmax(each.in * bytes / in, each.out * bytes / out));
    std::printf("%s %.6e %.16e\n", each.name, seconds, moved);
  }
}
