#pragma once

#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "frontend/source.h"

namespace toyc {

enum class Severity : uint8_t { Error, Warning, Note };

/// A registered kind of diagnostic. Each phase lists its own in a `diagnostics.def` file, as
/// `TOYC_DIAGNOSTIC(Name, "code", Severity)`, and each has a page `docs/explain/CODE.md`.
struct DiagnosticCode {
  std::string_view name;
  Severity severity;
};

struct Note {
  Span span;
  std::string message;
  /// Set on a note that is itself a reason, which then shows its source line and its code.
  const DiagnosticCode* code = nullptr;
  /// Shown after this note.
  std::string help = {};
};

/// An edit that an editor can apply to follow a diagnostic's help.
struct Fix {
  Span span;
  std::string replacement;
};

struct Diagnostic {
  const DiagnosticCode* code = nullptr;
  Span span;
  std::string message;
  std::vector<Note> notes = {};
  std::string help = {};
  std::vector<Fix> fixes = {};
};

/// Collects the diagnostics of one compilation, in the order reported.
class Diagnostics {
 public:
  /// Drops a diagnostic whose code, span and message were already reported.
  void report(Diagnostic diagnostic);
  bool hasErrors() const { return errorCount_ != 0; }
  size_t errorCount() const { return errorCount_; }
  const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
  std::set<std::tuple<const DiagnosticCode*, Span, std::string>> seen_;
  size_t errorCount_ = 0;
};

}  // namespace toyc
