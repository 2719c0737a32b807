// Measures the bus, and then runs a command on a GPU with little free memory: crowd MEBIBYTES COMMAND

#include <chrono>
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

constexpr size_t kBytes = size_t{1} << 28;

/// The best of a few copies of pinned memory, in GB/s, summed over the directions.
static double measure(char* host, char* device, bool goesIn, bool goesOut) {
  cudaStream_t in, out;
  check(cudaStreamCreate(&in));
  check(cudaStreamCreate(&out));
  double least = 1e9;
  for (int run = 0; run < 4; ++run) {
    const auto start = std::chrono::steady_clock::now();
    if (goesIn) check(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice, in));
    if (goesOut) check(cudaMemcpyAsync(host + kBytes, device + kBytes, kBytes, cudaMemcpyDeviceToHost, out));
    check(cudaDeviceSynchronize());
    least = fmin(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return (goesIn + goesOut) * kBytes / least / 1e9;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  char *host, *device;
  check(cudaMallocHost(&host, 2 * kBytes));
  check(cudaMalloc(&device, 2 * kBytes));
  const double in = measure(host, device, true, false), out = measure(host, device, false, true);
  std::printf("The bus carries %.1f GB/s in, %.1f out, and %.1f both ways at once.\n\n", in, out,
              measure(host, device, true, true));
  std::fflush(stdout);
  size_t free, total;
  check(cudaMemGetInfo(&free, &total));
  check(cudaMalloc(&device, free - (std::strtoull(argv[1], nullptr, 10) << 20)));
  return std::system(argv[2]) != 0;
}
