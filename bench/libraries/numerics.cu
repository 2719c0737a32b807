// The calls that numerics.toy makes through LinearAlgebra and FFT. A factorization works on a copy of its matrix.

#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call) ((call) == 0 ? void() : (std::fprintf(stderr, "failed: %s\n", #call), std::exit(1)))

static double noise(long i) { return static_cast<double>((i * 2654435761) % 1000003) / 1000003.0; }
static double rough(long i) { return noise((i % 46337) * (i % 65521) + i); }
static long pick(long i, long n) { return (static_cast<long>(rough(i) * n) + i) % n; }

template <class T>
T* allocate(size_t count) {
  T* data;
  CHECK(cudaMalloc(&data, std::max<size_t>(count, 1) * sizeof(T)));
  CHECK(cudaMemset(data, 0, count * sizeof(T)));
  return data;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* data = allocate<T>(values.size());
  CHECK(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return data;
}

template <class Work>
void timed(const std::string& name, Work work) {
  double best = 1e9;
  for (int run = 0; run < 4; ++run) {
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    work();
    CHECK(cudaDeviceSynchronize());
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%s %.6e\n", name.c_str(), best);
}

static double* sample(long n) {
  std::vector<double> a(n * n);
  for (long i = 0; i < n; ++i)
    for (long j = 0; j < n; ++j) a[i * n + j] = i == j ? n : rough(std::min(i, j) * n + std::max(i, j));
  return upload(a);
}

static void dense() {
  constexpr int kRoom = 1 << 26;
  constexpr auto kLower = CUBLAS_FILL_MODE_LOWER;
  const double one = 1, zero = 0;
  const int n = 4096;
  double *large = sample(n), *medium = sample(2048), *small = sample(1024), *tiny = sample(512);
  double *a = allocate<double>(n * n), *u = allocate<double>(n * n), *v = allocate<double>(n * n);
  double *x = allocate<double>(n), *work = allocate<double>(kRoom);
  int *swaps = allocate<int>(n), *status = allocate<int>(1), size;
  cublasHandle_t blas;
  cusolverDnHandle_t solver;
  CHECK(cublasCreate(&blas));
  CHECK(cusolverDnCreate(&solver));
  const auto copy = [](double* to, const double* from, long count) {
    CHECK(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault));
  };
  timed("matrix_product", [&] {
    CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, large, n, large, n, &zero, a, n));
  });
  timed("vector_product", [&] {
    for (int i = 0; i < 20; ++i) CHECK(cublasDgemv(blas, CUBLAS_OP_T, n, n, &one, large, n, large, 1, &zero, x, 1));
  });
  timed("solve", [&] {
    copy(a, large, n * n);
    copy(x, large, n);
    CHECK(cusolverDnDgetrf(solver, n, n, a, n, work, swaps, status));
    CHECK(cusolverDnDgetrs(solver, CUBLAS_OP_N, n, 1, a, n, swaps, x, n, status));
  });
  timed("cholesky", [&] {
    copy(a, large, n * n);
    CHECK(cusolverDnDpotrf(solver, kLower, n, a, n, work, kRoom, status));
  });
  timed("qr", [&] {
    copy(a, medium, 2048 * 2048);
    CHECK(cusolverDnDgeqrf(solver, 2048, 2048, a, 2048, x, work, kRoom, status));
    copy(u, a, 2048 * 2048);
    CHECK(cusolverDnDorgqr(solver, 2048, 2048, 2048, a, 2048, x, work, kRoom, status));
  });
  timed("eigh", [&] {
    copy(a, small, 1024 * 1024);
    CHECK(cusolverDnDsyevd(solver, CUSOLVER_EIG_MODE_VECTOR, kLower, 1024, a, 1024, x, work, kRoom, status));
  });
  timed("svd", [&] {
    copy(a, tiny, 512 * 512);
    CHECK(cusolverDnDgesvd_bufferSize(solver, 512, 512, &size));
    CHECK(cusolverDnDgesvd(solver, 'A', 'A', 512, 512, a, 512, x, u, 512, v, 512, work, size, x + 512, status));
  });
}

static void fourier() {
  auto *source = allocate<cufftDoubleComplex>(1 << 24), *target = allocate<cufftDoubleComplex>(1 << 24);
  cufftHandle plan;
  for (std::vector<int> sizes : {std::vector{1 << 24}, {4096, 4096}, {256, 256, 256}}) {
    CHECK(cufftPlanMany(&plan, sizes.size(), sizes.data(), nullptr, 1, 0, nullptr, 1, 0, CUFFT_Z2Z, 1));
    const std::string name = "fft_" + std::to_string(sizes.size());
    timed(name, [&] { CHECK(cufftExecZ2Z(plan, source, target, CUFFT_FORWARD)); });
    timed(name + "_in_place", [&] { CHECK(cufftExecZ2Z(plan, source, source, CUFFT_FORWARD)); });
  }
  CHECK(cufftPlan2d(&plan, 4096, 4096, CUFFT_D2Z));
  timed("rfft_2", [&] { CHECK(cufftExecD2Z(plan, reinterpret_cast<double*>(source), target)); });
}

static void sparse() {
  const long n = 1 << 22, band = 1 << 16;
  std::vector<int> starts = {0}, columns;
  for (long i = 0; i < n; ++i) {
    const long length = 3.0 / (rough(i) + 0.0021), gap = band / length;
    for (long k = 0; k < length; ++k) columns.push_back(std::min(i, n - band) + k * gap + pick(starts[i] + k, gap));
    starts.push_back(columns.size());
  }
  const double one = 1, zero = 0;
  cusparseHandle_t handle;
  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t x, y;
  size_t bytes;
  CHECK(cusparseCreate(&handle));
  CHECK(cusparseCreateCsr(&a, n, n, columns.size(), upload(starts), upload(columns), allocate<double>(columns.size()),
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  CHECK(cusparseCreateDnVec(&x, n, allocate<double>(n), CUDA_R_64F));
  CHECK(cusparseCreateDnVec(&y, n, allocate<double>(n), CUDA_R_64F));
  constexpr auto kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  constexpr auto kAlgorithm = CUSPARSE_SPMV_ALG_DEFAULT;
  CHECK(cusparseSpMV_bufferSize(handle, kPlain, &one, a, x, &zero, y, CUDA_R_64F, kAlgorithm, &bytes));
  char* work = allocate<char>(bytes);
  timed("sparse_product",
        [&] { CHECK(cusparseSpMV(handle, kPlain, &one, a, x, &zero, y, CUDA_R_64F, kAlgorithm, work)); });
}

int main() {
  dense();
  fourier();
  sparse();
}
