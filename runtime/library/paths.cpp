// The native half of FileSystem. A negative result is a negated `errno`.

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>

#include "runtime/abi.h"
#include "runtime/services.h"

namespace toy {
namespace {

namespace fs = std::filesystem;
using abi::String;

fs::file_status statusOf(const String* path) {
  std::error_code ignored;
  return fs::status(view(path), ignored);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

bool toy_path_exists(const String* path) { return fs::exists(statusOf(path)); }

bool toy_path_is_file(const String* path) { return fs::is_regular_file(statusOf(path)); }

bool toy_path_is_directory(const String* path) { return fs::is_directory(statusOf(path)); }

int64_t toy_path_make_directory(const String* path, bool parents) {
  std::error_code error;
  if (parents) {
    fs::create_directories(view(path), error);
  } else if (!fs::create_directory(view(path), error) && !error) {
    return -EEXIST;
  }
  return -error.value();
}

int64_t toy_path_remove(const String* path) {
  std::error_code error;
  return !fs::remove(view(path), error) && !error ? -ENOENT : -error.value();
}

int64_t toy_path_rename(const String* from, const String* to) {
  std::error_code error;
  fs::rename(view(from), view(to), error);
  return -error.value();
}

int64_t toy_path_copy(const String* from, const String* to) {
  std::error_code error;
  fs::copy_file(view(from), view(to), fs::copy_options::overwrite_existing, error);
  return -error.value();
}

/// The names in a directory, sorted, each followed by the one character that no name holds: a slash.
String* toy_path_list(const String* path, int64_t* status) {
  std::error_code error;
  std::set<std::string> names;
  for (fs::directory_iterator entry(view(path), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  *status = -error.value();
  std::string joined;
  for (const std::string& name : names) joined += name + '/';
  return newString(joined);
}

String* toy_path_current() {
  std::error_code error;
  const fs::path current = fs::current_path(error);
  if (error) fail(kNoSite, "cannot find the current directory: " + error.message());
  return newString(current.native());
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
