// The three programs of this folder in C with MPI: by_hand stencil|transpose|gradients N STEPS
// As there, one more step comes first, and is not timed.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int rank, ranks;

/// One rank's block of the inner n x n points of a grid, with a border of one point.
static struct {
  MPI_Comm grid;
  MPI_Datatype column;
  long firstRow, firstColumn, rows, columns, pitch;
  int up, down, left, right;
} block;

#define AT(array, i, j) (array)[(i) * block.pitch + (j)]
#define FOR_EACH_POINT \
  for (long i = 1; i <= block.rows; ++i) \
    for (long j = 1; j <= block.columns; ++j)

/// On huge pages, as toyc's arrays are.
static double* zeros(long count) {
  static size_t stagger;
  const size_t bytes = count * sizeof(double) + (stagger += 4352);
  char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) MPI_Abort(MPI_COMM_WORLD, 1);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memset(memory + stagger, 0, count * sizeof(double));
}

static double initialValue(long i, long j) { return (double)((i * 7 + j * 3) % 16); }

static double total(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

static double now(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

static void report(double seconds, double own) {
  const double result = total(own);
  if (rank == 0) printf("seconds %.6f\nresult %.10e\n", seconds, result);
}

static void divideGrid(long n) {
  int shape[2] = {0, 0}, periodic[2] = {0, 0}, place[2];
  MPI_Dims_create(ranks, 2, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &block.grid);
  MPI_Cart_coords(block.grid, rank, 2, place);
  MPI_Cart_shift(block.grid, 0, 1, &block.up, &block.down);
  MPI_Cart_shift(block.grid, 1, 1, &block.left, &block.right);
  block.firstRow = n * place[0] / shape[0];
  block.firstColumn = n * place[1] / shape[1];
  block.rows = n * (place[0] + 1) / shape[0] - block.firstRow;
  block.columns = n * (place[1] + 1) / shape[1] - block.firstColumn;
  block.pitch = block.columns + 2;
  MPI_Type_vector(block.rows, 1, block.pitch, MPI_DOUBLE, &block.column);
  MPI_Type_commit(&block.column);
}

static double* gridArray(void) { return zeros((block.rows + 2) * block.pitch); }

static void exchangeHalo(double* u) {
  const long rows = block.rows, columns = block.columns;
  MPI_Request requests[8];
  MPI_Irecv(&AT(u, 0, 1), columns, MPI_DOUBLE, block.up, 0, block.grid, &requests[0]);
  MPI_Irecv(&AT(u, rows + 1, 1), columns, MPI_DOUBLE, block.down, 0, block.grid, &requests[1]);
  MPI_Irecv(&AT(u, 1, 0), 1, block.column, block.left, 0, block.grid, &requests[2]);
  MPI_Irecv(&AT(u, 1, columns + 1), 1, block.column, block.right, 0, block.grid, &requests[3]);
  MPI_Isend(&AT(u, 1, 1), columns, MPI_DOUBLE, block.up, 0, block.grid, &requests[4]);
  MPI_Isend(&AT(u, rows, 1), columns, MPI_DOUBLE, block.down, 0, block.grid, &requests[5]);
  MPI_Isend(&AT(u, 1, 1), 1, block.column, block.left, 0, block.grid, &requests[6]);
  MPI_Isend(&AT(u, 1, columns), 1, block.column, block.right, 0, block.grid, &requests[7]);
  MPI_Status statuses[8];
  MPI_Waitall(8, requests, statuses);
}

static void stencil(long n, int steps) {
  divideGrid(n);
  double *u = gridArray(), *v = gridArray();
  for (long i = 0; i <= block.rows + 1; ++i)
    for (long j = 0; j <= block.columns + 1; ++j)
      AT(u, i, j) = AT(v, i, j) = initialValue(block.firstRow + i, block.firstColumn + j);
  double start = 0;
  for (int step = 0; step <= steps; ++step) {
    if (step == 1) start = now();
    exchangeHalo(u);
    FOR_EACH_POINT AT(v, i, j) = (AT(u, i - 1, j) + AT(u, i + 1, j) + AT(u, i, j - 1) + AT(u, i, j + 1)) / 4;
    double* old = u;
    u = v;
    v = old;
  }
  const double seconds = now() - start;
  double sum = 0;
  for (long i = block.up != MPI_PROC_NULL; i <= block.rows + (block.down == MPI_PROC_NULL); ++i)
    for (long j = block.left != MPI_PROC_NULL; j <= block.columns + (block.right == MPI_PROC_NULL); ++j)
      sum += AT(u, i, j) * AT(u, i, j);
  report(seconds, sum);
}

static void gradients(long n, int steps) {
  divideGrid(n);
  double *restrict x = gridArray(), *restrict r = gridArray(), *restrict p = gridArray(), *restrict q = gridArray();
  double residual = 0;
  FOR_EACH_POINT {
    AT(p, i, j) = AT(r, i, j) = initialValue(block.firstRow + i, block.firstColumn + j);
    residual += AT(r, i, j) * AT(r, i, j);
  }
  residual = total(residual);
  double start = 0;
  for (int step = 0; step <= steps; ++step) {
    if (step == 1) start = now();
    exchangeHalo(p);
    double curvature = 0, next = 0;
    FOR_EACH_POINT {
      AT(q, i, j) = 4 * AT(p, i, j) - AT(p, i - 1, j) - AT(p, i + 1, j) - AT(p, i, j - 1) - AT(p, i, j + 1);
      curvature += AT(p, i, j) * AT(q, i, j);
    }
    const double alpha = residual / total(curvature);
    FOR_EACH_POINT {
      AT(x, i, j) += alpha * AT(p, i, j);
      AT(r, i, j) -= alpha * AT(q, i, j);
      next += AT(r, i, j) * AT(r, i, j);
    }
    next = total(next);
    const double beta = next / residual;
    FOR_EACH_POINT AT(p, i, j) = AT(r, i, j) + beta * AT(p, i, j);
    residual = next;
  }
  const double seconds = now() - start;
  double sum = 0;
  FOR_EACH_POINT sum += AT(x, i, j) * AT(x, i, j);
  report(seconds, sum);
}

/// The number of ranks must divide n.
static void transpose(long n, int steps) {
  const long side = n / ranks, count = side * n;
  double *a = zeros(count), *b = zeros(count), *sent = zeros(count), *received = zeros(count);
  for (long i = 0; i < side; ++i)
    for (long j = 0; j < n; ++j) a[i * n + j] = initialValue(rank * side + i, j);
  double start = 0;
  for (int step = 0; step <= steps; ++step) {
    if (step == 1) start = now();
    for (long other = 0; other < ranks; ++other)
      for (long i = 0; i < side; ++i)
        memcpy(&sent[(other * side + i) * side], &a[i * n + other * side], side * sizeof(double));
    MPI_Alltoall(sent, side * side, MPI_DOUBLE, received, side * side, MPI_DOUBLE, MPI_COMM_WORLD);
    for (long other = 0; other < ranks; ++other)
      for (long i = 0; i < side; ++i)
        for (long j = other * side; j < (other + 1) * side; ++j) b[i * n + j] += received[j * side + i];
    for (long k = 0; k < count; ++k) a[k] += 1;
  }
  const double seconds = now() - start;
  double sum = 0;
  for (long k = 0; k < count; ++k) sum += a[k] * b[k];
  report(seconds, sum);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 4) MPI_Abort(MPI_COMM_WORLD, 2);
  void (*program)(long, int) = strcmp(argv[1], "stencil") == 0     ? stencil
                               : strcmp(argv[1], "transpose") == 0 ? transpose
                                                                   : gradients;
  program(atol(argv[2]), atoi(argv[3]));
  return MPI_Finalize();
}
