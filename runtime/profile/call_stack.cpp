#include "runtime/profile/call_stack.h"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "runtime/process/program.h"
#include "runtime/text/numbers.h"

extern "C" char etext;  // NOLINT(readability-identifier-naming): the linker's

namespace toy {
namespace {

constexpr size_t kMaxFrames = 32;
constexpr size_t kMaxCommandBytes = size_t{1} << 16;

_Unwind_Reason_Code addFrame(_Unwind_Context* frame, void* result) {
  CallStack& stack = *static_cast<CallStack*>(result);
  int hasFaulted = 0;
  const Address next = _Unwind_GetIPInfo(frame, &hasFaulted);
  const Address instruction = hasFaulted != 0 ? next : next - 1;
  const Span code{_r_debug.r_map->l_addr, addressOf(&etext)};
  if (code.contains(instruction)) stack.push_back(instruction - code.begin);
  return stack.size() < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/// Reads `addr2line -a -i`: each address, then a `PATH:LINE` for each function that is inlined there.
void readLines(std::FILE* output, const std::set<std::string_view>& files,
               std::map<Address, SourceLine>& lines) {
  Address instruction = 0;
  for (std::array<char, PATH_MAX> buffer{}; std::fgets(buffer.data(), buffer.size(), output) != nullptr;) {
    const std::string_view text = buffer.data();
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) {
      instruction = std::strtoull(text.data(), nullptr, 16);
    } else if (const auto line = static_cast<int32_t>(std::strtol(&text[colon + 1], nullptr, 10)); line > 0) {
      std::string_view longest;
      for (const std::string_view file : files) {
        if (file.size() > longest.size() && text.substr(0, colon).ends_with(file)) longest = file;
      }
      if (!longest.empty()) lines.try_emplace(instruction, SourceLine{std::string(longest), line});
    }
  }
}

}  // namespace

CallStack captureCallStack() {
  CallStack stack;
  _Unwind_Backtrace(addFrame, &stack);
  return stack;
}

std::map<Address, SourceLine> findSourceLines(const std::set<Address>& instructions) {
  std::set<std::string_view> files;
  for (const abi::Site& site : std::span(program().sites, program().siteCount)) files.insert(site.file);
  std::map<Address, SourceLine> lines;
  for (auto next = instructions.begin(); next != instructions.end();) {
    std::string command = "addr2line 2>/dev/null -a -i -e /proc/" + std::to_string(getpid()) + "/exe";
    for (; next != instructions.end() && command.size() < kMaxCommandBytes; ++next)
      appendInteger(command += ' ', *next, false, {.base = 16});
    if (std::FILE* output = popen(command.c_str(), "r")) {
      readLines(output, files, lines);
      pclose(output);
    }
  }
  return lines;
}

}  // namespace toy
