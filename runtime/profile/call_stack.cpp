#include "runtime/profile/call_stack.h"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>

#include "runtime/process/program.h"
#include "runtime/profile/profile.h"
#include "runtime/tasks/tasks.h"
#include "runtime/text/numbers.h"

extern "C" char etext;  // NOLINT(readability-identifier-naming): the linker's

namespace toy {
namespace {

constexpr size_t kMaxCommandBytes = size_t{1} << 16;

_Unwind_Reason_Code addFrame(_Unwind_Context* frame, void* result) {
  auto& room = *static_cast<std::span<Address>*>(result);
  int wasInterrupted = 0;
  const Address next = _Unwind_GetIPInfo(frame, &wasInterrupted);
  const Address instruction = wasInterrupted != 0 ? next : next - 1;
  const Span code{_r_debug.r_map->l_addr, addressOf(&etext)};
  if (code.contains(instruction)) std::exchange(room, room.subspan(1)).front() = instruction - code.begin;
  return room.empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/// Reads `addr2line -a -f -i`: each address, then a name and a `PATH:LINE` for each function that is inlined
/// there.
void readFrames(std::FILE* output, const std::set<std::string_view>& files,
                std::map<Address, SourceFrame>& frames) {
  Address instruction = 0;
  std::array<char, PATH_MAX> name{};
  std::array<char, PATH_MAX> place{};
  while (std::fgets(name.data(), name.size(), output) != nullptr) {
    const std::string_view function(name.data(), std::strcspn(name.data(), "\n"));
    if (function.starts_with("0x")) {
      instruction = std::strtoull(name.data(), nullptr, 16);
      continue;
    }
    if (std::fgets(place.data(), place.size(), output) == nullptr) return;
    const std::string_view path(place.data(),
                                std::min(std::string_view(place.data()).rfind(':'), place.size() - 2));
    const auto line = static_cast<int32_t>(std::strtol(&place[path.size() + 1], nullptr, 10));
    std::string_view longest;
    for (const std::string_view file : files) {
      if (file.size() > longest.size() && path.ends_with(file)) longest = file;
    }
    if (line > 0 && !longest.empty())
      frames.try_emplace(instruction, SourceFrame{{std::string(longest), line}, std::string(function)});
  }
}

}  // namespace

size_t captureCallStack(std::span<Address> frames) {
  std::span<Address> room = frames;
  _Unwind_Backtrace(addFrame, &room);
  const size_t own = frames.size() - room.size();
  if (currentTask.origin == nullptr) return own;
  const size_t inherited = std::min(room.size(), currentTask.origin->size());
  std::copy_n(currentTask.origin->begin(), inherited, room.begin());
  return own + inherited;
}

CallStack captureCallStack(size_t mostFrames) {
  CallStack stack(mostFrames);
  stack.resize(captureCallStack(std::span(stack)));
  return stack;
}

const CallStack* originForTask() {
  if (program().tracesCalls == 0 && !isProfiling()) return nullptr;
  struct Origins {
    std::mutex mutex;
    std::set<CallStack> stacks;
  };
  CallStack stack = captureCallStack();
  auto& origins = immortal<Origins>();
  const std::lock_guard lock(origins.mutex);
  return &*origins.stacks.insert(std::move(stack)).first;
}

std::map<Address, SourceFrame> findSourceFrames(const std::set<Address>& instructions) {
  std::set<std::string_view> files;
  for (const abi::Site& site : std::span(program().sites, program().siteCount)) files.insert(site.file);
  std::map<Address, SourceFrame> frames;
  for (auto next = instructions.begin(); next != instructions.end();) {
    std::string command = "addr2line 2>/dev/null -a -f -i -e /proc/" + std::to_string(getpid()) + "/exe";
    for (; next != instructions.end() && command.size() < kMaxCommandBytes; ++next)
      appendInteger(command += ' ', *next, false, {.base = 16});
    if (std::FILE* output = popen(command.c_str(), "r")) {
      readFrames(output, files, frames);
      pclose(output);
    }
  }
  return frames;
}

}  // namespace toy
