// Connected components by label propagation: a kernel to a round, and a flag that the host reads after each.
#include <utility>
#include "grid.cuh"

__global__ void number(int* label, int size) {
  if (const int i = colId(); i < size) label[i] = i + 1;
}
__global__ void spread(int* __restrict__ next, const int* __restrict__ label, const bool* __restrict__ ink, int* changed, int n) {
  const int i = rowId(), j = colId(), at = i * n + j;
  if (i >= n || j >= n) return;
  int least = label[at];
  if (ink[at]) {
    if (i > 0 && ink[at - n]) least = min(least, label[at - n]);
    if (i < n - 1 && ink[at + n]) least = min(least, label[at + n]);
    if (j > 0 && ink[at - 1]) least = min(least, label[at - 1]);
    if (j < n - 1 && ink[at + 1]) least = min(least, label[at + 1]);
  }
  next[at] = least;
  if (least != label[at]) *changed = 1;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 2048);
  bool* ink = generate<bool>(n * n, [] __device__(long i) { return rough(i) < 0.48; });
  int *label = zeros<int>(n * n), *next = zeros<int>(n * n), *changed = zeros<int>(1), rounds = 0;
  timed(config, [&] {
    number<<<blocks(n * n), 256>>>(label, n * n);
    rounds = 0;
    do {
      CHECK(cudaMemsetAsync(changed, 0, sizeof(int)));
      spread<<<tiles(n, n), kTile>>>(next, label, ink, changed, n);
      std::swap(label, next);
      ++rounds;
    } while (fetch(changed) && rounds < 300);
  });
  checksum(label, n * n);
  checksum(rounds);
}
