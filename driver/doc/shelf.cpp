#include "driver/doc/shelf.h"

#include "driver/errors.h"
#include "frontend/diagnostic_output.h"
#include "frontend/parse.h"

namespace toyc::driver::doc {

Shelf::Shelf(const Installation& installation)
    : folder_(installation.modules()),
      core_(loadLibraryFolder(folder_ / "core")),
      standardModules_(loadLibraryFolder(folder_)) {
  for (const ast::File* file : loadLibraryFolder(folder_ / "bindings")) standardModules_.push_back(file);
  loadLibraryFolder(folder_ / "internal");
}

std::vector<const ast::File*> Shelf::loadLibraryFolder(const Path& folder) {
  std::vector<const ast::File*> files;
  for (const Path& path : sourcesIn(folder)) files.push_back(&load(path, /*isLibrary=*/true));
  return files;
}

const ast::File& Shelf::load(const Path& path, bool isLibrary) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  Diagnostics diagnostics;
  const ast::File& file = files_[path] =
      parseFile(sources_.add(path, readFile(path), isLibrary), diagnostics);
  if (diagnostics.hasErrors()) {
    print(renderText(diagnostics.all(), sources_), stderr);
    throw Failure("cannot document '" + path.string() + "', which has syntax errors");
  }
  signatures_.addNames(file);
  return file;
}

const ast::File* Shelf::find(const Path& stem, bool isLibrary) {
  for (const char* suffix : kSourceSuffixes) {
    const Path path = stem.string() + suffix;
    if (std::error_code unreadable; std::filesystem::is_regular_file(path, unreadable))
      return &load(path, isLibrary);
  }
  return nullptr;
}

}  // namespace toyc::driver::doc
