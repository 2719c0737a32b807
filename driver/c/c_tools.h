#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "driver/command_line.h"
#include "driver/files.h"

namespace toyc::driver {

using Arguments = std::vector<std::string>;

/// Runs g++, nvcc and their like for one compilation, and owns the files that they make.
class CTools {
 public:
  explicit CTools(const Invocation& invocation) : invocation_(invocation) {}

  /// Passes on what the command prints. Throws a `Failure` with this message if it fails.
  /// It gets `optionalFlag` too, unless it is too old to know that.
  void run(const Arguments& command, const std::string& failure, const std::string& optionalFlag = {});
  const Path& temporary(std::string_view suffix) { return files_.emplace_back(suffix).path(); }
  const Path& temporary(std::string_view suffix, std::string_view contents);

  void addFolderOfHeaders(const Path& folder) { headerFolders_.insert(folder); }

  Arguments commandForC(const Path& source, const Path& object);
  /// Makes an object of a `.c` or `.cu` file.
  Path compile(const Path& source);
  /// The PTX of a `.cu` file, with each `__device__` function.
  std::string compileForDevice(const Path& source);

  struct Pieces {
    Path object;
    std::vector<bool> compiled;
  };
  /// Compiles those of the pieces that C accepts after `declarations` and, unless those clash with them, the
  /// common headers of its library.
  Pieces compilePieces(const std::string& declarations, const std::vector<std::string>& pieces,
                       const Arguments& flags = {});

  enum class Language : uint8_t { C, Cxx, Neither };
  /// The first that compiles these declarations.
  Language languageOf(const std::string& declarations);

  /// The flags that make a linker name the files that it reads, if anything needs them.
  Arguments flagsToTraceLinker() const;
  /// The files that compilers and linkers have named, but for those that this made.
  std::set<Path> inputs() const;

 private:
  Arguments commandForCuda(const Path& source, const Path& output);
  bool needsInputs() const;
  Arguments flagsToListInputs();
  /// Takes the files out of what a traced linker printed, and returns the rest.
  std::string withoutTrace(std::string_view output);

  const Invocation& invocation_;
  std::deque<TemporaryPath> files_;
  std::set<Path> headerFolders_;
  std::vector<Path> inputLists_;
  std::set<Path> linkedFiles_;
};

/// As a string literal, in C or in the language.
std::string quotedLiteral(std::string_view text);
bool isCIdentifier(std::string_view name);

}  // namespace toyc::driver
