#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// Files and standard streams. Whatever cannot be done throws a `Failure` that names the file.
namespace toyc::driver {

using Path = std::filesystem::path;

/// In the order in which a module's file is looked for.
inline constexpr std::array kSourceSuffixes = {".toy", ".chpl"};

bool isSourceFile(const Path& path);
/// In the order of their names.
std::vector<Path> sourcesIn(const Path& folder);
/// What is linked with a program: `.c`, `.cu`, `.o`, `.a`, `.so`.
bool isLinkInput(const Path& path);

std::string readFile(const Path& path);
void writeFile(const Path& path, std::string_view contents);
/// Writes and flushes, so that nothing is reordered with the output of other processes.
void print(std::string_view text, std::FILE* stream = stdout);

/// A name that is not in use. Whatever it then names is removed with this object, or on a fatal signal if it
/// is a plain file.
class TemporaryPath {
 public:
  /// In the system's folder for temporary files.
  explicit TemporaryPath(std::string_view suffix);
  TemporaryPath(const Path& folder, std::string_view suffix);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace toyc::driver
