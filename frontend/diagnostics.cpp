#include "frontend/diagnostics.h"

#include <utility>

namespace toyc {

void Diagnostics::report(Diagnostic diagnostic) {
  if (!seen_.emplace(diagnostic.code, diagnostic.span, diagnostic.message).second) return;
  if (diagnostic.code->severity == Severity::Error) ++errorCount_;
  all_.push_back(std::move(diagnostic));
}

}  // namespace toyc
