// `toyc doc`: finds what its operands name, and prints or writes the pages.

#include <algorithm>
#include <set>

#include "driver/commands.h"
#include "driver/doc/collect.h"
#include "driver/doc/markdown.h"
#include "driver/errors.h"

namespace toyc::driver {
namespace {

using doc::Page;
using Pages = std::vector<Page>;

void append(Pages& pages, const Pages& more) { pages.insert(pages.end(), more.begin(), more.end()); }

Pages libraryPages(doc::Shelf& shelf) {
  Pages pages;
  for (const ast::File* file : shelf.core()) append(pages, pagesOf(*file, shelf));
  std::erase_if(pages, [](const Page& page) { return page.sections.empty(); });
  for (Page& page : pages) page.isCore = true;
  for (const ast::File* file : shelf.standardModules()) append(pages, pagesOf(*file, shelf));
  std::ranges::sort(pages, {}, &Page::name);
  return pages;
}

/// Whether `query` is the last parts of a dotted path.
bool isNamedBy(const std::string& path, const std::string& query) {
  return ("." + path).ends_with("." + query);
}

/// Keeps the types and the declarations that the query names.
void narrow(Page& page, const std::string& query) {
  page.text.clear();
  page.exports.clear();
  std::erase_if(page.sections, [&](doc::Section& section) {
    const std::string path = section.name.empty() ? page.name : page.name + "." + section.name;
    if (isNamedBy(path, query)) return false;
    const auto isWanted = [&](const std::string& name) { return isNamedBy(path + "." + name, query); };
    for (doc::Entry& entry : section.entries) {
      std::erase_if(entry.declarations,
                    [&](const doc::Declaration& each) { return std::ranges::none_of(each.names, isWanted); });
    }
    std::erase_if(section.entries, [](const doc::Entry& entry) { return entry.declarations.empty(); });
    section.signature.clear();
    section.text.clear();
    return section.entries.empty();
  });
}

std::vector<std::string> namesIn(const Pages& pages) {
  std::vector<std::string> names;
  for (const Page& page : pages) {
    names.push_back(page.name);
    for (const doc::Section& section : page.sections) {
      for (const doc::Entry& entry : section.entries) {
        for (const doc::Declaration& each : entry.declarations)
          names.insert(names.end(), each.names.begin(), each.names.end());
      }
    }
  }
  return names;
}

/// The module that a query names, with those inside it, or else every declaration that it names.
Pages lookUp(const std::string& query, const Pages& pages) {
  Pages found;
  for (const Page& page : pages) {
    if (isNamedBy(page.name, query) || page.name.starts_with(query + ".")) found.push_back(page);
  }
  if (!found.empty()) return found;
  for (Page page : pages) {
    narrow(page, query);
    if (!page.sections.empty()) found.push_back(std::move(page));
  }
  return found;
}

/// Those of the user's modules that may declare what the query names.
Pages pagesMentioning(const std::string& query, const std::vector<std::string>& folders, doc::Shelf& shelf) {
  Pages pages;
  for (const std::string& folder : folders) {
    if (std::error_code unreadable; !std::filesystem::is_directory(folder, unreadable)) continue;
    for (const Path& path : sourcesIn(folder)) {
      if (readFile(path).find(query.substr(query.rfind('.') + 1)) != std::string::npos)
        append(pages, pagesOf(shelf.load(path), shelf));
    }
  }
  return pages;
}

Pages pagesNamed(const std::string& operand, const Invocation& invocation, doc::Shelf& shelf) {
  if (isSourceFile(operand)) {
    if (!std::filesystem::exists(operand)) throw UsageError("'" + operand + "' does not exist");
    return pagesOf(shelf.load(operand), shelf);
  }
  std::vector<std::string> folders = invocation.modulePath;
  folders.insert(folders.begin(), ".");
  const ast::File* named = nullptr;
  for (auto folder = folders.begin(); named == nullptr && folder != folders.end(); ++folder)
    named = shelf.find((Path(*folder) / operand.substr(0, operand.find('.'))).lexically_normal());
  const Pages pages = named != nullptr ? pagesOf(*named, shelf) : libraryPages(shelf);
  Pages found = lookUp(operand, pages);
  if (found.empty()) found = lookUp(operand, pagesMentioning(operand, folders, shelf));
  if (!found.empty()) return found;
  throw UsageError("no module or declaration is named '" + operand + "'" +
                   suggestSpelling(operand, namesIn(pages)));
}

void writePages(const Pages& pages, const Path& folder) {
  std::error_code fault;
  std::filesystem::create_directories(folder, fault);
  if (fault) throw Failure("cannot make the folder '" + folder.string() + "': " + fault.message());
  std::set<std::string> names = {"index"};
  for (const Page& page : pages) {
    if (!names.insert(page.name).second)
      throw UsageError("two pages would be written to '" + page.name + ".md'");
  }
  for (const Page& page : pages) writeFile(folder / (page.name + ".md"), markdownOf(page));
  writeFile(folder / "index.md", indexOf(pages, /*hasLinks=*/true));
}

}  // namespace

int document(const Installation& installation, const Invocation& invocation) {
  doc::Shelf shelf(installation);
  Pages pages = invocation.operands.empty() ? libraryPages(shelf) : Pages();
  for (const std::string& operand : invocation.operands)
    append(pages, pagesNamed(operand, invocation, shelf));
  if (!invocation.output.empty()) {
    writePages(pages, invocation.output);
  } else if (invocation.operands.empty()) {
    print(indexOf(pages, /*hasLinks=*/false));
  } else {
    for (const Page& page : pages) print((&page == pages.data() ? "" : "\n") + markdownOf(page));
  }
  return kStatusSuccess;
}

}  // namespace toyc::driver
