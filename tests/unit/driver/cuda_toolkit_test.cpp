#include "driver/cuda_toolkit.h"

#include <gtest/gtest.h>

namespace toyc::driver {
namespace {

TEST(CudaToolkit, TakesEachPartFromTheFirstLayoutThatHasIt) {
  const TemporaryPath top("");
  const auto add = [&](const char* name) {
    const Path path = top.path() / name;
    std::filesystem::create_directories(path.parent_path());
    writeFile(path, "");
    return path;
  };
  add("wheel/bin/ptxas");
  const Path ptxas = add("conda/bin/ptxas");
  const Path header = add("conda/targets/x86_64-linux/include/cuda_runtime.h");
  const Path ofDebian = add("debian/libdevice/libdevice.10.bc");
  const Path ofWheel = add("wheel/nvvm/libdevice/libdevice.10.bc");
  const CudaToolkit found =
      CudaToolkit::in({"", top.path() / "conda", top.path() / "wheel", top.path() / "debian"});
  EXPECT_EQ(found.ptxas, ptxas);
  EXPECT_EQ(found.headers, header.parent_path());
  EXPECT_EQ(found.libdevice, ofWheel);
  EXPECT_EQ(found.nvcc, "");
  EXPECT_EQ(CudaToolkit::in({top.path() / "debian"}).libdevice, ofDebian);
}

}  // namespace
}  // namespace toyc::driver
