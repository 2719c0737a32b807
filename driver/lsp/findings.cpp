#include "driver/lsp/findings.h"

#include "driver/lsp/positions.h"
#include "frontend/diagnostic_output.h"
#include "frontend/json_text.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {
namespace {

namespace lsp = llvm::lsp;
using llvm::json::Array;
using llvm::json::Object;

/// A diagnostic, and where to show it: in the user's files, even if it lies in the library.
struct Finding {
  const Diagnostic& diagnostic;
  const Sources& sources;
  Span anchor;

  Path file() const { return sources.file(anchor.file).path; }
  lsp::Range range() const { return rangeOf(anchor, sources); }
};

std::vector<Finding> findingsOf(const Analysis& analysis) {
  std::vector<Finding> findings;
  const auto add = [&](const Diagnostic& diagnostic, const Sources& sources) {
    std::vector<Span> places = {diagnostic.span};
    for (const Note& note : diagnostic.notes) places.push_back(note.span);
    const auto own = llvm::find_if(places, [&](Span span) {
      return span.valid() && analysis.program().documents.contains(sources.file(span.file).path);
    });
    findings.push_back({diagnostic, sources, own != places.end() ? *own : Span{1, 0, 0}});
  };
  if (!analysis.hasSyntaxErrors()) {
    for (const Diagnostic& diagnostic : analysis.diagnostics()) add(diagnostic, analysis.sources());
    return findings;
  }
  for (const auto& [path, document] : analysis.program().documents) {
    for (const Diagnostic& error : document->syntax().errors.all()) add(error, document->syntax().sources);
  }
  return findings;
}

std::string withHelp(const std::string& message, const std::string& help) {
  return help.empty() ? message : message + "\nhelp: " + help;
}

bool sharesLines(lsp::Range first, lsp::Range second) {
  return first.start.line <= second.end.line && second.start.line <= first.end.line;
}

llvm::json::Value toJson(const Finding& finding) {
  const auto& [diagnostic, sources, anchor] = finding;
  std::string message = diagnostic.message;
  if (diagnostic.span.valid() && diagnostic.span != anchor)
    message.insert(0, describeLocation(diagnostic.span, sources) + ": ");
  Array related;
  for (const Note& note : diagnostic.notes) {
    // Reasons are the point of the diagnostic, and not every editor shows related locations.
    if (note.code != nullptr || !note.span.valid()) message += "\n" + withHelp(note.message, note.help);
    if (!note.span.valid()) continue;
    related.push_back(Object{{"location", locationOf(note.span, sources)},
                             {"message", jsonText(withHelp(note.message, note.help))}});
  }
  const bool isError = diagnostic.code->severity == Severity::Error;
  return Object{{"range", finding.range()},
                {"severity", static_cast<int>(isError ? lsp::DiagnosticSeverity::Error
                                                      : lsp::DiagnosticSeverity::Warning)},
                {"code", jsonText(diagnostic.code->name)},
                {"source", "toyc"},
                {"message", jsonText(withHelp(message, diagnostic.help))},
                {"relatedInformation", std::move(related)}};
}

}  // namespace

void addDiagnostics(const Analysis& analysis, std::map<Path, Array>& byFile) {
  for (const auto& [path, document] : analysis.program().documents) byFile[path];
  for (const Finding& finding : findingsOf(analysis)) {
    llvm::json::Value diagnostic = toJson(finding);
    Array& list = byFile[finding.file()];
    const auto isSame = [&](const llvm::json::Value& other) {
      return llvm::all_of(std::array{"range", "message"}, [&](const char* field) {
        return *other.getAsObject()->get(field) == *diagnostic.getAsObject()->get(field);
      });
    };
    if (llvm::none_of(list, isSame)) list.push_back(std::move(diagnostic));
  }
}

Array quickFixes(const Analysis& analysis, const Path& file, lsp::Range range) {
  Array actions;
  for (const Finding& finding : findingsOf(analysis)) {
    const auto& [diagnostic, sources, anchor] = finding;
    if (diagnostic.fixes.empty() || finding.file() != file || !sharesLines(finding.range(), range)) continue;
    lsp::WorkspaceEdit edit;
    for (const Fix& fix : diagnostic.fixes)
      edit.changes[uriOf(fix.span, sources)].push_back({rangeOf(fix.span, sources), fix.replacement});
    const std::string title =
        diagnostic.help.empty() ? "write '" + diagnostic.fixes.front().replacement + "'" : diagnostic.help;
    actions.push_back(lsp::CodeAction{.title = title,
                                      .kind = lsp::CodeAction::kQuickFix.str(),
                                      .isPreferred = true,
                                      .edit = std::move(edit)});
  }
  return actions;
}

Array inlayHints(View& view, const Path& file, lsp::Range range) {
  const uint32_t id = view.analysis().idOf(file);
  Array hints;
  std::set<std::pair<Span, std::string>> shown;
  for (const lower::LoopVerdict& verdict : view.analysis().verdicts()) {
    const std::optional<lsp::Range> loop =
        verdict.span.file == id ? view.rangeOf(verdict.span) : std::nullopt;
    const std::string label =
        verdict.offloads ? "GPU"
                         : "CPU: " + (verdict.obstacle.empty() ? verdict.summary() : verdict.obstacle);
    if (!loop || !sharesLines(*loop, range) || !shown.emplace(verdict.span, label).second) continue;
    hints.push_back(
        Object{{"position", loop->end},
               {"label", jsonText(label)},
               {"tooltip", jsonText(verdict.summary() + "\n" + llvm::join(verdict.details, "\n"))},
               {"paddingLeft", true}});
  }
  return hints;
}

}  // namespace toyc::driver
