#include "driver/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "driver/errors.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

namespace toyc::driver {
namespace {

/// Far more than any source, and well within the 32 bits of a span.
constexpr size_t kMaxFileBytes = size_t{64} << 20U;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

[[noreturn]] void fail(const std::string& action) {
  throw Failure("cannot " + action + ": " + std::generic_category().message(errno));
}

bool writeAll(std::string_view text, std::FILE* stream) {
  return text.empty() ||
         (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0);
}

}  // namespace

bool isSourceFile(const Path& path) {
  const std::string extension = llvm::StringRef(path.extension().native()).lower();
  return std::ranges::count(kSourceSuffixes, extension) != 0;
}

std::vector<Path> sourcesIn(const Path& folder) {
  std::vector<Path> paths;
  for (const Path& path : std::filesystem::directory_iterator(folder)) {
    if (isSourceFile(path)) paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

bool isLinkInput(const Path& path) {
  const Path extension = path.extension();
  return extension == ".c" || extension == ".cu" || extension == ".o" || extension == ".a" ||
         extension == ".so";
}

std::string readFile(const Path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail("read '" + path.string() + "'");
  std::string contents;
  std::array<char, 16384> buffer{};
  while (std::feof(file.get()) == 0) {
    contents.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail("read '" + path.string() + "'");
    if (contents.size() > kMaxFileBytes) throw Failure("'" + path.string() + "' is larger than 64 MiB");
  }
  return contents;
}

void writeFile(const Path& path, std::string_view contents) {
  const File file(std::fopen(path.c_str(), "wbe"));
  if (!file || !writeAll(contents, file.get())) fail("write '" + path.string() + "'");
}

void print(std::string_view text, std::FILE* stream) {
  if (!writeAll(text, stream)) fail("write the output");
}

TemporaryPath::TemporaryPath(std::string_view suffix)
    : TemporaryPath(std::filesystem::temp_directory_path(), suffix) {}

TemporaryPath::TemporaryPath(const Path& folder, std::string_view suffix) {
  // The random part is made apart from the folder, whose name may hold a '%' of its own.
  llvm::SmallString<32> name;
  llvm::sys::fs::createUniquePath("toyc-%%%%%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
  path_ = std::filesystem::absolute(folder / (std::string(name).append(suffix)));
  llvm::sys::RemoveFileOnSignal(path_.native());
}

TemporaryPath::~TemporaryPath() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  llvm::sys::DontRemoveFileOnSignal(path_.native());
}

}  // namespace toyc::driver
