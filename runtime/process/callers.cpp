#include "runtime/process/callers.h"

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/process/program.h"
#include "runtime/profile/call_stack.h"

namespace toy {
namespace {

constexpr size_t kMostFrames = 1 << 20;
/// Of a longer list of notes, this many are kept at each end.
constexpr size_t kNotesAtEachEnd = 10;

/// An error may be thrown and caught very often.
constexpr size_t kMostFramesOfThrow = 256;

struct Throws {
  std::mutex mutex;
  /// The latest of the error at each address.
  std::map<int64_t, CallStack> stacks;
};

thread_local std::optional<CallStack> blamedThrow;

std::vector<SourceFrame> findUserFrames(const CallStack& stack) {
  const std::map<Address, SourceFrame> known = findSourceFrames({stack.begin(), stack.end()});
  std::vector<SourceFrame> frames;
  for (const Address instruction : stack) {
    if (const auto found = known.find(instruction); found != known.end()) frames.push_back(found->second);
  }
  return frames;
}

/// The compiler's own functions, such as the body of a parallel loop, have phrases for names.
bool isProc(const SourceFrame& frame) { return frame.function.find(' ') == std::string::npos; }

}  // namespace

std::string describeCallers(std::string_view place, std::string_view message) {
  const std::optional<CallStack> thrown = std::exchange(blamedThrow, {});
  const std::vector<SourceFrame> frames = findUserFrames(thrown ? *thrown : captureCallStack(kMostFrames));
  std::vector<std::pair<std::string, size_t>> notes;
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    const std::string own = frames[depth].line.text();
    const bool isCall = depth > 0 && isProc(frames[depth - 1]);
    const bool isSaid = own == (depth == 0 ? place : frames[depth - 1].line.text()) ||
                        message.find("\n" + own + ": note: ") != std::string_view::npos;
    const bool startsProgram = isCall && depth + 1 == frames.size() && frames[depth - 1].function == "main";
    if (startsProgram || (!isCall && isSaid)) continue;
    std::string note = "\n" + own + ": note: ";
    note += isCall                 ? "'" + frames[depth - 1].function + "' is called here"
            : thrown && depth == 0 ? "it is thrown here"
                                   : "it is reached from here";
    if (notes.empty() || notes.back().first != note) notes.emplace_back(std::move(note), 0);
    ++notes.back().second;
  }
  std::string text;
  for (size_t index = 0; index < notes.size(); ++index) {
    if (index == kNotesAtEachEnd && notes.size() > (2 * kNotesAtEachEnd) + 1) {
      index = notes.size() - kNotesAtEachEnd;
      text += "\nnote: " + std::to_string(index - kNotesAtEachEnd) + " more calls lead here";
    }
    const auto& [note, count] = notes[index];
    text += count == 1 ? note : note + ", " + std::to_string(count) + " times over";
  }
  return text;
}

void toy_note_throw(int64_t error) {
  if (program().tracesCalls == 0) return;
  CallStack stack = captureCallStack(kMostFramesOfThrow);
  auto& throws = immortal<Throws>();
  const std::lock_guard lock(throws.mutex);
  throws.stacks[error] = std::move(stack);
}

void toy_blame_throw(int64_t error) {
  auto& throws = immortal<Throws>();
  const std::lock_guard lock(throws.mutex);
  if (const auto found = throws.stacks.find(error); found != throws.stacks.end()) blamedThrow = found->second;
}

}  // namespace toy
