#include "codegen/codegen.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/Threading.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/thread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>

#include "codegen/backend.h"
#include "codegen/modules.h"
#include "codegen/ptx.h"
#include "codegen/shared.h"

namespace toyc::codegen {
namespace {

/// LLVM recurses on long chains of values.
constexpr std::optional<unsigned> kStackBytes = 256U << 20U;

/// LLVM cannot return from some faults that a program can cause, such as an intrinsic that the target lacks.
void exitWithError(void* /*unused*/, const char* reason, bool /*wantsCrashReport*/) {
  llvm::errs() << "toyc: error: LLVM cannot compile this program: " << reason << "\n";
  std::_Exit(1);
}

/// Takes one side from our IR to its product.
class Job {
 public:
  Job(Side side, const Options& options)
      : side_(side),
        options_(options),
        backend_(side, options,
                 options.product == Product::Ptx ? generationOf(options.gpuArch) : Generation::Older) {}

  /// Adds to the shared tables, so the jobs do this in turn, which also keeps the numbering the same every
  /// time.
  bool translate(Shared& shared) {
    return step("translate", [&] { return fillModule(shared, side_, backend_.module()); });
  }

  void compile() {
    // Code for a debugger is not optimized, and so is quick to compile.
    if (side_ != Side::Host || options_.product != Product::Objects || options_.debugInfo)
      return compileWhole();
    const Partitions partitions(backend_.module());
    partitions.count() == 1 ? compileWhole() : compileParts(partitions);
  }

  llvm::Error addTo(Output& output) {
    if (!failure_.empty()) return llvm::createStringError(failure_);
    if (options_.product != Product::Objects) {
      output.text += product_;
    } else if (parts_.empty()) {
      output.objects.push_back(std::move(product_));
    }
    for (const Timing& timing : timings_) {
      const auto same = std::ranges::find(output.timings, timing.name, &Timing::name);
      (same != output.timings.end() ? *same : output.timings.emplace_back(Timing{timing.name})).seconds +=
          timing.seconds;
    }
    for (const std::unique_ptr<Job>& part : parts_) {
      if (llvm::Error error = part->addTo(output)) return error;
    }
    return llvm::Error::success();
  }

 private:
  void compileParts(const Partitions& partitions) {
    parts_.resize(partitions.count());
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t part = next++; part < parts_.size(); part = next++) {
        Job& job = *(parts_[part] = std::make_unique<Job>(side_, options_));
        if (job.step("load", [&] { return job.backend_.load(partitions, part); })) job.compileWhole();
      }
    };
    std::vector<llvm::thread> threads;
    const size_t count = std::min<size_t>(llvm::hardware_concurrency().compute_thread_count(), parts_.size());
    while (threads.size() + 1 < count) threads.emplace_back(kStackBytes, work);
    work();
    for (llvm::thread& thread : threads) thread.join();
  }

  void compileWhole() {
    if (!step("optimize", [&] { return backend_.optimize(); })) return;
    if (side_ == Side::Gpu && options_.product != Product::Llvm) {
      step("prepare", [&] {
        backend_.prepareKernels();
        return llvm::Error::success();
      });
    }
    if (side_ == Side::Gpu && options_.product == Product::Objects) {
      GpuImages images;
      if (step("emit", [&] { return emitGenerations(images); })) step("embed", [&] { return embed(images); });
    } else if (options_.product == Product::Llvm) {
      product_ = backend_.print();
    } else {
      step("emit", [&] { return backend_.emit().moveInto(product_); });
    }
  }

  bool step(const char* name, llvm::function_ref<llvm::Error()> work) {
    static constexpr std::array kSideNames = {"host: ", "gpu: ", "emulated: "};
    const auto start = std::chrono::steady_clock::now();
    failure_ = llvm::toString(work());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    timings_.push_back({std::string(kSideNames[static_cast<size_t>(side_)]) + name, elapsed.count()});
    return failure_.empty();
  }

  llvm::Error emitGenerations(GpuImages& images) {
    std::string failure;
    llvm::thread recent(kStackBytes, [&, bitcode = backend_.save()] {
      Backend backend(side_, options_, Generation::Recent);
      backend.load(bitcode);
      failure = llvm::toString(backend.emit().moveInto(images.dependentPtx));
    });
    llvm::Error error = backend_.emit().moveInto(images.ptx);
    recent.join();
    return error || failure.empty() ? std::move(error) : llvm::createStringError(failure);
  }

  /// Makes an object file that holds the images, with that for `--gpu-arch`.
  llvm::Error embed(GpuImages& images) {
    if (!options_.gpuArch.empty()) {
      const bool isRecent = generationOf(options_.gpuArch) == Generation::Recent;
      if (llvm::Error error =
              assemble(isRecent ? images.dependentPtx : images.ptx, options_).moveInto(images.cubin))
        return error;
    }
    Backend data(Side::Emulated, options_);
    embedImages(images, data.module());
    return data.emit().moveInto(product_);
  }

  Side side_;
  const Options& options_;
  Backend backend_;
  std::string product_;
  std::string failure_;
  std::vector<Timing> timings_;
  /// These make the products in its place, if its module has been cut.
  std::vector<std::unique_ptr<Job>> parts_;
};

std::vector<Side> sidesFor(const Shared& shared) {
  const Options& options = shared.options;
  std::vector<Side> sides;
  if (!shared.device.kernels.empty()) {
    if (options.product != Product::Objects || options.supportsGpus) sides.push_back(Side::Gpu);
    if (options.product == Product::Objects) sides.push_back(Side::Emulated);
  }
  if (options.product != Product::Ptx) sides.push_back(Side::Host);
  return sides;
}

}  // namespace

llvm::Expected<Output> generate(const ir::Program& program, const Sources& sources, const Options& options) {
  const llvm::ScopedFatalErrorHandler handler(exitWithError);
  Shared shared = {program, sources, options, surveyDeviceCode(program, sources)};
  std::deque<Job> jobs;
  std::vector<llvm::thread> threads;
  for (const Side side : sidesFor(shared)) {
    Job& job = jobs.emplace_front(side, options);
    if (!job.translate(shared)) break;
    threads.emplace_back(kStackBytes, [&job] { job.compile(); });
  }
  for (llvm::thread& thread : threads) thread.join();
  Output output;
  for (Job& job : jobs) {
    if (llvm::Error error = job.addTo(output)) return error;
  }
  return output;
}

}  // namespace toyc::codegen
