// Running balances: CUB's scan, a thread to an entry, a thread to an account, and CUB's sum.
#include <climits>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/transform_iterator.h>
#include "library_sum.cuh"

struct Entry { int account, cents; };
struct Cents {
  __host__ __device__ long operator()(const Entry& e) const { return e.cents; }
};
struct Negative {
  const long* a;
  __device__ double operator()(long i) const { return a[i] < 0; }
};
__global__ void post(Entry* entries, const long* first, int accounts) {
  if (int a = threadId(); a < accounts)
    for (long r = first[a]; r < first[a + 1]; ++r) entries[r] = {a, int(rough(r) * 20000) - 8000};
}
__global__ void opening(long* __restrict__ before, const long* __restrict__ total, const long* __restrict__ first, int accounts) {
  if (long a = threadId(); a < accounts) before[a] = a == 0 ? 0 : total[first[a] - 1];
}
__global__ void balances(long* __restrict__ balance, const long* __restrict__ total, const long* __restrict__ before,
                         const Entry* __restrict__ entries, int rows) {
  if (long r = threadId(); r < rows) balance[r] = total[r] - before[entries[r].account];
}
__global__ void minima(long* __restrict__ lowest, const long* __restrict__ balance, const long* __restrict__ first, int accounts) {
  const long a = threadId();
  if (a >= accounts) return;
  long low = LONG_MAX;
  for (long r = first[a]; r < first[a + 1]; ++r) low = min(low, balance[r]);
  lowest[a] = low;
}

int main(int argc, char** argv) {
  const Config config{argc, argv};
  const int accounts = config.get("accounts", 1 << 20);
  size_t bytes = 1 << 24;
  char* scratch = zeros<char>(bytes);
  const long* sizes = generate<long>(accounts, [] __device__(long a) { return 1 + long(rough(a) * rough(a) * 120); });
  long* first = zeros<long>(accounts + 1);
  CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, sizes, first + 1, accounts));
  const int rows = fetch(first + accounts);
  Entry* entries = zeros<Entry>(rows);
  post<<<blocks(accounts), 256>>>(entries, first, accounts);
  long *total = zeros<long>(rows), *balance = zeros<long>(rows), *before = zeros<long>(accounts), *lowest = zeros<long>(accounts);
  double overdrawn = 0;
  LibrarySum sum;
  timed(config, [&] {
    CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, thrust::make_transform_iterator(entries, Cents{}), total, rows));
    opening<<<blocks(accounts), 256>>>(before, total, first, accounts);
    balances<<<blocks(rows), 256>>>(balance, total, before, entries, rows);
    minima<<<blocks(accounts), 256>>>(lowest, balance, first, accounts);
    overdrawn = sum(accounts, Negative{lowest});
  });
  checksum(balance, rows);
  checksum(lowest, accounts);
  checksum(overdrawn);
}
