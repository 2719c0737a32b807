#include "codegen/debug_types.h"

#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using ir::TypeKind;
namespace dwarf = llvm::dwarf;

constexpr uint64_t kWordBits = 64;

}  // namespace

llvm::DIType* DebugTypes::of(const ir::Type* type) {
  if (const auto known = types_.find(type); known != types_.end()) return known->second;
  llvm::DIType* described = describe(*type);
  return types_[type] = described;
}

llvm::DIType* DebugTypes::describe(const ir::Type& type) {
  const uint64_t bits = 8 * ir::layoutOf(&type).size;
  if (type.isFixedArray()) return arrayOf(of(type.element), type.bounds, bits);
  if (type.is(TypeKind::Tuple) && type.element != nullptr)
    return arrayOf(of(type.element), {{0, std::ssize(type.fields)}}, bits);
  switch (type.kind) {
    case TypeKind::Void:
      return nullptr;
    case TypeKind::Bool:
      return builder_.createBasicType(type.name, bits, dwarf::DW_ATE_boolean);
    case TypeKind::Int:
      return builder_.createBasicType(type.name, bits,
                                      type.isSigned ? dwarf::DW_ATE_signed : dwarf::DW_ATE_unsigned);
    case TypeKind::Enum:
      return describeEnum(type);
    case TypeKind::Real:
      return builder_.createBasicType(type.name, bits, dwarf::DW_ATE_float);
    case TypeKind::Class:
      return describeReference(type);
    case TypeKind::Nil:
      return builder_.createPointerType(nullptr, bits);
    case TypeKind::String:
      return describeString();
    case TypeKind::Pointer:
      return builder_.createPointerType(of(type.element), bits);
    case TypeKind::Atomic:
      return of(type.element);
    default:
      return unfinished_.emplace_back(structure(type.name, bits), &type.fields).first;
  }
}

llvm::DIType* DebugTypes::describeString() {
  using toy::abi::String;
  llvm::DIType* word = builder_.createBasicType("int(64)", kWordBits, dwarf::DW_ATE_signed);
  llvm::DIType* text = arrayOf(builder_.createBasicType("char", 8, dwarf::DW_ATE_signed_char), {{0, -1}}, 0);
  llvm::DIType* header = structure("toy_string", 8 * sizeof(String),
                                   {member("size", word, kWordBits, 8 * offsetof(String, size)),
                                    member("text", text, 0, 8 * sizeof(String))});
  return builder_.createTypedef(builder_.createPointerType(header, kWordBits), "string", nullptr, 0, scope_);
}

llvm::DIType* DebugTypes::describeEnum(const ir::Type& type) {
  Members constants;
  if (const auto names = shared_.options.enumerators.find(&type);
      names != shared_.options.enumerators.end()) {
    for (const auto [ordinal, name] : llvm::enumerate(names->second))
      constants.push_back(builder_.createEnumerator(name, ordinal));
  }
  return builder_.createEnumerationType(scope_, type.name, nullptr, 0, 8 * ir::layoutOf(&type).size, 0,
                                        builder_.getOrCreateArray(constants), nullptr);
}

llvm::DIType* DebugTypes::describeReference(const ir::Type& type) {
  constexpr uint64_t kAddressBits = toy::abi::kClassShift;
  llvm::DIType* pointer = builder_.createPointerType(objectOf(type.declaration), kWordBits);
  llvm::DIType* id = builder_.createBasicType("uint(16)", kWordBits - kAddressBits, dwarf::DW_ATE_unsigned);
  return structure(type.name, kWordBits,
                   {builder_.createBitFieldMemberType(scope_, "_object", nullptr, 0, kAddressBits, 0,
                                                      uint64_t{0}, llvm::DINode::FlagZero, pointer),
                    member("_class", id, kWordBits - kAddressBits, kAddressBits)});
}

llvm::DIType* DebugTypes::objectOf(const ir::Class* declaration) {
  llvm::DICompositeType*& object = objects_[declaration];
  if (object != nullptr) return object;
  object = structure(declaration->name, 8 * ir::layoutOf(declaration->fields).size);
  return unfinished_.emplace_back(object, &declaration->fields).first;
}

llvm::DIType* DebugTypes::arrayOf(llvm::DIType* element, llvm::ArrayRef<ir::FixedBound> bounds,
                                  uint64_t bits) {
  Members ranges;
  for (const ir::FixedBound& bound : bounds)
    ranges.push_back(builder_.getOrCreateSubrange(bound.low, bound.size));
  return builder_.createArrayType(bits, 0, element, builder_.getOrCreateArray(ranges));
}

llvm::DICompositeType* DebugTypes::structure(llvm::StringRef name, uint64_t bits, const Members& members) {
  // Distinct, so that it keeps its identity when it is given its members.
  return llvm::MDNode::replaceWithDistinct(builder_
                                               .createStructType(scope_, name, nullptr, 0, bits, 0,
                                                                 llvm::DINode::FlagZero, nullptr,
                                                                 builder_.getOrCreateArray(members))
                                               ->clone());
}

DebugTypes::Members DebugTypes::membersFor(const std::vector<ir::Field>& fields) {
  Members members;
  for (const auto [index, field] : llvm::enumerate(fields)) {
    if (field.name.empty() || field.type->is(TypeKind::Void)) continue;
    members.push_back(member(field.name, of(field.type), 8 * ir::layoutOf(field.type).size,
                             8 * ir::offsetOf(fields, index)));
  }
  return members;
}

llvm::DIType* DebugTypes::member(llvm::StringRef name, llvm::DIType* type, uint64_t bits, uint64_t offset) {
  return builder_.createMemberType(scope_, name, nullptr, 0, bits, 0, offset, llvm::DINode::FlagZero, type);
}

void DebugTypes::finish() {
  if (!objects_.empty()) {
    // By this, the debugger finds an object's own class from the id in a reference.
    Members classes;
    for (const ir::Class* declaration : shared_.program.classes) {
      classes.push_back(member("id" + std::to_string(declaration->id),
                               builder_.createPointerType(objectOf(declaration), kWordBits), kWordBits, 0));
    }
    builder_.retainType(structure("toy_classes", kWordBits, classes));
  }
  while (!unfinished_.empty()) {
    const auto [type, fields] = unfinished_.back();
    unfinished_.pop_back();
    type->replaceElements(builder_.getOrCreateArray(membersFor(*fields)));
  }
}

}  // namespace toyc::codegen
