#pragma once

#include "driver/lsp/analysis.h"
#include "driver/lsp/text_map.h"

namespace toyc::driver {

/// An analysis, seen through the edits that have been made since. It lasts for one request.
class View {
 public:
  struct File {
    /// In the analysis.
    uint32_t id;
    /// As it is now.
    DocumentPointer document;
    TextMap edits;
  };

  View(std::shared_ptr<const Analysis> analysis, Workspace& workspace)
      : analysis_(std::move(analysis)), workspace_(&workspace) {}

  const Analysis& analysis() const { return *analysis_; }
  /// Null if the file is not in the analysis, or is gone.
  const File* file(uint32_t id);
  const File* file(const Path& path) { return file(analysis_->idOf(path)); }
  /// Where a span of the analysis now is. Empty if its start has been edited.
  std::optional<llvm::lsp::Range> rangeOf(Span span);
  std::optional<llvm::json::Value> locationOf(Span span);

 private:
  std::shared_ptr<const Analysis> analysis_;
  Workspace* workspace_;
  std::map<uint32_t, std::optional<File>> files_;
};

}  // namespace toyc::driver
