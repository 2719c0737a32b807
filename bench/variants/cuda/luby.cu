// Luby's maximal independent set: a thread to an edge or a vertex, and CUB counts the open ones.
#include "library_sum.cuh"
enum : signed char { kOpen, kChosen, kExcluded };

__global__ void compete(bool* __restrict__ beaten, const signed char* __restrict__ state, const int* __restrict__ priority,
                        const int2* __restrict__ edges, long count) {
  const long e = threadId();
  if (e >= count) return;
  const int2 edge = edges[e];
  const int u = edge.x, v = edge.y;
  if (u != v && state[u] == kOpen && state[v] == kOpen)
    beaten[priority[u] < priority[v] || (priority[u] == priority[v] && u < v) ? u : v] = true;
}
__global__ void choose(signed char* __restrict__ state, const bool* __restrict__ beaten, long n) {
  if (long v = threadId(); v < n && state[v] == kOpen && !beaten[v]) state[v] = kChosen;
}
__global__ void exclude(signed char* __restrict__ state, const int2* __restrict__ edges, long count) {
  const long e = threadId();
  if (e >= count) return;
  const int2 edge = edges[e];
  if (state[edge.x] == kChosen && state[edge.y] == kOpen) state[edge.y] = kExcluded;
  if (state[edge.y] == kChosen && state[edge.x] == kOpen) state[edge.x] = kExcluded;
}
struct IsOpen {
  const signed char* state;
  __device__ double operator()(long v) const { return state[v] == kOpen; }
};

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const long n = config.get("n", 1 << 22), count = config.get("edges", 1 << 25);
  const int2* edges = generate<int2>(count, [n, count] __device__(long e) { return int2{int(e * n / count), int(pick(e, n))}; });
  const int* priority = generate<int>(n, [] __device__(long v) { return rough(v + 11) * 1000000; });
  signed char* state = zeros<signed char>(n);
  bool* beaten = zeros<bool>(n);
  LibrarySum sum;
  timed(config, [&] {
    CHECK(cudaMemsetAsync(state, kOpen, n));
    do {
      CHECK(cudaMemsetAsync(beaten, 0, n));
      compete<<<blocks(count), 256>>>(beaten, state, priority, edges, count);
      choose<<<blocks(n), 256>>>(state, beaten, n);
      exclude<<<blocks(count), 256>>>(state, edges, count);
    } while (sum(n, IsOpen{state}) > 0);
  });
  checksum(state, n);
}
