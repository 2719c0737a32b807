# All that builds and tests toyc, for a machine with no root or with other packages than Debian's.
# scripts/build makes this environment when it must, and scripts/release always does.
name: toyc
channels:
  - conda-forge
  - nodefaults
dependencies:
  # What is built here runs wherever glibc is this or later.
  - sysroot_linux-64=2.28
  # LLVM's archives need the C++ library of this version.
  - gxx=14
  - llvmdev=22
  - clangxx=22
  - cmake>=3.25
  - ninja
  - flex
  - bison
  - mold
  - zlib
  - zstd-static
  # The last toolkit that assembles for a V100.
  - cuda-version=12.9
  - cuda-nvcc-impl
  # The standard modules
  - fftw
  - gmp
  - liblapacke
  - libpng
  - openblas
  - re2
  # The wheel and the tests
  - python=3.12
  - pip
  - gtest
  - gmock
  - gdb
  - make
  - nvim
