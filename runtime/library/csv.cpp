// The native half of CSV. A negative result is a status: see runtime/text/status.h.

#include <array>
#include <cerrno>
#include <charconv>
#include <string>

#include "runtime/library/reader.h"
#include "runtime/services.h"
#include "runtime/text/scan_text.h"
#include "runtime/text/status.h"
#include "runtime/text/strings.h"
#include "runtime/text/unicode.h"

// The C library's. In a conda environment <iconv.h> renames them to those of GNU libiconv, which programs do
// not link. NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {
void* iconv_open(const char* to, const char* from);
size_t iconv(void* converter, char** input, size_t* left, char** output, size_t* room);
int iconv_close(void* converter);
}
// NOLINTEND(readability-identifier-naming)

namespace toy {
namespace {

enum CellEnd : int64_t { kEndOfInput, kSeparator, kEndOfRow };

bool isAt(Input& input, size_t ahead, std::string_view text) {
  for (const char byte : text) {
    if (input.peek(ahead++) != static_cast<unsigned char>(byte)) return false;
  }
  return true;
}

/// Consumes what ends a cell.
int64_t takeEnd(Input& input, std::string_view separator) {
  if (input.peek() == Input::kEnd) return kEndOfInput;
  if (isAt(input, 0, separator)) return input.skip(separator.size()), kSeparator;
  if (input.peek() != '\r' && input.peek() != '\n') return kBadFormat;
  input.skip(isAt(input, 0, "\r\n") ? 2 : 1);
  return kEndOfRow;
}

/// False if the input ends first.
bool takeQuoted(Input& input, std::string& text) {
  for (input.skip(1); input.peek() != Input::kEnd; input.skip(1)) {
    if (isAt(input, 0, "\r\n")) continue;
    if (input.peek() == '"') {
      input.skip(1);
      if (input.peek() != '"') return true;
    }
    text += static_cast<char>(input.peek());
  }
  return false;
}

int64_t scanCell(Input& input, std::string_view separator, abi::String*& result, bool& isQuoted) {
  skipByteOrderMark(input);
  isQuoted = input.peek() == '"';
  std::string unquoted;
  if (isQuoted && !takeQuoted(input, unquoted)) return kUnexpectedEnd;
  size_t size = 0;
  for (int byte = 0; !isQuoted && (byte = input.peek(size)) != Input::kEnd && byte != '\n' && byte != '\r' &&
                     !isAt(input, size, separator);)
    ++size;
  const std::string_view text = isQuoted ? unquoted : input.buffered().substr(0, size);
  if (validLength(text) < text.size()) return -EILSEQ;
  assignString(result, text);
  input.skip(size);
  return takeEnd(input, separator);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// Returns a `CellEnd`.
int64_t toy_csv_cell(Reader* reader, const abi::String* separator, abi::String** result, bool* isQuoted) {
  return reader->settle(scanCell(reader->input, view(separator), *result, *isQuoted));
}

/// Turns `text` into UTF-8. At bytes that are not of the encoding it keeps what came before them.
int64_t toy_text_from_encoding(abi::String** text, const abi::String* encoding) {
  void* converter = iconv_open("UTF-8", std::string(view(encoding)).c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return -EINVAL;
  std::string source(view(*text));
  std::string result;
  char* next = source.data();
  size_t left = source.size();
  for (bool isFull = true; isFull;) {
    std::array<char, 4096> part{};
    char* end = part.data();
    size_t room = part.size();
    isFull = iconv(converter, &next, &left, &end, &room) == static_cast<size_t>(-1) && errno == E2BIG;
    result.append(part.data(), end);
  }
  iconv_close(converter);
  assignString(*text, result);
  return left == 0 ? 0 : -EILSEQ;
}

/// The fewest digits that read back as the same number.
abi::String* toy_real_to_text(double value, int64_t bits) {
  std::array<char, 32> digits{};
  const char* const end = bits == 32
                              ? std::to_chars(digits.begin(), digits.end(), static_cast<float>(value)).ptr
                              : std::to_chars(digits.begin(), digits.end(), value).ptr;
  return newString({digits.data(), end});
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
