#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "driver/lsp/document.h"

namespace toyc::driver {

using DocumentPointer = std::shared_ptr<const Document>;

/// The user's files as they now are: in the editor if they are open, and otherwise on disk. Paths are
/// absolute and normal. Any thread may use it.
class Workspace {
 public:
  void addFolder(const Path& folder);
  void edit(const Path& path, std::string text);
  void close(const Path& path);
  /// Files may have come or gone.
  void rescan();

  /// The same pointer for as long as the text is the same. Null if the file cannot be read.
  DocumentPointer document(const Path& path);
  std::set<Path> openFiles();
  /// The sources under the workspace's folders, and those beside an open file or in the folder above it.
  std::set<Path> sourceFiles();

 private:
  struct Saved {
    std::filesystem::file_time_type time;
    DocumentPointer document;
  };

  std::mutex mutex_;
  std::vector<Path> folders_;
  std::map<Path, DocumentPointer> open_;
  std::map<Path, Saved> saved_;
  std::optional<std::set<Path>> listing_;
};

}  // namespace toyc::driver
