#pragma once

#include "driver/doc/page.h"
#include "driver/doc/shelf.h"

namespace toyc::driver::doc {

/// A page for each public module of a file, and for those that they hold or include. What is private, is
/// marked `@chpldoc.nodoc` or has a name that begins with `_` is left out.
std::vector<Page> pagesOf(const ast::File& file, Shelf& shelf);

}  // namespace toyc::driver::doc
