#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/type.h"

namespace toyc::codegen {

inline constexpr int64_t kWordBytes = 8;

enum class Register : uint8_t { Integer, Real };

/// The registers that an aggregate travels in under the System V ABI for x86-64, a word in each; nothing if
/// it is too large for them.
std::optional<std::vector<Register>> registersFor(const ir::Type* aggregate);

}  // namespace toyc::codegen
