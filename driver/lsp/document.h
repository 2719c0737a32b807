#pragma once

#include <mutex>

#include "driver/files.h"
#include "driver/lsp/declarations.h"
#include "frontend/diagnostics.h"

namespace toyc::driver {

/// One version of a file's text, and what its syntax alone tells. Any thread may use it.
class Document {
 public:
  struct Syntax {
    /// The text as it stands and, if that has errors, as repaired.
    Sources sources;
    Diagnostics errors;
    /// Of the last of those.
    ast::File tree;
    FileIndex index;

    const std::string& validText() const { return sources.file(tree.id).text; }
  };

  Document(const Path& path, std::string text) { sources_.add(path, std::move(text)); }

  /// Holds this file alone, with the id 1.
  const Sources& sources() const { return sources_; }
  const std::string& path() const { return sources_.file(1).path; }
  const std::string& text() const { return sources_.file(1).text; }
  /// These are made at first need.
  const std::vector<Span>& tokens() const;
  const Syntax& syntax() const;

 private:
  Sources sources_;
  mutable std::once_flag scanned_;
  mutable std::vector<Span> tokens_;
  mutable std::once_flag parsed_;
  mutable Syntax syntax_;
};

}  // namespace toyc::driver
