#include "runtime/text/output.h"

#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/nodes/job.h"
#include "runtime/nodes/visits.h"
#include "runtime/process/failure.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/file_sink.h"
#include "runtime/text/formatter.h"
#include "runtime/text/unicode.h"

namespace toy {
namespace {

using abi::OutputOp;

/// A statement that no other task can interrupt is written in pieces of about this size.
constexpr size_t kPieceBytes = size_t{1} << 16;

bool isFile(int64_t sink) { return sink > abi::kBytesSink; }
bool isStandard(int64_t sink) { return sink == abi::kStandardOutput || sink == abi::kStandardError; }

void noteStandardFailure(int64_t sink, OutputProblem& problem) {
  problem = {-errno, sink == abi::kStandardOutput ? "while writing to standard output"
                                                  : "while writing to standard error"};
}

void noteFileFailure(int64_t sink, OutputProblem& problem) {
  const int64_t status = runOn(0, [sink] { return FileSink::of(sink).takeStatus(); });
  if (status == 0) return;
  abi::String* path = runOn(0, [sink] { return newString(FileSink::of(sink).path()); });
  problem = {status, "while writing to \"" + std::string(view(path)) + "\""};
  abi::toy_release_string(path);
}

/// Files are the first node's.
void writeToFile(int64_t sink, std::string_view bytes) {
  if (thisNode == 0) return FileSink::of(sink).write(bytes);
  abi::String* copy = newString(bytes);
  runOn(0, [=] { FileSink::of(sink).write(view(copy)); });
  abi::toy_release_string(copy);
}

/// Sets `errno` if it fails.
bool writeToStandard(int64_t sink, std::string_view text) {
  if (thisNode != 0) return (errno = printOnFirstNode(sink == abi::kStandardError, text)) == 0;
  if (sink == abi::kStandardError) std::fflush(stdout);
  return std::fwrite(text.data(), 1, text.size(), sink == abi::kStandardError ? stderr : stdout) ==
         text.size();
}

/// The text from one Begin to its End.
struct Statement {
  /// Never `kCurrentSink`.
  int64_t sink = abi::kStandardOutput;
  bool joinsEnclosing = false;
  bool recovers = false;
  int32_t site = kNoSite;
  std::string text;
  std::optional<Formatter> formatter;
  OutputProblem problem;

  bool writesOut() const { return !joinsEnclosing && (isFile(sink) || isStandard(sink)); }

  /// A file that fails keeps the failure until some statement recovers from it.
  void writeOut() {
    if (isFile(sink)) {
      writeToFile(sink, text);
      if (recovers && problem.status == 0) noteFileFailure(sink, problem);
    } else if (!writeToStandard(sink, text)) {
      if (!recovers && sink == abi::kStandardOutput) abortWithSystemError("cannot write to standard output");
      if (recovers && problem.status == 0) noteStandardFailure(sink, problem);
    }
    text.clear();
  }
};

/// A thread's output statements, which nest when writing a value runs the program's code. Text is gathered
/// privately, so no lock is held while a string in the shared heap is read.
class Writer {
 public:
  OutputProblem lastProblem;

  void apply(OutputOp op, uint64_t payload) {
    if (op == OutputOp::Begin) return begin(static_cast<int64_t>(payload));
    Statement& statement = innermost();
    std::optional<Formatter>& formatter = statement.formatter;
    switch (op) {
      case OutputOp::End:
        return end(statement);
      case OutputOp::Site:
        statement.site = static_cast<int32_t>(payload);
        return;
      case OutputOp::Recover:
        statement.recovers = true;
        return;
      case OutputOp::Format:
      case OutputOp::CFormat:
        formatter.emplace(textOf(op, payload), op == OutputOp::CFormat ? Dialect::C : Dialect::Chapel);
        return;
      case OutputOp::Open:
        if (formatter) formatter->open(statement.text, value_);
        value_.reset();
        return;
      case OutputOp::Close:
        if (formatter) formatter->close(statement.text);
        return;
      case OutputOp::Byte:
        prefix_ += static_cast<char>(payload);
        return;
      case OutputOp::RealPart:
        realPart_ = std::bit_cast<double>(payload);
        return;
      case OutputOp::Bits:
        bits_ = static_cast<int>(payload);
        return;
      case OutputOp::Value:
        value_ = Item{OutputOp::Int, payload};
        return;
      case OutputOp::String:
      case OutputOp::Bytes:
        return add({OutputOp::String, 0, textOf(op, payload)});
      default:
        return add({op, payload, {}, std::exchange(realPart_, std::nullopt), std::exchange(bits_, 64)});
    }
  }

  void add(const Item& item) {
    Statement& statement = innermost();
    if (statement.problem.status != 0) return;
    if (statement.formatter) return statement.formatter->add(statement.text, item);
    appendItem(statement.text, item);
    if (statement.text.size() > kPieceBytes && statement.writesOut() && isOnlyThread()) statement.writeOut();
  }

  int64_t abandon(int64_t error) {
    Statement& statement = innermost();
    if (statement.recovers && statement.problem.status == 0) statement.problem.status = error;
    return statement.problem.status;
  }

  bool wantsAnyType() { return innermost().formatter->wantsAnyType(innermost().text); }

  /// Whether what is written to `sink` must wait its turn behind an open statement's text.
  bool isGathering(int64_t sink) { return depth_ > 0 && innermost().sink == sink; }

  std::string takeCollected() { return std::exchange(collected_, {}); }

