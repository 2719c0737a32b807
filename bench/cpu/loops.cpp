// loops.toy in C++, with OpenMP and no checks.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>

// Not constants, as the other program's are configs.
int64_t reps = 7, n = 1 << 22, side = 1500, order = 400, pixels = 512;

namespace {

using Reals = std::vector<double>;

double noise(int64_t i) { return static_cast<double>(i * 2654435761 % 1000003) / 1000003.0; }

Reals noisy(int64_t count, int64_t first) {
  Reals values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = noise(first + i);
  return values;
}

template <class Work, class Results>
void measure(const char* name, bool parallel, Work work, const Results& results) {
  double best = 1e30;
  for (int64_t rep = 0; rep < reps; ++rep) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%s/%s %.6e %.12e\n", name, parallel ? "forall" : "serial", best,
              std::accumulate(results.begin(), results.end(), 0.0));
}

template <bool kParallel, class Body>
void loop(int64_t count, Body body) {
  if constexpr (kParallel) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; ++i) body(i);
  } else {
    for (int64_t i = 0; i < count; ++i) body(i);
  }
}

template <bool kParallel, class Body, class Results>
void measureLoop(const char* name, int64_t count, const Results& results, Body body) {
  measure(name, kParallel, [&] { loop<kParallel>(count, body); }, results);
}

template <bool kParallel>
void triad() {
  Reals a(n);
  const Reals b = noisy(n, 0);
  const Reals c = noisy(n, 17);
  measureLoop<kParallel>("triad", n, a, [&](int64_t i) { a[i] = b[i] + (3.0 * c[i]); });
}

template <bool kParallel>
void dot() {
  const Reals a = noisy(n, 0);
  const Reals b = noisy(n, 17);
  Reals total(1);
  const auto work = [&] {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) if (kParallel)
    for (int64_t i = 0; i < n; ++i) sum += a[i] * b[i];
    total[0] += sum;
  };
  measure("dot", kParallel, work, total);
}

template <bool kParallel>
void stencil() {
  const int64_t width = side + 2;
  const Reals u = noisy(width * width, 0);
  Reals v(width * width);
  measureLoop<kParallel>("stencil", side, v, [&](int64_t row) {
    const int64_t start = ((row + 1) * width) + 1;
    for (int64_t at = start; at < start + side; ++at)
      v[at] = 0.25 * (u[at - width] + u[at + width] + u[at - 1] + u[at + 1]);
  });
}

template <bool kParallel>
void matmul() {
  const Reals a = noisy(order * order, 0);
  const Reals b = noisy(order * order, 17);
  Reals c(order * order);
  measureLoop<kParallel>("matmul", order, c, [&](int64_t i) {
    for (int64_t k = 0; k < order; ++k) {
      for (int64_t j = 0; j < order; ++j) c[(i * order) + j] += a[(i * order) + k] * b[(k * order) + j];
    }
  });
}

template <bool kParallel>
void gather() {
  constexpr int64_t kTable = 1 << 14;
  const Reals values = noisy(kTable, 0);
  std::vector<int32_t> where(n);
  for (int64_t i = 0; i < n; ++i) where[i] = static_cast<int32_t>(i * 2654435761 % kTable);
  Reals a(n);
  measureLoop<kParallel>("gather", n, a, [&](int64_t i) { a[i] += values[where[i]]; });
}

int64_t escape(double cx, double cy) {
  double x = 0;
  double y = 0;
  int64_t steps = 0;
  for (; steps < 200 && (x * x) + (y * y) <= 4.0; ++steps) {
    const double next = (x * x) - (y * y) + cx;
    y = (2.0 * x * y) + cy;
    x = next;
  }
  return steps;
}

template <bool kParallel>
void mandelbrot() {
  std::vector<int64_t> steps(pixels * pixels);
  const double scale = 3.0 / static_cast<double>(pixels);
  measureLoop<kParallel>("mandelbrot", pixels, steps, [&](int64_t i) {
    for (int64_t j = 0; j < pixels; ++j)
      steps[(i * pixels) + j] =
          escape((static_cast<double>(j) * scale) - 2.0, (static_cast<double>(i) * scale) - 1.5);
  });
}

template <bool kParallel>
void measureAll() {
  triad<kParallel>();
  dot<kParallel>();
  stencil<kParallel>();
  matmul<kParallel>();
  gather<kParallel>();
  mandelbrot<kParallel>();
}

}  // namespace

int main() {
  measureAll<false>();
  measureAll<true>();
}
