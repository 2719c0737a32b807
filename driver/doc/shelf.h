#pragma once

#include <map>
#include <vector>

#include "driver/doc/signatures.h"
#include "driver/installation.h"

namespace toyc::driver::doc {

/// The parsed files that documentation is made from, starting with the whole standard library.
class Shelf {
 public:
  explicit Shelf(const Installation& installation);

  /// Throws a `Failure` for a file with syntax errors, after printing them.
  const ast::File& load(const Path& path, bool isLibrary = false);
  /// The source whose path is this and a suffix, or null.
  const ast::File* find(const Path& stem, bool isLibrary = false);
  /// A module that only the library can name, or null.
  const ast::File* findInternal(std::string_view name) { return find(folder_ / "internal" / name, true); }

  const std::vector<const ast::File*>& core() const { return core_; }
  const std::vector<const ast::File*>& standardModules() const { return standardModules_; }
  const Sources& sources() const { return sources_; }
  const Signatures& signatures() const { return signatures_; }

 private:
  std::vector<const ast::File*> loadLibraryFolder(const Path& folder);

  Path folder_;
  Sources sources_;
  Signatures signatures_{sources_};
  std::map<Path, ast::File> files_;
  std::vector<const ast::File*> core_;
  std::vector<const ast::File*> standardModules_;
};

}  // namespace toyc::driver::doc
