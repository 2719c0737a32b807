#include "driver/cuda_toolkit.h"

#include <cstdlib>

#include "driver/installation.h"
#include "llvm/Support/Program.h"

namespace toyc::driver {
namespace {

namespace fs = std::filesystem;

Path fromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The `site-packages` beside toyc's own wheel, and those of the active environments.
std::vector<Path> pythonPackageFolders() {
  std::vector<Path> folders = {Installation::ofThisProcess().prefix().parent_path()};
  for (const Path& environment : {fromEnvironment("VIRTUAL_ENV"), fromEnvironment("CONDA_PREFIX")}) {
    if (environment.empty()) continue;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(environment / "lib", unreadable)) {
      if (entry.path().filename().string().starts_with("python3"))
        folders.push_back(entry.path() / "site-packages");
    }
  }
  return folders;
}

std::vector<Path> likelyFolders() {
  std::vector<Path> folders = {fromEnvironment("CUDA_HOME"), fromEnvironment("CUDA_PATH")};
  for (const char* program : {"nvcc", "ptxas"}) {
    std::error_code unreadable;
    if (const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(program))
      folders.push_back(fs::canonical(*found, unreadable).parent_path().parent_path());
  }
  folders.insert(folders.end(), {fromEnvironment("CONDA_PREFIX"), TOYC_CUDA_ROOT, "/usr/local/cuda",
                                 "/opt/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"});
  for (const Path& packages : pythonPackageFolders()) {
    for (const char* wheel : {"cu13", "cuda_nvcc", "cuda_runtime"})
      folders.push_back(packages / "nvidia" / wheel);
  }
  return folders;
}

}  // namespace

CudaToolkit CudaToolkit::in(const std::vector<Path>& folders) {
  const auto part = [&](std::initializer_list<const char*> places, const char* name) {
    for (const Path& folder : folders) {
      for (const char* place : places) {
        if (std::error_code unreadable; !folder.empty() && fs::exists(folder / place / name, unreadable))
          return folder / place / name;
      }
    }
    return Path();
  };
  return {.libdevice = part({"nvvm/libdevice", "libdevice"}, "libdevice.10.bc"),
          .ptxas = part({"bin"}, "ptxas"),
          .staticRuntime = part({"lib64", "lib", "targets/x86_64-linux/lib", "lib/x86_64-linux-gnu"},
                                "libcudart_static.a"),
          .nvcc = part({"bin"}, "nvcc"),
          .headers = part({"include", "targets/x86_64-linux/include"}, "cuda_runtime.h").parent_path()};
}

const CudaToolkit& CudaToolkit::find() {
  static const CudaToolkit kFound = supportsCuda() ? in(likelyFolders()) : CudaToolkit();
  return kFound;
}

std::string howToGetToolkit() {
  return supportsCuda() ? ": set CUDA_HOME to its folder, or 'pip install nvidia-cuda-nvcc-cu12' in an "
                          "active environment"
                        : ": install it, and build toyc again";
}

}  // namespace toyc::driver
