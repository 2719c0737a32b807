#pragma once

#include "sema/resolve/interface/analysis.h"

/// Ranges, domains and arrays.
namespace toyc::sema {

// ranges.cpp

/// A bound that is None is absent.
Value makeRange(Context& context, const Value& low, const Value& high, bool excludesHigh);
/// `low..#count`. Empty for any other use of `#`, which the library defines.
std::optional<Value> countRange(Context& context, const Value& range, const Value& count);
/// A domain of these ranges; one domain is itself.
Value makeDomain(Context& context, const Values& ranges);
/// A range or domain with another index type or stride type.
const ir::Expr* convertShape(Context& context, const ir::Expr* shape, const Type* type);
const ir::Expr* rangeOf(Context& context, const ir::Expr* domain, unsigned dimension);
/// These two give an int(64).
const ir::Expr* firstIndex(Context& context, const ir::Expr* range);
const ir::Expr* rangeSize(Context& context, const ir::Expr* range);
/// Whether an int can count a range's indices. If not, `rangeSize` wraps around.
const ir::Expr* isCountable(Context& context, const ir::Expr* range);
/// Halts unless that holds.
void requireCountable(Context& context, const ir::Expr* isCountable);
/// Of two domains of one rank.
const ir::Expr* haveSameIndices(Context& context, const ir::Expr* left, const ir::Expr* right);
/// The domain `{0..#count}`.
const ir::Expr* countedDomain(Context& context, const ir::Expr* count);

// arrays.cpp

/// An array with constant bounds is stored inline up to this size, in a field or in a proc that launches
/// nothing.
inline constexpr int64_t kInlineArrayBytes = 16384;
/// The same inside a parallel loop.
inline constexpr int64_t kLoopArrayBytes = 262144;

/// `[domain] element`.
Value arrayType(Context& context, const Value& domain, const Value& element);
/// An array type with constant bounds becomes inline, if it has at most `limit` bytes. Others stay as they
/// are.
Value settleStorage(Context& context, const Value& type, int64_t limit);
/// The type of a new array here.
const Type* arrayTypeOver(Context& context, const ir::Expr* domain, const Type* element);
const Type* arrayTypeFor(Context& context, Sequence& sequence);
/// Whether its elements are records that are more than their bytes.
bool holdsRecords(Context& context, const Type* array);
/// Whether this is such an array, whose elements move if nothing mentions it again.
bool mayMoveRecords(Context& context, const Value& value);
/// A new array of `type`, which the caller must store or release. Its elements come from `value`: one value
/// for all, one for each, None for defaults, or NoInit. Without a domain of its own it takes the value's.
const ir::Expr* makeArray(Context& context, const Value& value, const Value& type, Name name);
/// With no `shape` it has one dimension.
Value arrayLiteral(Context& context, const Values& elements, std::vector<size_t> shape);
/// `array op value`, where `op` is `=` or a compound assignment.
void assignArray(Context& context, Name op, const Value& array, const Value& value);
/// Tells the heap that the arrays in this place now live inside something else.
void nestArrays(Context& context, const ir::Expr* place);
/// Of an array whose elements have ended or moved.
void freeBuffer(Context& context, const ir::Expr* array);
/// A new variable, whose elements have no values yet.
const ir::Expr* allocateArray(Context& context, const Type* type, const ir::Expr* domain, Name name);

// collecting.cpp

/// Makes an array of a sequence that has no positions.
const ir::Expr* collect(Context& context, const Sequence& sequence, const Type* type, Name name);
/// A growing buffer, which ends with the statement.
Value makeCollector(Context& context, const Type* element);
Sequence collectedElements(Context& context, const Value& collector);

// bounds.cpp

/// The type of this array or tuple, with the domains of its arrays. Elements have those of the first.
Value typeWithBounds(Context& context, const ir::Expr* place);
const ir::Expr* hasElements(Context& context, const ir::Expr* array);
Value tupleType(Context& context, Values parts);
/// A type has a domain for each array with a buffer that is in it, but for those in records; outermost first.
size_t countDomains(const Type* type);
/// None for each that the type does not know.
Values domainsIn(const Value& type);
/// A type with the domains that `next` gives.
Value typeOver(Context& context, const Type* type, llvm::function_ref<Value(const Type* domain)> next);
/// Visits all that a type knows, even those of arrays that have no buffer.
void forEachDomain(Value& type, llvm::function_ref<void(Value& domain)> visit);

}  // namespace toyc::sema
