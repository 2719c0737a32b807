#include "driver/lsp/analysis.h"

#include <algorithm>

#include "driver/c/extern_blocks.h"
#include "gpu_lower/lower.h"

namespace toyc::driver {
namespace {

std::pair<uint32_t, uint32_t> startOf(const Analysis::Reference& reference) {
  return {reference.use.file, reference.use.begin};
}

}  // namespace

Analysis::Analysis(const Installation& installation, ProgramSources program,
                   const std::function<void()>& checkpoint)
    : program_(std::move(program)),
      invocation_{.command = Command::Check,
                  .operands = program_.operands,
                  .modulePath = program_.modulePath,
                  .settings = program_.settings} {
  const bool isLoaded = load(installation);
  compilation_->setCheckpoint(checkpoint);
  if (isLoaded && compilation_->analyze(/*keepsReferences=*/true)) {
    checkpoint();
    verdicts_ = lower::check(compilation_->program(), sources(), {}, compilation_->diagnostics());
    isComplete_ = !hasSyntaxErrors_;
  }
  for (const ast::File& tree : compilation_->trees()) {
    for (const Declaration& declaration : (files_[tree.id] = indexFile(tree, sources())).declarations) {
      named_[declaration.name].push_back(&declaration);
      if (!declaration.owner.empty()) members_[declaration.owner].push_back(&declaration);
      byPlace_[declaration.nameSpan] = &declaration;
    }
  }
  indexReferences();
  for (const std::string_view name : compilation_->libraryModules()) moduleNames_.emplace(name);
  for (const Path& folder : program_.folders()) {
    std::error_code absent;
    for (const Path& path : std::filesystem::directory_iterator(folder, absent)) {
      if (isSourceFile(path)) moduleNames_.insert(path.stem());
    }
  }
}

bool Analysis::load(const Installation& installation) {
  Compilation::Overlay texts;
  for (const auto& [path, document] : program_.documents) {
    texts[path] = document->syntax().validText();
    hasSyntaxErrors_ |= document->syntax().errors.hasErrors();
  }
  compilation_ = std::make_unique<Compilation>(installation, invocation_, texts);
  if (!compilation_->parse() || !compilation_->parseUsedModules()) return false;
  // What is added follows a block's closing brace on its line, so it moves no other line.
  Amendments amendments(sources());
  declareWhatBlocksDo(*compilation_, amendments);
  if (amendments.isEmpty()) return true;
  for (auto& [path, text] : amendments.texts()) texts[path] = std::move(text);
  compilation_ = std::make_unique<Compilation>(installation, invocation_, std::move(texts));
  return compilation_->parse();
}

void Analysis::indexReferences() {
  references_ = compilation_->resolved().references;
  for (Reference& reference : references_) {
    const size_t parentheses = sources().text(reference.use).find_first_not_of("( ");
    if (parentheses != std::string_view::npos) reference.use.begin += static_cast<uint32_t>(parentheses);
  }
  std::ranges::stable_sort(references_, {}, startOf);
  for (const Reference& reference : references_) {
    const Declaration* declaration = declarationOf(reference);
    if (declaration != nullptr && reference.type != nullptr) samples_.try_emplace(declaration, &reference);
  }
}

uint32_t Analysis::idOf(const Path& path) const {
  for (uint32_t id = 1; id <= sources().size(); ++id) {
    if (sources().file(id).path == path.native()) return id;
  }
  return 0;
}

llvm::ArrayRef<Analysis::Reference> Analysis::referencesAt(uint32_t file, uint32_t offset) const {
  const auto found = std::ranges::equal_range(references_, std::pair(file, offset), {}, startOf);
  return llvm::ArrayRef(references_).slice(found.begin() - references_.begin(), found.size());
}

const Declaration* Analysis::declarationOf(const Reference& reference) const {
  const Span definition = reference.definition;
  const auto found = byPlace_.lower_bound({definition.file, definition.begin, definition.begin + 1});
  const bool isInside = found != byPlace_.end() && contains(definition, found->first.file, found->first.end);
  return isInside ? found->second : nullptr;
}

const Declarations& Analysis::find(const Index& index, ast::Name name) {
  static const Declarations kNone;
  const auto found = index.find(name);
  return found != index.end() ? found->second : kNone;
}

}  // namespace toyc::driver
