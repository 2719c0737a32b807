// Run-length coding and its inverse: kernels around two of CUB's scans.
#include <cub/device/device_scan.cuh>
#include <cuda/functional>
#include "common.cuh"
using byte = unsigned char;

__global__ void heads(int* __restrict__ head, const byte* __restrict__ data, int n) {
  if (long i = threadId(); i < n) head[i] = i == 0 || data[i] != data[i - 1];
}
__global__ void pack(byte* __restrict__ value, int* __restrict__ start, const byte* __restrict__ data, const int* __restrict__ head,
                     const int* __restrict__ run, int n) {
  if (long i = threadId(); i < n && head[i]) value[run[i] - 1] = data[i], start[run[i] - 1] = i;
}
__global__ void marks(int* __restrict__ mark, const int* __restrict__ start, int runs) {
  if (long r = threadId(); r < runs) mark[start[r]] = r;
}
__global__ void gather(byte* __restrict__ data, const byte* __restrict__ value, const int* __restrict__ owner, int n) {
  if (long i = threadId(); i < n) data[i] = value[owner[i]];
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 1 << 26);
  const byte* data = generate<byte>(n, [] __device__(long i) { return int(3 * rough(i / 7)) + int(2 * rough(i / 19)); });
  byte *value = zeros<byte>(n), *restored = zeros<byte>(n);
  int *start = zeros<int>(n), *head = zeros<int>(n), *run = zeros<int>(n), *mark = zeros<int>(n), *owner = zeros<int>(n), runs = 0;
  size_t bytes = 1 << 24;
  char* scratch = zeros<char>(bytes);
  timed(config, [&] {
    heads<<<blocks(n), 256>>>(head, data, n);
    CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, head, run, n));
    pack<<<blocks(n), 256>>>(value, start, data, head, run, n);
    runs = fetch(run + n - 1);
    CHECK(cudaMemsetAsync(mark, 0, n * sizeof(int)));
    marks<<<blocks(runs), 256>>>(mark, start, runs);
    CHECK(cub::DeviceScan::InclusiveScan(scratch, bytes, mark, owner, cuda::maximum<>{}, n));
    gather<<<blocks(n), 256>>>(restored, value, owner, n);
  });
  checksum(start, runs);
  checksum(restored, n);
}
