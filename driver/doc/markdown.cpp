#include "driver/doc/markdown.h"

#include <algorithm>

namespace toyc::driver::doc {
namespace {

constexpr size_t kWidth = 110;

void addParagraph(std::string& markdown, const std::string& text) {
  if (!text.empty()) markdown += (markdown.empty() ? "" : "\n") + text + "\n";
}

/// Breaks a long signature after commas that are outside strings.
std::string wrapped(const std::string& signature) {
  std::string lines;
  size_t start = 0;
  size_t comma = 0;
  char quote = 0;
  for (size_t at = 0; at < signature.size(); ++at) {
    const char character = signature[at];
    if (quote != 0 && character == '\\') ++at;
    if (character == '"' || character == '\'')
      quote = quote == 0 ? character : quote == character ? '\0' : quote;
    if (at - start >= kWidth && comma > start) {
      lines += signature.substr(start, comma - start) + "\n   ";
      start = comma;
    }
    if (quote == 0 && character == ',') comma = at + 1;
  }
  return lines + signature.substr(start) + "\n";
}

void addCode(std::string& markdown, const std::string& code) {
  std::string fence = "```";
  while (code.find(fence) != std::string::npos) fence += '`';
  if (!code.empty()) addParagraph(markdown, fence + "chapel\n" + code + fence);
}

std::string describe(const Export& passed) {
  std::string names;
  for (const std::string& name : passed.names) names += (names.empty() ? "`" : ", `") + name + "`";
  const std::string module = "`" + passed.module + "`";
  if (names.empty()) return "Also provides " + module + ".";
  return "Also provides " + (passed.excludes ? module + ", but for " + names : names + " of " + module) + ".";
}

std::string firstSentence(const std::string& text) {
  std::string paragraph = text.substr(0, text.find("\n\n"));
  std::ranges::replace(paragraph, '\n', ' ');
  const size_t stop = paragraph.find(". ");
  return stop == std::string::npos ? paragraph : paragraph.substr(0, stop + 1);
}

}  // namespace

std::string markdownOf(const Page& page) {
  std::string markdown = "# " + page.name + "\n";
  addParagraph(markdown, page.text);
  if (page.isCore) addParagraph(markdown, "These need no `use`.");
  for (const Export& passed : page.exports) addParagraph(markdown, describe(passed));
  for (const Section& section : page.sections) {
    if (!section.name.empty()) addParagraph(markdown, "## " + section.name);
    if (!section.signature.empty()) addCode(markdown, wrapped(section.signature));
    addParagraph(markdown, section.text);
    for (const Entry& entry : section.entries) {
      std::string code;
      for (const Declaration& declaration : entry.declarations) code += wrapped(declaration.signature);
      addCode(markdown, code);
      addParagraph(markdown, entry.text);
    }
  }
  return markdown;
}

std::string indexOf(std::span<const Page> pages, bool hasLinks) {
  std::string markdown;
  for (const bool isCore : {true, false}) {
    std::string list;
    for (const Page& page : pages) {
      if (page.isCore != isCore) continue;
      list += list.empty() ? "- " : "\n- ";
      list += hasLinks ? "[" + page.name + "](" + page.name + ".md)" : page.name;
      if (!page.text.empty()) list += ": " + firstSentence(page.text);
    }
    if (!list.empty()) addParagraph(markdown, isCore ? "# Always available" : "# Modules");
    addParagraph(markdown, list);
  }
  return markdown;
}

}  // namespace toyc::driver::doc
