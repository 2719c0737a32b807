#include "driver/lsp/view.h"

#include "driver/lsp/positions.h"

namespace toyc::driver {

const View::File* View::file(uint32_t id) {
  const auto [entry, isNew] = files_.try_emplace(id);
  if (isNew && id != 0) {
    const SourceFile& analysed = analysis_->sources().file(id);
    if (const DocumentPointer document = workspace_->document(analysed.path))
      entry->second.emplace(File{id, document, TextMap(analysed.text, document->text())});
  }
  std::optional<File>& found = entry->second;
  return found ? &*found : nullptr;
}

std::optional<llvm::lsp::Range> View::rangeOf(Span span) {
  const File* home = file(span.file);
  if (home == nullptr) return std::nullopt;
  const std::optional<uint32_t> begin = span.end == 0 ? 0 : home->edits.forward(span.begin);
  if (!begin) return std::nullopt;
  const uint32_t end = span.end == span.begin ? *begin : home->edits.nearForward(span.end - 1) + 1;
  const auto size = static_cast<uint32_t>(home->document->text().size());
  return driver::rangeOf({1, *begin, std::min(end, size)}, home->document->sources());
}

std::optional<llvm::json::Value> View::locationOf(Span span) {
  const std::optional<llvm::lsp::Range> range = rangeOf(span);
  if (!range) return std::nullopt;
  return llvm::json::Object{{"uri", uriOf(span, analysis_->sources())}, {"range", *range}};
}

}  // namespace toyc::driver
