#include "codegen/codegen.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/thread.h>

#include <chrono>
#include <deque>

#include "codegen/backend.h"
#include "codegen/modules.h"
#include "codegen/ptx.h"
#include "codegen/shared.h"

namespace toyc::codegen {
namespace {

/// LLVM recurses on long chains of values.
constexpr unsigned kStackBytes = 256U << 20U;

/// LLVM cannot return from some faults that a program can cause, such as an intrinsic that the target lacks.
void exitWithError(void* /*unused*/, const char* reason, bool /*wantsCrashReport*/) {
  llvm::errs() << "toyc: error: LLVM cannot compile this program: " << reason << "\n";
  std::_Exit(1);
}

/// Takes one side from our IR to its product.
class Job {
 public:
  Job(Side side, const Options& options) : side_(side), options_(options), backend_(side, options) {}

  /// Adds to the shared tables, so the jobs do this in turn, which also keeps the numbering the same every
  /// time.
  bool translate(Shared& shared) {
    return step("translate", [&] { return fillModule(shared, side_, backend_.module()); });
  }

  void compile() {
    if (!step("optimize", [&] { return backend_.optimize(); })) return;
    if (options_.product == Product::Llvm) {
      product_ = backend_.print();
    } else if (step("emit", [&] { return backend_.emit().moveInto(product_); }) && side_ == Side::Gpu &&
               options_.product == Product::Objects) {
      step("embed", [&] { return embed(); });
    }
  }

  llvm::Error addTo(Output& output) {
    if (!failure_.empty()) return llvm::createStringError(failure_);
    if (options_.product == Product::Objects) {
      output.objects.push_back(std::move(product_));
    } else {
      output.text += product_;
    }
    output.timings.insert(output.timings.end(), timings_.begin(), timings_.end());
    return llvm::Error::success();
  }

 private:
  bool step(const char* name, llvm::function_ref<llvm::Error()> work) {
    static constexpr std::array kSideNames = {"host: ", "gpu: ", "emulated: "};
    const auto start = std::chrono::steady_clock::now();
    failure_ = llvm::toString(work());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    timings_.push_back({std::string(kSideNames[static_cast<size_t>(side_)]) + name, elapsed.count()});
    return failure_.empty();
  }

  /// Turns the PTX into an object file that holds it.
  llvm::Error embed() {
    llvm::Expected<GpuImages> images = makeImages(std::move(product_), options_);
    if (!images) return images.takeError();
    Backend data(Side::Emulated, options_);
    embedImages(*images, data.module());
    return data.emit().moveInto(product_);
  }

  Side side_;
  const Options& options_;
  Backend backend_;
  std::string product_;
  std::string failure_;
  std::vector<Timing> timings_;
};

std::vector<Side> sidesFor(const Shared& shared) {
  const Options& options = shared.options;
  std::vector<Side> sides;
  if (!shared.device.kernels.empty()) {
    if (options.product != Product::Objects || !options.libdevicePath.empty()) sides.push_back(Side::Gpu);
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
    threads.emplace_back(std::optional(kStackBytes), [&job] { job.compile(); });
  }
  for (llvm::thread& thread : threads) thread.join();
  Output output;
  for (Job& job : jobs) {
    if (llvm::Error error = job.addTo(output)) return error;
  }
  return output;
}

}  // namespace toyc::codegen