  void flushUnfinished() {
    for (; depth_ > 0; --depth_) {
      if (!innermost().formatter) deliver(innermost());
    }
  }

  void discardUnfinished() { depth_ = 0; }

 private:
  Statement& innermost() { return *statements_[depth_ - 1]; }

  /// A string keeps what is not UTF-8 as escapes, and any other sink has the bytes themselves.
  std::string_view textOf(OutputOp op, uint64_t payload) {
    const auto* string = std::bit_cast<const abi::String*>(payload);
    const bool isBytes = op == OutputOp::Bytes || !prefix_.empty();
    std::string_view text = view(string);
    if (!prefix_.empty()) text = (converted_ = std::exchange(prefix_, {}).append(text));
    if (innermost().sink == abi::kStringSink)
      return isBytes ? converted_ = decode(text, DecodePolicy::Escape) : text;
    const bool mayHaveEscapes = !isBytes && string != nullptr && string->codepoints != string->size;
    if (!mayHaveEscapes) return text;
    converted_ = unescape(text);
    if (converted_.size() != text.size()) refuseEscapes(innermost());
    return converted_;
  }

  /// A message on the standard error may name any file.
  static void refuseEscapes(Statement& statement) {
    constexpr const char* kFault =
        "a string that holds bytes which are not UTF-8 cannot be written: 'encode()' it";
    if (statement.problem.status != 0 || (!isFile(statement.sink) && statement.sink != abi::kStandardOutput))
      return;
    if (!statement.recovers) fail(statement.site, kFault);
    statement.problem = {-EILSEQ, kFault};
  }

  void begin(int64_t sink) {
    if (sink == abi::kCurrentSink && depth_ == 0) sink = abi::kStandardOutput;
    const bool leavesProgram = isFile(sink) || isStandard(sink);
    if (leavesProgram) abi::toy_wait();
    const bool joins =
        depth_ > 0 && (sink == abi::kCurrentSink || (leavesProgram && sink == innermost().sink));
    if (joins) sink = innermost().sink;
    if (depth_ == statements_.size()) statements_.push_back(std::make_unique<Statement>());
    Statement& statement = *statements_[depth_++];
    statement.sink = sink;
    statement.joinsEnclosing = joins;
    statement.recovers = false;
    statement.site = kNoSite;
    statement.problem.status = 0;
    statement.text.clear();
    statement.formatter.reset();
  }

  void end(Statement& statement) {
    if (statement.formatter && statement.problem.status == 0) {
      statement.formatter->finish(statement.text);
      if (const std::string& fault = statement.formatter->fault(); !fault.empty()) {
        if (!statement.recovers) fail(statement.site, fault);
        statement.problem = {-EINVAL, fault};
        statement.text.clear();
      }
    }
    deliver(statement);
    lastProblem.status = statement.problem.status;
    if (lastProblem.status != 0) lastProblem.details = statement.problem.details;
    --depth_;
  }

  /// `statement` is the innermost.
  void deliver(Statement& statement) {
    if (statement.joinsEnclosing) {
      Statement& enclosing = *statements_[depth_ - 2];
      if (enclosing.problem.status == 0) enclosing.text += statement.text;
    } else if (statement.writesOut()) {
      statement.writeOut();
    } else {
      collected_.swap(statement.text);
    }
  }

  /// The first `depth_` are open; the rest keep their buffers for reuse.
  std::vector<std::unique_ptr<Statement>> statements_;
  size_t depth_ = 0;
  std::string collected_;
  std::string converted_;

  // What earlier operations have said about the next item.
  std::string prefix_;
  std::optional<double> realPart_;
  int bits_ = 64;
  std::optional<Item> value_;
};

thread_local Writer writer;

}  // namespace

std::string takeCollectedText() { return writer.takeCollected(); }

void flushUnfinishedOutput() { writer.flushUnfinished(); }

void discardUnfinishedOutput() { writer.discardUnfinished(); }

OutputProblem& lastOutputProblem() { return writer.lastProblem; }

int64_t abandonOutput(int64_t error) { return writer.abandon(error); }

bool formatWantsAnyType() { return writer.wantsAnyType(); }

void writeToSink(int64_t sink, std::string_view bytes) {
  if (isFile(sink) && !writer.isGathering(sink)) {
    writer.lastProblem.status = 0;
    writeToFile(sink, bytes);
    return noteFileFailure(sink, writer.lastProblem);
  }
  writer.apply(OutputOp::Begin, sink);
  writer.apply(OutputOp::Recover, 0);
  writer.add({OutputOp::String, 0, bytes});
  writer.apply(OutputOp::End, 0);
}

void flushSink(int64_t sink, bool closes) {
  abi::toy_wait();
  writer.lastProblem.status = 0;
  if (isFile(sink)) {
    // The file may be standard output under another name.
    toy_flush_output();
    runOn(0, [=] { closes ? FileSink::of(sink).close() : FileSink::of(sink).flush(); });
    noteFileFailure(sink, writer.lastProblem);
  } else if (std::fflush(stdout) != 0) {
    noteStandardFailure(abi::kStandardOutput, writer.lastProblem);
  }
}

void abi::toy_output(OutputOp op, uint64_t payload) { writer.apply(op, payload); }

abi::String* abi::toy_output_take_string() { return newString(takeCollectedText()); }

void toy_flush_output() {
  abi::toy_wait();
  if (std::fflush(stdout) != 0) abortWithSystemError("cannot write to standard output");
}

}  // namespace toy
