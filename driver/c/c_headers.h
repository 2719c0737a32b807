#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/c/c_tools.h"
#include "frontend/ast.h"
#include "sema/c_headers.h"

namespace toyc::driver {

/// Answers sema's questions by compiling them, all at once, after the program's headers and `extern` blocks.
class ProgramHeaders final : public sema::CHeaders {
 public:
  /// Sema adds to `requirements` as it goes.
  ProgramHeaders(CTools& tools, const Sources& sources, const std::vector<std::string>& requirements)
      : tools_(tools), sources_(sources), requirements_(requirements) {}

  /// Takes note of what one of the program's files requires, and of what it declares `extern`.
  void addFile(const ast::File& file);
  /// `path` is where it would lie if it were the program's own; otherwise C looks for `name`.
  /// One whose `require` is in a branch may be for another machine, so its faults wait until sema gets there.
  void addHeader(const Path& path, const std::string& name, bool isInBranch = false);

  /// Adds those that a `require` names by a param.
  void addComputedHeaders();

  const sema::CType* findType(std::string_view name) override;
  const sema::CConstant* findConstant(std::string_view name) override;

  /// The C that includes the headers and holds the blocks.
  const std::string& declarations() const { return declarations_; }
  /// The headers as the program names them.
  const std::vector<std::string>& names() const { return names_; }
  /// Where each would lie if it were the program's own.
  const std::set<Path>& paths() const { return paths_; }
  bool hasBlocks() const { return !blockEnds_.empty(); }
  /// The part of the declarations that ends with this block.
  std::string declarationsThrough(const ast::Require& block) const {
    return declarations_.substr(0, blockEnds_.at(&block));
  }
  bool isAnythingRequired() const { return isAnythingRequired_; }

 private:
  void addStatement(const ast::Stmt& statement, bool isInBranch);
  void addRequirement(const ast::Require& statement, bool isInBranch);
  void ask();

  CTools& tools_;
  const Sources& sources_;
  const std::vector<std::string>& requirements_;
  /// Of the files that have a `require`.
  std::set<std::string> folders_;
  std::string declarations_;
  std::vector<std::string> names_;
  std::set<Path> paths_;
  /// Those that are not the program's own, and then those of them that C does not find either.
  std::set<std::string> others_;
  std::set<std::string> absent_;
  std::set<std::string> cxxHeaders_;
  std::map<const ast::Require*, size_t> blockEnds_;
  bool isAnythingRequired_ = false;
  /// Each with the names of its members.
  std::map<std::string, std::set<std::string>, std::less<>> wantedTypes_;
  std::set<std::string, std::less<>> wantedConstants_;
  bool hasAnswers_ = false;
  std::map<std::string, sema::CType, std::less<>> types_;
  std::map<std::string, sema::CConstant, std::less<>> constants_;
};

}  // namespace toyc::driver
