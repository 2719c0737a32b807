#include "runtime/cuda/kernel_compiler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <thread>
#include <unordered_map>

#include "runtime/process/program.h"
#include "runtime/process/threads.h"
#include "runtime/services.h"

namespace toy::cuda {
namespace {

/// The driver finds a kernel that it has kept in much less.
constexpr std::chrono::milliseconds kLongestLookup(3);
constexpr int32_t kMostAtOnce = 16;

/// The driver compiles libraries side by side, but modules in turn. Its linker gives kernels more registers.
CUlibrary compile(const std::string& ptx) {
  const auto hold = holdOffExit();
  CUlibrary library = nullptr;
  const CUresult result =
      driver().cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  return result == CUDA_SUCCESS ? library : nullptr;
}

}  // namespace

CUmodule loadModule(const char* ptx) {
  CUmodule module = nullptr;
  std::array<char, 1024> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), std::bit_cast<void*>(log.size() - 1)};
  const CUresult result =
      driver().cuModuleLoadDataEx(&module, ptx, options.size(), options.data(), values.data());
  const std::string details = log[0] != '\0' ? std::string(" (") + log.data() + ")" : "";
  check(result, ("load the program's kernels" + details).c_str());
  return module;
}

KernelCompiler::KernelCompiler(std::string_view ptx) {
  constexpr std::string_view kStart = "\n.visible .entry ";
  constexpr std::string_view kEnd = "\n}";
  for (size_t start = 0; (start = ptx.find(kStart)) != std::string_view::npos;) {
    const size_t name = start + kStart.size();
    const size_t end = ptx.find(kEnd, start) + kEnd.size();
    entries_.push_back({ptx.substr(name, ptx.find('(', name) - name), ptx.substr(start, end - start), {}});
    common_ += ptx.substr(0, start);
    ptx.remove_prefix(end);
  }
  common_ += ptx;

  std::unordered_map<std::string_view, int32_t> order;
  for (int32_t index = 0; index < program().kernelCount; ++index)
    order[program().kernels[index]->name] = index;
  std::ranges::stable_sort(entries_, {}, [&](const Entry& entry) { return order[entry.name]; });
}

void KernelCompiler::start(Entry& entry) const {
  const auto task = std::make_shared<std::packaged_task<CUlibrary()>>(
      [ptx = common_ + std::string(entry.text)] { return compile(ptx); });
  entry.library = task->get_future();
  try {
    std::thread([task] {
      registerThisThread();
      (*task)();
    }).detach();
  } catch (const std::system_error&) {
    (*task)();
  }
}

CUmodule KernelCompiler::moduleWith(std::string_view name) {
  const auto wanted = std::ranges::find(entries_, name, &Entry::name);
  if (!wanted->library.valid()) start(*wanted);
  size_t next = wanted - entries_.begin();
  // A library's host may exit at any time, so nothing must be left running there.
  while (!isLibrary && wanted->library.wait_for(kLongestLookup) != std::future_status::ready) {
    auto idle =
        std::min(toy_cpu_count(), kMostAtOnce) - std::ranges::count_if(entries_, [](const Entry& entry) {
          return entry.library.valid() &&
                 entry.library.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
        });
    for (size_t seen = 0; idle > 0 && seen < entries_.size(); ++seen) {
      Entry& entry = entries_[++next % entries_.size()];
      if (entry.library.valid()) continue;
      start(entry);
      --idle;
    }
  }
  // Loading it in the other way tells what is wrong.
  if (wanted->library.get() == nullptr) return loadModule((common_ + std::string(wanted->text)).c_str());
  CUmodule module = nullptr;
  check(driver().cuLibraryGetModule(&module, wanted->library.get()), "load a kernel");
  return module;
}

}  // namespace toy::cuda
