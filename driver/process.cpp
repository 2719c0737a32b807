#include "driver/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "driver/errors.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"
#include "llvm/Support/raw_ostream.h"

namespace toyc::driver {
namespace {

constexpr size_t kMaxOutputBytes = size_t{256} << 20U;
constexpr int kSignalStatusBase = 128;

Failure cannotRun(const std::string& program, int error) {
  return Failure("cannot run '" + program + "': " + std::generic_category().message(error));
}

/// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> pointersTo(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!additions.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : additions) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

/// Returns an `errno` value. Both of the child's output streams go to `output`.
int spawn(const Process& process, int output, pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, process.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  std::vector<std::string> arguments = process.arguments;
  // glibc has an action that changes the folder only since 2.29.
  if (!process.folder.empty()) {
    arguments.insert(arguments.begin(), {"/bin/sh", "-c", R"(cd -P "$0" && exec "$@")",
                                         std::filesystem::absolute(process.folder)});
  }
  const std::vector<std::string> environment = environmentWith(process.environment);
  const int error = posix_spawnp(&child, arguments.front().c_str(), &actions, nullptr,
                                 pointersTo(arguments).data(), pointersTo(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Reads a pipe to its end. Returns false if a limit came first.
bool drain(int pipe, std::chrono::seconds timeLimit, std::string& output) {
  using std::chrono::milliseconds;
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + timeLimit;
  std::array<char, 16384> buffer{};
  while (output.size() < kMaxOutputBytes) {
    const auto left = std::chrono::duration_cast<milliseconds>(deadline - steady_clock::now()).count();
    pollfd readable{pipe, POLLIN, 0};
    if (left <= 0 || poll(&readable, 1, static_cast<int>(left)) == 0) return false;
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count <= 0) return true;
    output.append(buffer.data(), static_cast<size_t>(count));
  }
  return false;
}

int waitFor(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatusBase + WTERMSIG(status);
}

}  // namespace

Outcome execute(const Process& process) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannotRun(process.arguments.front(), errno);
  pid_t child = 0;
  const int error = spawn(process, ends[1], child);
  close(ends[1]);
  Outcome outcome;
  outcome.wasStopped = error == 0 && !drain(ends[0], process.timeLimit, outcome.output);
  close(ends[0]);
  if (error != 0) throw cannotRun(process.arguments.front(), error);

  if (outcome.wasStopped) kill(child, SIGKILL);
  outcome.status = waitFor(child);
  return outcome;
}

int runOnTerminal(const std::vector<std::string>& arguments) {
  // A handler, unlike ignoring the signal, is not inherited.
  std::signal(SIGINT, [](int /*signal*/) {});
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front().c_str(), nullptr, nullptr,
                                 pointersTo(arguments).data(), environ);
  if (error != 0) throw cannotRun(arguments.front(), error);
  return waitFor(child);
}

std::string quoteCommand(const std::vector<std::string>& arguments) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (const std::string& argument : arguments) {
    if (!text.empty()) stream << ' ';
    llvm::sys::printArg(stream, argument, /*Quote=*/false);
  }
  return text;
}

std::vector<std::string> splitArguments(std::string_view text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

int openExecutable(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw cannotRun(path, errno);
  return descriptor;
}

void replaceProcess(int descriptor, const std::vector<std::string>& arguments) {
  fexecve(descriptor, pointersTo(arguments).data(), environ);
  throw cannotRun(arguments.front(), errno);
}

}  // namespace toyc::driver
