// The 0/1 knapsack: a launch to an item, and a thread to a capacity.
#include <utility>
#include <vector>
#include "common.cuh"
struct Item { int weight, worth; };

__global__ void consider(int* __restrict__ next, const int* __restrict__ best, Item item, int capacity) {
  if (int c = threadId(); c <= capacity) next[c] = c < item.weight ? best[c] : max(best[c], best[c - item.weight] + item.worth);
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int capacity = config.get("capacity", 4000000), count = config.get("items", 300);
  std::vector<Item> items;
  for (int k = 1; k <= count; ++k) items.push_back({1 + int(rough(k) * (capacity / 40)), 1 + int(noise(k) * 1000)});
  int *best = zeros<int>(capacity + 1), *next = zeros<int>(capacity + 1);
  timed(config, [&] {
    CHECK(cudaMemsetAsync(best, 0, (capacity + 1) * sizeof(int)));
    for (const Item item : items) {
      consider<<<blocks(capacity + 1), 256>>>(next, best, item, capacity);
      std::swap(best, next);
    }
  });
  checksum(best, capacity + 1);
}
