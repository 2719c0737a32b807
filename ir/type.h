#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "frontend/source.h"

namespace toyc::ir {

struct Function;
struct Type;

enum class TypeKind : uint8_t {
  Void,
  /// One byte in memory.
  Bool,
  Int,
  Real,
  /// A 32-bit ordinal.
  Enum,
  /// A portable pointer to an `abi::String`, or null for "".
  String,
  Pointer,
  /// Laid out as its `element`, and reached only through `Intrinsic::Atomic*`.
  Atomic,
  /// A reference to an object of `declaration`: see `abi::kClassShift`. Proc values are Class values too.
  Class,
  /// The type of `nil`, laid out as a Class.
  Nil,
  // The rest are laid out as C structs of their `fields`. An array in Fixed storage is a C array.
  Tuple,
  Record,
  Range,
  Domain,
  Array,
};

struct Field {
  std::string name;
  const Type* type = nullptr;
  /// Where C puts a field of an extern record. Otherwise negative, and the field follows the one before.
  int64_t offset = -1;
};

/// The fields of a Range. Only a strided one has the last two.
enum RangeField : uint8_t { kRangeLow, kRangeHigh, kRangeStride, kRangeAlignment };
/// The field of a Domain: a tuple of its ranges.
enum DomainField : uint8_t { kDomainRanges };
/// The fields of an array's descriptor. `data` is a portable pointer to the element at position (0, 0...).
/// `sizes` and `steps` are tuples of int(64): the count of positions, and their distance in elements.
enum ArrayField : uint8_t { kArrayData, kArrayDomain, kArraySizes, kArraySteps };

enum class Storage : uint8_t {
  /// A descriptor that owns dense, row-major elements in the shared heap.
  Owned,
  /// A descriptor of another array's elements, whose last step is 1.
  Slice,
  /// A descriptor of another array's elements, with any steps.
  StridedSlice,
  /// The elements themselves, row-major, with bounds known at compile time. There is no descriptor.
  Fixed,
};

struct FixedBound {
  int64_t low = 0;
  int64_t size = 0;
  auto operator<=>(const FixedBound&) const = default;
};

/// Only sema cares how an object is managed: copies and releases are explicit in the IR.
enum class Management : uint8_t { Borrowed, Owned, Shared, Unmanaged };

/// A class. An object is a C struct of `fields`, which begin with those of the parent.
struct Class {
  std::string name;
  Span span;
  const Class* parent = nullptr;
  std::vector<Field> fields;
  /// Numbered from 1 in preorder: the subclasses have the ids up to `lastId`.
  uint32_t id = 0;
  uint32_t lastId = 0;
  /// Made by sema for a proc type, or for one proc used as a value. The name is then the proc's.
  bool isProc = false;
  /// For a class that is instantiated: what each dispatched call's `function` runs for it.
  std::vector<std::pair<const Function*, Function*>> methods;

  bool derivesFrom(const Class* other) const;
  /// Null if `method` cannot be called on an object of exactly this class.
  Function* implementation(const Function* method) const;
};

/// Types are interned: compare their addresses.
struct Type {
  TypeKind kind = TypeKind::Void;
  /// Unique and dense. The id of an array's element type names its group in the heap.
  uint32_t id = 0;
  /// As a user would write it.
  std::string name;
  /// Int and Real.
  unsigned bits = 0;
  bool isSigned = false;
  /// Pointer, Atomic and Array; also a Tuple whose fields all have one type.
  const Type* element = nullptr;
  std::vector<Field> fields;

  /// A native pointer is valid only on the side that made it. A portable one is a host address on either
  /// side: the device adds `KernelHeader::heapOffset` when it follows one.
  bool isNative = false;

  /// Range, Domain and Array.
  const Type* index = nullptr;
  unsigned rank = 0;
  bool isStrided = false;
  bool hasLow = true;
  bool hasHigh = true;
  const Type* domain = nullptr;
  Storage storage = Storage::Owned;
  std::vector<FixedBound> bounds;

  const Class* declaration = nullptr;
  Management management = Management::Borrowed;
  bool isNilable = false;

  /// For a Record that C's headers define: its name and alignment there. Unnamed fields, which come last,
  /// hold the bytes that the program's declaration leaves out.
  std::string cName;
  int64_t cAlignment = 0;

  bool is(TypeKind other) const { return kind == other; }
  bool isNumber() const { return kind == TypeKind::Int || kind == TypeKind::Real; }
  bool isFixedArray() const { return kind == TypeKind::Array && storage == Storage::Fixed; }
  /// An array that is reached through a descriptor.
  bool isHeapArray() const { return kind == TypeKind::Array && storage != Storage::Fixed; }
  bool isAggregate() const { return kind >= TypeKind::Tuple; }
  int64_t fixedSize() const;
};

struct Layout {
  int64_t size = 0;
  int64_t alignment = 1;
};

/// The same on the CPU and on the device.
Layout layoutOf(const Type* type);
Layout layoutOf(const std::vector<Field>& fields);
int64_t offsetOf(const std::vector<Field>& fields, size_t index);

/// Whether a value of `type` is, or holds inline, a value of `kind`.
bool holds(const Type* type, TypeKind kind);
inline bool ownsBuffer(const Type* type) { return type->isHeapArray() && type->storage == Storage::Owned; }
/// Whether the bytes of a value include those of such an array.
bool holdsBuffer(const Type* type);

class Types {
 public:
  Types();

  const Type* voidType() const { return void_; }
  const Type* boolean() const { return bool_; }
  const Type* string() const { return string_; }
  const Type* nil() const { return nil_; }
  const Type* integer(unsigned bits = 64, bool isSigned = true) const;
  const Type* real(unsigned bits = 64) const { return bits == 32 ? real32_ : real64_; }
  const Type* pointer(const Type* element, bool isNative);
  const Type* atomic(const Type* element);
  const Type* tuple(const std::vector<const Type*>& elements);
  const Type* range(const Type* index, bool isStrided = false, bool hasLow = true, bool hasHigh = true);
  const Type* domain(unsigned rank, const Type* index, bool isStrided = false);
  const Type* array(const Type* element, const Type* domain, Storage storage,
                    const std::vector<FixedBound>& bounds = {});
  const Type* reference(const Class* declaration, Management management, bool isNilable);
  /// A new Record or Enum, distinct from every other. The caller fills in a record's fields.
  Type* nominal(TypeKind kind, std::string name);

 private:
  using Key = std::vector<int64_t>;
  Type* make(TypeKind kind, std::string name);
  /// Returns the type for `key`, and whether it is new and must be filled in.
  std::pair<Type*, bool> intern(TypeKind kind, Key key);

  std::deque<Type> types_;
  std::map<Key, Type*> interned_;
  const Type* void_;
  const Type* bool_;
  const Type* string_;
  const Type* nil_;
  const Type* real32_;
  const Type* real64_;
  std::vector<const Type*> integers_;
};

}  // namespace toyc::ir
