#include "runtime/process/program.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "runtime/memory/allocator.h"
#include "runtime/process/failure.h"

namespace toy {

const char* abi::toy_literals = nullptr;

namespace {

constexpr abi::Program kEmptyProgram{};
const abi::Program* running = &kEmptyProgram;

const abi::Site* findSite(int32_t site) {
  return site >= 0 && site < running->siteCount ? &running->sites[site] : nullptr;
}

}  // namespace

void loadProgram(const abi::Program& description) {
  running = &description;
  if (description.literalBytes == 0) return;
  void* literals = allocateLiterals(description.literalBytes);
  std::memcpy(literals, description.literals, description.literalBytes);
  abi::toy_literals = static_cast<const char*>(literals);
}

const abi::Program& program() { return *running; }

std::string describeSite(int32_t site) {
  const abi::Site* found = findSite(site);
  return found != nullptr ? found->file + (':' + std::to_string(found->line)) : "";
}

std::string describeArray(int32_t site) {
  const abi::Site* found = findSite(site);
  if (found == nullptr || found->name == nullptr || *found->name == '\0') return "an array";
  return std::string("array '") + found->name + "'";
}

std::optional<int64_t> countFromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  std::string_view text = value;
  int64_t scale = 1;
  if (const size_t suffix = std::string_view("KMG").find(text.back()); suffix != std::string_view::npos) {
    scale <<= 10 * (suffix + 1);
    text.remove_suffix(1);
  }
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 0 || __builtin_mul_overflow(count, scale, &count))
    abortProgram(std::string(name) + " must be a whole number, but is '" + value + "'");
  return count;
}

}  // namespace toy
