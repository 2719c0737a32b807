#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/source.h"

namespace toyc::codegen {

/// The sites and string literals of a program. Code on every side names them by number.
class Tables {
 public:
  using Site = std::pair<Span, std::string>;

  /// The index of an `abi::Site`.
  int32_t site(Span span, std::string_view name);
  /// The offset of an `abi::String` in `literals`.
  int64_t literal(std::string_view text);

  const std::vector<Site>& sites() const { return sites_; }
  const std::string& literals() const { return literals_; }

 private:
  std::vector<Site> sites_;
  std::map<Site, int32_t> siteIndices_;
  std::string literals_;
  std::map<std::string, int64_t, std::less<>> literalOffsets_;
};

}  // namespace toyc::codegen
