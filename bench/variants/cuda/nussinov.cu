// RNA folding: a launch to a diagonal, and a thread to a cell.
#include "common.cuh"
enum Base { A, C, G, U };

__device__ inline bool pairs(int x, int y) {
  switch (x) {
    case A: return y == U;
    case C: return y == G;
    case G: return y == C || y == U;
    default: return y == A || y == G;
  }
}
__global__ void diagonal(short* score, const int* __restrict__ strand, int span, int n) {
  const int i = threadId(), j = i + span;
  if (j >= n) return;
  int best = score[(i + 1) * n + j - 1] + pairs(strand[i], strand[j]);
  for (int k = i; k < j; ++k) best = max(best, score[i * n + k] + score[(k + 1) * n + j]);
  score[i * n + j] = best;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int n = config.get("n", 640);
  const int* strand = generate<int>(n, [] __device__(long i) { return rough(i + 1) * 4; });
  short* score = zeros<short>(n * n);
  timed(config, [&] {
    CHECK(cudaMemsetAsync(score, 0, n * n * sizeof(short)));
    for (int span = 4; span < n; ++span) diagonal<<<blocks(n - span), 256>>>(score, strand, span, n);
  });
  checksum(score, n * n);
}
