#include "ir/type.h"

#include <algorithm>
#include <bit>

#include "ir/domain_maps.h"

namespace toyc::ir {
namespace {

int64_t alignUp(int64_t offset, int64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

Layout layoutInC(const Type* record) {
  Layout whole{0, record->cAlignment};
  for (const Field& field : record->fields) whole.size += layoutOf(field.type).size;
  return whole;
}

std::string strideSuffix(bool isStrided) { return isStrided ? ",any" : ",one"; }

std::string_view keyword(Management management) {
  switch (management) {
    case Management::Borrowed:
      return "borrowed ";
    case Management::Owned:
      return "owned ";
    case Management::Shared:
      return "shared ";
    case Management::Unmanaged:
      return "unmanaged ";
  }
  return {};
}

}  // namespace

bool Class::derivesFrom(const Class* other) const {
  return this == other || (parent != nullptr && parent->derivesFrom(other));
}

Function* Class::implementation(const Function* method) const {
  for (const auto& [declared, actual] : methods) {
    if (declared == method) return actual;
  }
  return nullptr;
}

int64_t Type::fixedSize() const {
  int64_t size = 1;
  for (const FixedBound& bound : bounds) size *= bound.size;
  return size;
}

Layout layoutOf(const std::vector<Field>& fields) {
  Layout whole;
  for (const Field& field : fields) {
    const Layout part = layoutOf(field.type);
    whole.size = alignUp(whole.size, part.alignment) + part.size;
    whole.alignment = std::max(whole.alignment, part.alignment);
  }
  whole.size = alignUp(whole.size, whole.alignment);
  return whole;
}

int64_t offsetOf(const std::vector<Field>& fields, size_t index) {
  if (fields[index].offset >= 0) return fields[index].offset;
  int64_t offset = 0;
  for (size_t i = 0;; ++i) {
    const Layout part = layoutOf(fields[i].type);
    offset = alignUp(offset, part.alignment);
    if (i == index) return offset;
    offset += part.size;
  }
}

Layout layoutOf(const Type* type) {
  const auto repeated = [&](int64_t count) {
    const Layout element = layoutOf(type->element);
    return Layout{element.size * count, element.alignment};
  };
  switch (type->kind) {
    case TypeKind::Void:
      return {};
    case TypeKind::Bool:
      return {1, 1};
    case TypeKind::Int:
    case TypeKind::Real:
      return {type->bits / 8, type->bits / 8};
    case TypeKind::Enum:
      return {4, 4};
    case TypeKind::String:
    case TypeKind::Pointer:
    case TypeKind::Class:
    case TypeKind::Nil:
      return {8, 8};
    case TypeKind::Atomic:
      return repeated(1);
    case TypeKind::Tuple:
      return type->element != nullptr ? repeated(std::ssize(type->fields)) : layoutOf(type->fields);
    case TypeKind::Array:
      return type->isFixedArray() ? repeated(type->fixedSize()) : layoutOf(type->fields);
    case TypeKind::Record:
      return type->cName.empty() ? layoutOf(type->fields) : layoutInC(type);
    case TypeKind::Range:
    case TypeKind::Domain:
      return layoutOf(type->fields);
  }
  return {};
}

bool holds(const Type* type, TypeKind kind) {
  if (type->is(kind)) return true;
  if (type->isFixedArray() || (type->is(TypeKind::Tuple) && type->element != nullptr))
    return holds(type->element, kind);
  return std::any_of(type->fields.begin(), type->fields.end(),
                     [&](const Field& field) { return holds(field.type, kind); });
}

bool holdsBuffer(const Type* type) {
  if (type->isHeapArray()) return ownsBuffer(type);
  if (type->isFixedArray() || (type->is(TypeKind::Tuple) && type->element != nullptr))
    return holdsBuffer(type->element);
  return std::ranges::any_of(type->fields, [](const Field& field) { return holdsBuffer(field.type); });
}

Types::Types() {
  void_ = make(TypeKind::Void, "void");
  bool_ = make(TypeKind::Bool, "bool");
  string_ = make(TypeKind::String, "string");
  nil_ = make(TypeKind::Nil, "nil");
  const auto number = [&](TypeKind kind, const char* name, unsigned bits, bool isSigned) {
    Type* type = make(kind, name + ("(" + std::to_string(bits) + ")"));
    type->bits = bits;
    type->isSigned = isSigned;
    return type;
  };
  real32_ = number(TypeKind::Real, "real", 32, true);
  real64_ = number(TypeKind::Real, "real", 64, true);
  for (unsigned bits = 8; bits <= 64; bits *= 2) {
    integers_.push_back(number(TypeKind::Int, "uint", bits, false));
    integers_.push_back(number(TypeKind::Int, "int", bits, true));
  }
}

Type* Types::make(TypeKind kind, std::string name) {
  Type& type = types_.emplace_back();
  type.kind = kind;
  type.id = static_cast<uint32_t>(types_.size());
  type.name = std::move(name);
  return &type;
}

std::pair<Type*, bool> Types::intern(TypeKind kind, Key key) {
  key.push_back(static_cast<int64_t>(kind));
  auto [entry, isNew] = interned_.try_emplace(std::move(key));
  if (isNew) entry->second = make(kind, {});
  return {entry->second, isNew};
}

const Type* Types::integer(unsigned bits, bool isSigned) const {
  return integers_[(2 * std::countr_zero(bits / 8)) + (isSigned ? 1 : 0)];
}

const Type* Types::pointer(const Type* element, bool isNative) {
  auto [type, isNew] = intern(TypeKind::Pointer, {element->id, isNative ? 1 : 0});
  if (isNew) {
    type->name = "c_ptr(" + element->name + ")";
    type->element = element;
    type->isNative = isNative;
  }
  return type;
}

const Type* Types::atomic(const Type* element) {
  auto [type, isNew] = intern(TypeKind::Atomic, {element->id});
  if (isNew) {
    type->name = "atomic " + element->name;
    type->element = element;
  }
  return type;
}

const Type* Types::tuple(const std::vector<const Type*>& elements) {
  Key key;
  for (const Type* element : elements) key.push_back(element->id);
  auto [type, isNew] = intern(TypeKind::Tuple, std::move(key));
  if (!isNew) return type;
  for (const Type* element : elements) type->fields.push_back({std::to_string(type->fields.size()), element});
  if (!elements.empty() &&
      std::count(elements.begin(), elements.end(), elements[0]) == std::ssize(elements)) {
    type->element = elements[0];
    type->name = std::to_string(elements.size()) + "*" + elements[0]->name;
    return type;
  }
  for (const Type* element : elements) type->name += (type->name.empty() ? "" : ",") + element->name;
  type->name = elements.empty() ? "nothing" : "(" + type->name + ")";
  return type;
}

const Type* Types::range(const Type* index, bool isStrided, bool hasLow, bool hasHigh) {
  auto [type, isNew] =
      intern(TypeKind::Range, {index->id, isStrided ? 1 : 0, hasLow ? 1 : 0, hasHigh ? 1 : 0});
  if (!isNew) return type;
  const std::string oneBound = hasLow ? ",low" : ",high";
  const std::string bounds = hasLow == hasHigh ? ",neither" : oneBound;
  type->name =
      "range(" + index->name + (hasLow && hasHigh ? ",both" : bounds) + strideSuffix(isStrided) + ")";
  type->index = index;
  type->rank = 1;
  type->isStrided = isStrided;
  type->hasLow = hasLow;
  type->hasHigh = hasHigh;
  type->fields = {{"_low", index}, {"_high", index}};
  if (isStrided) type->fields.insert(type->fields.end(), {{"_stride", integer()}, {"_alignment", index}});
  return type;
}

const Type* Types::domain(unsigned rank, const Type* index, bool isStrided) {
  auto [type, isNew] = intern(TypeKind::Domain, {rank, index->id, isStrided ? 1 : 0});
  if (isNew) {
    type->name = "domain(" + std::to_string(rank) + "," + index->name + strideSuffix(isStrided) + ")";
    type->index = index;
    type->rank = rank;
    type->isStrided = isStrided;
    type->fields = {{"_ranges", tuple(std::vector(rank, range(index, isStrided)))}};
    const auto marker = std::ranges::find_if(
        types_, [](const Type& each) { return each.name == kMapsMarker || each.name == kFluffMarker; });
    if (marker != types_.end())
      type->fields.push_back(
          {"_map", tuple(std::vector(marker->name == kFluffMarker ? rank + 1 : 1, integer()))});
  }
  return type;
}

const Type* Types::array(const Type* element, const Type* domain, Storage storage,
                         const std::vector<FixedBound>& bounds) {
  Key key = {element->id, domain->id, static_cast<int64_t>(storage)};
  for (const FixedBound& bound : bounds) key.insert(key.end(), {bound.low, bound.size});
  auto [type, isNew] = intern(TypeKind::Array, std::move(key));
  if (!isNew) return type;
  std::string extent;
  for (const FixedBound& bound : bounds) {
    extent += (extent.empty() ? "" : ", ") + std::to_string(bound.low) + ".." +
              std::to_string(bound.low + (bound.size - 1));
  }
  type->name = "[" + (bounds.empty() ? domain->name : extent) + "] " + element->name;
  type->element = element;
  type->domain = domain;
  type->index = domain->index;
  type->rank = domain->rank;
  type->isStrided = domain->isStrided;
  type->storage = storage;
  type->bounds = bounds;
  if (storage != Storage::Fixed) {
    const Type* extents = tuple(std::vector(domain->rank, integer()));
    type->fields = {
        {"_data", pointer(element, false)}, {"_domain", domain}, {"_sizes", extents}, {"_steps", extents}};
  }
  return type;
}

const Type* Types::reference(const Class* declaration, Management management, bool isNilable) {
  auto [type, isNew] = intern(TypeKind::Class, {std::bit_cast<int64_t>(declaration),
                                                static_cast<int64_t>(management), isNilable ? 1 : 0});
  if (isNew) {
    type->name = std::string(declaration->isProc ? "" : keyword(management)) + declaration->name +
                 (isNilable ? "?" : "");
    type->declaration = declaration;
    type->management = management;
    type->isNilable = isNilable;
  }
  return type;
}

Type* Types::nominal(TypeKind kind, std::string name) { return make(kind, std::move(name)); }

}  // namespace toyc::ir
