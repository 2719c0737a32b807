#pragma once

#include <span>
#include <string>

#include "driver/doc/page.h"

namespace toyc::driver::doc {

std::string markdownOf(const Page& page);

/// A list of the pages, each with its first sentence and, if asked, a link to `NAME.md`.
std::string indexOf(std::span<const Page> pages, bool hasLinks);

}  // namespace toyc::driver::doc
