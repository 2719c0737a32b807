#pragma once

#include <string>
#include <vector>

/// What `toyc doc` says of a module. Every `text` is Markdown.
namespace toyc::driver::doc {

struct Declaration {
  std::vector<std::string> names;
  std::string signature;
};

/// Neighbouring declarations that share a comment, or have none.
struct Entry {
  std::vector<Declaration> declarations;
  std::string text;
};

/// The members of a type. With no name, what the module declares outside its types.
struct Section {
  std::string name;
  /// Empty for a type that the module only adds methods to.
  std::string signature;
  std::string text;
  std::vector<Entry> entries;
};

/// A clause of a `public use` or a `public import`.
struct Export {
  std::string module;
  std::vector<std::string> names;
  /// Whether it passes on all but those names.
  bool excludes = true;
};

struct Page {
  /// With the names of the modules around it: `OS.POSIX`.
  std::string name;
  std::string text;
  /// Whether its names need no `use`.
  bool isCore = false;
  std::vector<Export> exports;
  std::vector<Section> sections;
};

}  // namespace toyc::driver::doc
