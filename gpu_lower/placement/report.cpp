#include "gpu_lower/placement/report.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/diagnostic_output.h"
#include "ir/walk.h"

namespace toyc::lower {

void Report::collectRemarks(const ir::Program& program) {
  for (const ir::Function* function : program.functions) {
    ir::forEachStmt(function->body, [&](const ir::Stmt& stmt) {
      if (stmt.loop == nullptr) return;
      for (const std::string& remark : stmt.loop->remarks) {
        if (!llvm::is_contained(remarks[stmt.span], remark)) remarks[stmt.span].push_back(remark);
      }
    });
  }
}

void Report::noteMissingToolkit() {
  remarks.clear();
  for (LoopVerdict& verdict : verdicts) {
    if (verdict.needsGpu) verdict.outcome = "runs on the CPU, for want of the CUDA Toolkit";
  }
}

std::string Report::text(const Sources& sources, bool isShort) const {
  std::vector<std::string> entries;
  for (const LoopVerdict& verdict : verdicts) {
    std::string entry = describeLocation(verdict.span, sources) + ": " + verdict.summary();
    if (isShort) {
      if (!verdict.obstacle.empty()) entry += ": " + verdict.obstacle;
    } else {
      for (const std::string& line : verdict.details) entry += "\n  " + line;
      if (const auto found = remarks.find(verdict.span); found != remarks.end()) {
        for (const std::string& remark : found->second) entry += "\n  optimized: " + remark;
      }
    }
    if (!isShort || !llvm::is_contained(entries, entry)) entries.push_back(std::move(entry));
  }
  return (entries.empty() ? "the program has no parallel loops" : llvm::join(entries, "\n")) + "\n";
}

}  // namespace toyc::lower
