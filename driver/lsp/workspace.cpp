#include "driver/lsp/workspace.h"

#include "driver/errors.h"

namespace toyc::driver {
namespace {

namespace fs = std::filesystem;

/// A workspace may be a whole home folder.
constexpr size_t kMostEntriesListed = 20000;

void listSources(const Path& root, bool descends, std::set<Path>& files) {
  std::deque<Path> folders = {root};
  for (size_t entries = 0; !folders.empty() && entries < kMostEntriesListed; folders.pop_front()) {
    std::error_code error;
    for (fs::directory_iterator next(folders.front(), error), end; next != end;
         next.increment(error), ++entries) {
      if (next->path().filename().string().starts_with('.')) continue;
      if (isSourceFile(next->path())) files.insert(next->path());
      if (descends && !next->is_symlink(error) && next->is_directory(error)) folders.push_back(next->path());
    }
  }
}

}  // namespace

void Workspace::addFolder(const Path& folder) {
  const std::lock_guard lock(mutex_);
  folders_.push_back(folder);
  listing_.reset();
}

void Workspace::edit(const Path& path, std::string text) {
  const DocumentPointer old = document(path);
  const auto edited = std::make_shared<const Document>(path, std::move(text));
  const std::lock_guard lock(mutex_);
  if (!open_.contains(path)) listing_.reset();
  open_[path] = old != nullptr && old->text() == edited->text() ? old : edited;
}

void Workspace::close(const Path& path) {
  const std::lock_guard lock(mutex_);
  open_.erase(path);
}

void Workspace::rescan() {
  const std::lock_guard lock(mutex_);
  listing_.reset();
}

DocumentPointer Workspace::document(const Path& path) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_.find(path); found != open_.end()) return found->second;
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return nullptr;
  const fs::file_time_type time = fs::last_write_time(path, absent);
  Saved& saved = saved_[path];
  try {
    if (saved.document == nullptr || saved.time != time)
      saved = {time, std::make_shared<const Document>(path, readFile(path))};
  } catch (const Failure&) {
    saved = {};
  }
  return saved.document;
}

std::set<Path> Workspace::openFiles() {
  const std::lock_guard lock(mutex_);
  const auto paths = llvm::make_first_range(open_);
  return {paths.begin(), paths.end()};
}

std::set<Path> Workspace::sourceFiles() {
  const std::lock_guard lock(mutex_);
  if (listing_) return *listing_;
  std::set<Path>& files = listing_.emplace();
  std::set<Path> near;
  for (const auto& [path, document] : open_) {
    files.insert(path);
    near.insert({path.parent_path(), path.parent_path().parent_path()});
  }
  for (const Path& folder : near) listSources(folder, /*descends=*/false, files);
  for (const Path& folder : folders_) listSources(folder, /*descends=*/true, files);
  return files;
}

}  // namespace toyc::driver
