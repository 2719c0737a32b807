#include "codegen/c_registers.h"

namespace toyc::codegen {
namespace {

/// A word goes in a floating-point register if it holds nothing but reals.
void classify(const ir::Type* type, int64_t offset, std::vector<Register>& words) {
  if (type->isFixedArray()) {
    for (int64_t i = 0; i < type->fixedSize(); ++i)
      classify(type->element, offset + (i * ir::layoutOf(type->element).size), words);
  } else if (type->isAggregate()) {
    for (size_t i = 0; i < type->fields.size(); ++i)
      classify(type->fields[i].type, offset + ir::offsetOf(type->fields, i), words);
  } else if (!type->is(ir::TypeKind::Real)) {
    words[offset / kWordBytes] = Register::Integer;
  }
}

}  // namespace

std::optional<std::vector<Register>> registersFor(const ir::Type* aggregate) {
  const int64_t size = ir::layoutOf(aggregate).size;
  if (size > 2 * kWordBytes) return std::nullopt;
  std::vector words((size + kWordBytes - 1) / kWordBytes, Register::Real);
  if (size > 0) classify(aggregate, 0, words);
  return words;
}

}  // namespace toyc::codegen
