#include "codegen/limit_inlining.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace toyc::codegen {
namespace {

/// How many instructions inlining may add to one function.
constexpr size_t kBudget = 3000;
/// A callee this short costs about as much as its call, and is not counted.
constexpr size_t kFreeSize = 16;
/// Beside a callee this long, a call costs nothing.
constexpr size_t kLongSize = 500;

struct Candidate {
  llvm::CallInst* call = nullptr;
  unsigned loopDepth = 0;
  size_t size = 0;
  size_t position = 0;
};

/// Stops counting beyond the budget.
size_t sizeOf(const llvm::Function& function) {
  size_t size = 0;
  for (auto next = llvm::inst_begin(function); next != llvm::inst_end(function) && size <= kBudget; ++next)
    ++size;
  return size;
}

}  // namespace

llvm::PreservedAnalyses LimitInlining::run(llvm::Function& function,
                                           llvm::FunctionAnalysisManager& analyses) {
  std::vector<Candidate> candidates;
  size_t total = 0;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || call->isNoInline() || call->hasFnAttr(llvm::Attribute::AlwaysInline)) continue;
    const size_t size = sizeOf(*callee);
    if (size <= kFreeSize) continue;
    candidates.push_back({.call = call, .size = size, .position = candidates.size()});
    total += size;
  }
  if (total <= kLongSize) return llvm::PreservedAnalyses::all();

  const llvm::LoopInfo& loops = analyses.getResult<llvm::LoopAnalysis>(function);
  for (Candidate& candidate : candidates)
    candidate.loopDepth = loops.getLoopDepth(candidate.call->getParent());
  // Calls in inner loops gain the most, and then those of short callees.
  llvm::sort(candidates, [](const Candidate& left, const Candidate& right) {
    return std::tie(right.loopDepth, left.size, left.position) <
           std::tie(left.loopDepth, right.size, right.position);
  });
  // A kernel that makes no call needs no stack.
  const bool isKernel = function.hasKernelCallingConv();
  size_t remaining = kBudget;
  for (const Candidate& candidate : candidates) {
    const bool gains = isKernel || candidate.loopDepth > 0 || candidate.size <= kLongSize;
    if (gains && candidate.size <= remaining) {
      remaining -= candidate.size;
    } else {
      candidate.call->setIsNoInline();
    }
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace toyc::codegen
