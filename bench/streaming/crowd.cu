// Runs a command on a GPU with little free memory: crowd MEBIBYTES COMMAND

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  size_t free, total;
  void* taken;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess ||
      cudaMalloc(&taken, free - (std::strtoull(argv[1], nullptr, 10) << 20)) != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  return std::system(argv[2]) != 0;
}
