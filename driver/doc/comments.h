#pragma once

#include <string>
#include <string_view>

/// Finds the comments that document code, and gives their text as Markdown.
namespace toyc::driver::doc {

struct Comment {
  std::string text;
  /// Written with `//`, and so also about the declarations on the lines right after the first.
  bool isShared = false;
};

/// The size of the comment that `code` starts with, or 0.
size_t sizeOfComment(std::string_view code);

/// The comment about what follows `gap`, which is the code since the previous declaration: a block comment at
/// its end, or the `//` lines that end it with no blank line after them.
Comment commentEnding(std::string_view gap, bool startsLine);

/// The comment on the rest of the line that `code` starts in.
std::string commentTrailing(std::string_view code);

/// The comment about a whole file: the first in `gap`, if a blank line follows it. `gap` loses it.
std::string takeOpeningComment(std::string_view& gap);

bool hasBlankLine(std::string_view gap);

}  // namespace toyc::driver::doc
