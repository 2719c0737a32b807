#pragma once

#include <string>

#include "frontend/diagnostic_output.h"
#include "frontend/parse.h"

namespace toyc {

/// A parsed file called `t.toy`.
struct Parsed {
  explicit Parsed(std::string text) : file(parseFile(sources.add("t.toy", std::move(text)), diagnostics)) {}

  /// Each diagnostic as `line:column code: message`.
  std::vector<std::string> errors() const {
    std::vector<std::string> lines;
    for (const Diagnostic& diagnostic : diagnostics.all()) {
      lines.push_back(describeLocation(diagnostic.span, sources).substr(sizeof("t.toy")) + " " +
                      std::string(diagnostic.code->name) + ": " + diagnostic.message);
    }
    return lines;
  }

  Sources sources;
  Diagnostics diagnostics;
  ast::File file;
};

}  // namespace toyc
