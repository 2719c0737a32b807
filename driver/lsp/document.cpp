#include "driver/lsp/document.h"

#include "driver/lsp/repair.h"
#include "frontend/parse.h"

namespace toyc::driver {

const std::vector<Span>& Document::tokens() const {
  std::call_once(scanned_, [&] { tokens_ = scanTokens(sources_.file(1)); });
  return tokens_;
}

const Document::Syntax& Document::syntax() const {
  std::call_once(parsed_, [&] {
    auto& [sources, errors, tree, index] = syntax_;
    tree = parseFile(sources.add(path(), text()), errors);
    if (Diagnostics none; errors.hasErrors())
      tree = parseFile(sources.add(path(), repairSyntax(sources.file(1))), none);
    index = indexFile(tree, sources);
  });
  return syntax_;
}

}  // namespace toyc::driver
