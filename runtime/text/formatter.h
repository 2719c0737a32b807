#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/abi.h"
#include "runtime/text/conversion.h"

namespace toy {

/// A number, bool or string to write.
struct Item {
  abi::OutputOp op;
  uint64_t payload;
};

/// Writes `item` as `write` does.
void appendItem(std::string& text, Item item, const NumberStyle& style = {});

/// Applies a `writef` format to arguments as they come. A faulty format ends the program.
class Formatter {
 public:
  Formatter(std::string_view format, int32_t site) : format_(format), site_(site) {}
  Formatter(const Formatter&) = delete;
  Formatter& operator=(const Formatter&) = delete;

  void add(std::string& text, Item item);
  /// The items from `open` to the matching `close` make one argument.
  void open(std::string& text);
  void close(std::string& text);
  void finish(std::string& text);

 private:
  /// Copies literal text up to the next conversion. False if there is none.
  bool advance(std::string& text);
  void beginArgument(std::string& text);
  bool takeSetting(Item item);
  void convert(std::string& text, Item item) const;
  void endArgument(std::string& text);
  [[noreturn]] void reject(const std::string& problem) const;
  [[noreturn]] void rejectArgument(const char* type) const;

  std::string format_;
  int32_t site_;
  size_t position_ = 0;
  std::optional<Conversion> conversion_;
  int argumentCount_ = 0;
  /// Where the current argument's text starts.
  size_t start_ = 0;
  int openCount_ = 0;
};

}  // namespace toy
