#pragma once

#include "gpu_lower/plan/candidates.h"
#include "gpu_lower/plan/device.h"

namespace toyc::lower {

/// How much a thread may load before it needs it.
inline constexpr int64_t kEarlyBytes = 128;

/// Counts a pass's changes, and tells `--report-gpu`.
void note(Pass& pass, Draft& draft, std::string remark, size_t changes = 1);

/// Runs a transformation unless it is disabled. Returns whether it changed the draft.
bool attempt(Pass& pass, Draft& draft, llvm::function_ref<size_t(Draft&)> transform, const char* remark);

bool reducesReals(const ir::Stmt& stmt);

/// The candidates of one loop so far, and the last steps that most drafts take on their way there.
class Offers {
 public:
  Offers(const KernelChoices& passes, const Offload& offload, const ir::Stmt& loop)
      : choices(passes), parallel(loop), device(offload.launch) {}

  const KernelChoices& choices;
  /// The loop as written.
  const ir::Stmt& parallel;
  Device device;
  Plan plan;
  /// Whether those that are being added are fallbacks.
  bool areFallbacks = false;
  /// Whether they are as slow as fallbacks, although there is a full set of them.
  bool areDemoted = false;

  /// Leaves the loop's setup as it is.
  void divide(Draft& draft) const;
  void raiseLoads(Draft& draft, int64_t bytes, bool seesAllIterations = true) const;
  void narrow(Draft& draft) const;

  Candidate& add(Draft draft, const Schedule& schedule, bool roundsItsOwnWay = false);
  /// A number for a way of rounding that no other candidate has.
  unsigned newRounding() { return ++roundings_; }

 private:
  unsigned roundings_ = 0;
};

}  // namespace toyc::lower
