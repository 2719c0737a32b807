#include "runtime/text/output.h"

#include <bit>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/process/failure.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/formatter.h"

namespace toy {
namespace {

using abi::OutputOp;

/// A statement that no other task can interrupt is written in pieces of about this size.
constexpr size_t kPieceBytes = size_t{1} << 16;

void write(std::FILE* file, std::string& text) {
  if (file == stderr) std::fflush(stdout);
  // Other files keep their error for whoever closes them.
  if (std::fwrite(text.data(), 1, text.size(), file) < text.size() && file == stdout)
    abortWithSystemError("cannot write to standard output");
  text.clear();
}

/// The text from one Begin to its End.
struct Statement {
  /// Null for a string, or if the text joins that of the enclosing statement.
  std::FILE* file = nullptr;
  bool joinsEnclosing = false;
  int32_t site = kNoSite;
  std::string text;
  std::optional<Formatter> formatter;
};

/// A thread's output statements, which nest when writing a value runs the program's code. Text is gathered
/// privately, so no lock is held while a string in the shared heap is read.
class Writer {
 public:
  void apply(OutputOp op, uint64_t payload) {
    if (op == OutputOp::Begin) return begin(static_cast<int64_t>(payload));
    Statement& statement = *statements_[depth_ - 1];
    std::optional<Formatter>& formatter = statement.formatter;
    switch (op) {
      case OutputOp::End:
        return end(statement);
      case OutputOp::Site:
        statement.site = static_cast<int32_t>(payload);
        return;
      case OutputOp::Format:
        formatter.emplace(view(std::bit_cast<const abi::String*>(payload)), statement.site);
        return;
      case OutputOp::Open:
        if (formatter) formatter->open(statement.text);
        return;
      case OutputOp::Close:
        if (formatter) formatter->close(statement.text);
        return;
      default:
        if (formatter) return formatter->add(statement.text, {op, payload});
        appendItem(statement.text, {op, payload});
        if (statement.text.size() > kPieceBytes && statement.file != nullptr && isOnlyThread())
          write(statement.file, statement.text);
    }
  }

  std::string takeCollected() { return std::exchange(collected_, {}); }

  void flushUnfinished() {
    for (; depth_ > 0; --depth_) {
      if (Statement& statement = *statements_[depth_ - 1]; !statement.formatter) deliver(statement);
    }
  }

 private:
  void begin(int64_t sink) {
    std::FILE* file = nullptr;
    if (sink == abi::kStandardOutput || (sink == abi::kCurrentSink && depth_ == 0)) {
      file = stdout;
    } else if (sink == abi::kStandardError) {
      file = stderr;
    } else if (sink != abi::kCurrentSink && sink != abi::kStringSink) {
      file = std::bit_cast<std::FILE*>(sink);
    }
    if (file != nullptr) abi::toy_wait();
    const bool joins =
        depth_ > 0 && (sink == abi::kCurrentSink || (file != nullptr && file == destination()));
    if (depth_ == statements_.size()) statements_.push_back(std::make_unique<Statement>());
    Statement& statement = *statements_[depth_++];
    statement.file = joins ? nullptr : file;
    statement.joinsEnclosing = joins;
    statement.site = kNoSite;
    statement.text.clear();
    statement.formatter.reset();
  }

  std::FILE* destination() const {
    size_t index = depth_ - 1;
    while (statements_[index]->joinsEnclosing) --index;
    return statements_[index]->file;
  }

  void end(Statement& statement) {
    if (statement.formatter) statement.formatter->finish(statement.text);
    deliver(statement);
    --depth_;
  }

  /// `statement` is the innermost.
  void deliver(Statement& statement) {
    if (statement.joinsEnclosing) {
      statements_[depth_ - 2]->text += statement.text;
    } else if (statement.file != nullptr) {
      write(statement.file, statement.text);
    } else {
      collected_.swap(statement.text);
    }
  }

  /// The first `depth_` are open; the rest keep their buffers for reuse.
  std::vector<std::unique_ptr<Statement>> statements_;
  size_t depth_ = 0;
  std::string collected_;
};

thread_local Writer writer;

}  // namespace

std::string takeCollectedText() { return writer.takeCollected(); }

void flushUnfinishedOutput() { writer.flushUnfinished(); }

void abi::toy_output(OutputOp op, uint64_t payload) { writer.apply(op, payload); }

abi::String* abi::toy_output_take_string() { return newString(takeCollectedText()); }

void toy_flush_output() {
  abi::toy_wait();
  if (std::fflush(stdout) != 0) abortWithSystemError("cannot write to standard output");
}

}  // namespace toy
