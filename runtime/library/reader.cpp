// The native half of `fileReader`. A negative result is a status: see runtime/text/status.h.

#include "runtime/library/reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>

#include "runtime/abi.h"
#include "runtime/services.h"
#include "runtime/text/scan_format.h"
#include "runtime/text/scan_text.h"
#include "runtime/text/status.h"

namespace toy {

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

/// Returns a `Reader*`, or a negated `errno`.
int64_t toy_reader_open(int64_t descriptor, int64_t first, int64_t end) {
  const int own = fcntl(static_cast<int>(descriptor), F_DUPFD_CLOEXEC, 0);
  if (own < 0) return -errno;
  auto reader = std::make_unique<Reader>(own, lseek(own, 0, SEEK_CUR) >= 0);
  return reader->input.seek(first, end) ? reinterpret_cast<int64_t>(reader.release()) : -ESPIPE;
}

Reader* toy_reader_open_standard() { return new Reader(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), false); }

Reader* toy_reader_open_memory(const abi::String* bytes) { return new Reader(view(bytes)); }

void toy_reader_free(Reader* reader) { delete reader; }

void toy_reader_close(Reader* reader) { reader->input.close(); }

bool toy_reader_is_closed(Reader* reader) { return reader->input.isClosed(); }

void toy_reader_lock(Reader* reader, bool locks) { locks ? reader->mutex.lock() : reader->mutex.unlock(); }

int64_t toy_reader_seek(Reader* reader, int64_t first, int64_t end) {
  reader->lookahead.forget();
  return reader->settle(reader->input.seek(first, end) ? 0 : -ESPIPE);
}

int64_t toy_reader_offset(Reader* reader) { return reader->input.offset(); }

int64_t toy_reader_descriptor(Reader* reader) { return reader->input.descriptor(); }

void toy_reader_mark(Reader* reader) { reader->input.mark(); }

void toy_reader_unmark(Reader* reader, bool rewinds) { reader->input.unmark(rewinds); }

/// Whether anything follows the white space.
int64_t toy_reader_skip_space(Reader* reader, bool crossesLines) {
  skipSpace(reader->input, crossesLines);
  return reader->settle(reader->input.peek() != Input::kEnd ? 1 : 0);
}

int64_t toy_reader_match(Reader* reader, const abi::String* text) {
  return reader->settle(matchText(reader->input, view(text)) ? 1 : 0);
}

int64_t toy_reader_number(Reader* reader, Number* number) {
  if (const int64_t more = toy_reader_skip_space(reader, true); more <= 0) return more;
  return reader->settle(scanNumber(reader->input, {static_cast<char>(number->kind)}, *number));
}

int64_t toy_reader_word(Reader* reader, Content content, abi::String** result) {
  return reader->settle(scanWord(reader->input, content, 0, *result));
}

int64_t toy_reader_name(Reader* reader, abi::String** result) {
  return reader->settle(scanName(reader->input, *result));
}

int64_t toy_reader_item(Reader* reader, const abi::String* enders, abi::String** result) {
  return reader->settle(scanItem(reader->input, view(enders), *result));
}

int64_t toy_reader_count(Reader* reader, Content content, int64_t count, abi::String** result) {
  return reader->settle(scanCount(reader->input, content, count, *result));
}

int64_t toy_reader_until(Reader* reader, Content content, const abi::String* separator, Separator handling,
                         int64_t limit, abi::String** result) {
  return reader->settle(scanUntil(reader->input, content, view(separator), handling, limit, *result));
}

int64_t toy_reader_skip_until(Reader* reader, Content content, const abi::String* separator,
                              Separator handling) {
  return reader->settle(skipUntil(reader->input, content, view(separator), handling));
}

int64_t toy_reader_format(Reader* reader, const abi::String* format, FormatProgress* progress, Number* number,
                          abi::String** text) {
  return reader->settle(scanFormat(reader->input, view(format), *progress, *number, *text));
}

int64_t toy_reader_bits(Reader* reader, int64_t count, uint64_t* bits) {
  Input& input = reader->input;
  if (input.offset() != reader->partialEnd) reader->spareBits = 0;
  if (count > reader->spareBits && input.peek((count - reader->spareBits - 1) / 8) == Input::kEnd)
    return reader->settle(0);
  for (*bits = 0; count > 0;) {
    if (reader->spareBits == 0) {
      reader->partialByte = input.peek();
      reader->spareBits = 8;
      input.skip(1);
    }
    const int taken = static_cast<int>(std::min<int64_t>(count, reader->spareBits));
    count -= taken;
    reader->spareBits -= taken;
    *bits = *bits << taken | (reader->partialByte >> reader->spareBits & ((1U << taken) - 1));
  }
  reader->partialEnd = input.offset();
  return 1;
}

/// Reads `count` elements of `size` bytes, or as many as there are, and returns their number. Reverses each
/// run of `reversed` bytes, unless that is 0. With null `data` it skips them.
int64_t toy_reader_elements(Reader* reader, char* data, int64_t count, int64_t size, int64_t reversed) {
  Input& input = reader->input;
  int64_t done = 0;
  while (done < count && input.peek(size - 1) != Input::kEnd) {
    const int64_t ready = count == 1 ? 1 : std::min(count - done, std::ssize(input.buffered()) / size);
    if (data != nullptr) {
      char* const first = data + (done * size);
      std::memcpy(first, input.buffered().data(), ready * size);
      for (char* run = first; reversed != 0 && run < first + (ready * size); run += reversed)
        std::reverse(run, run + reversed);
    }
    input.skip(ready * size);
    done += ready;
  }
  return reader->settle(done < count && !input.buffered().empty() ? kUnexpectedEnd : done);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
