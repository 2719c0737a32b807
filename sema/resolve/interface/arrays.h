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
/// The type of this array, or of its elements, with its bounds. Arrays inside it have those of the first.
Value typeOfArray(Context& context, const ir::Expr* array);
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
/// A new variable, whose elements have no values yet.
const ir::Expr* allocateArray(Context& context, const Type* type, const ir::Expr* domain, Name name);

// collecting.cpp

/// Makes an array of a sequence that has no positions.
const ir::Expr* collect(Context& context, const Sequence& sequence, const Type* type, Name name);
/// A growing buffer, which ends with the statement.
Value makeCollector(Context& context, const Type* element);
Sequence collectedElements(Context& context, const Value& collector);

// resizing.cpp

/// The place of the domain that an array made from this domain, array or sequence follows; or null.
const ir::Expr* domainPlaceOf(Context& context, const Value& value);
/// The same, in a form that is no later mention of an array that is about to be copied.
const ir::Expr* domainBeforeMove(Context& context, const Value& value);
/// That for each part of a tuple, with null for a part that follows none. Empty if no part can follow one.
Exprs domainsOfParts(Context& context, const Value& tuple);
/// Makes a variable or an object's field follow the domains in its `type`, or else the domain of its first
/// `value`.
void followDomains(Context& context, const ir::Expr* array, const Value& type, const ir::Expr* domainOfValue,
                   bool isNested);
/// Does so for a variable, until the end of the current scope.
void followUntilEnd(Context& context, const ir::Expr* array, const Value& type, const ir::Expr* domainOfValue,
                    const ir::Expr* domainOfElements = nullptr);
/// Does so for the arrays in a tuple, given `domainsOfParts` of its first value.
void followPartsUntilEnd(Context& context, const ir::Expr* tuple, const Exprs& domains);
/// If `value` is a sequence or a literal of arrays, makes it note the domain that the first follows, and
/// gives that as a place. Otherwise null.
const ir::Expr* noteDomainOfElements(Context& context, Value& value);
/// Whether arrays of this type can follow a domain.
bool hasOwnDomain(const Type* type);
/// An `in` formal of such a type follows the domain that its argument does. The first gives the hidden
/// argument that says which, and the second declares its parameter.
const ir::Expr* passDomainOf(Context& context, const Value& array, const Type* formal);
void followPassedDomain(Context& context, const ir::Expr* formal);
/// For a slice, or a record's array, that gets another name: until the end of the current scope, that name
/// leads to its domain, and a slice keeps up with that and with its array. Gives the value to name.
Value lendDomainOf(Context& context, Value array);
/// Ends now those that were made since the frame had this many cleanups.
void endLoans(Context& context, size_t since);
/// Call this before an array that follows a domain ends.
void leaveDomains(Context& context, const ir::Expr* array);
/// Call this for each new variable or object's field that may be assigned.
void noteNewDomains(Context& context, const ir::Expr* place);
/// Reports that `what` is not supported, if this place holds a domain that can change.
void refuseIfAssigned(Context& context, const ir::Expr* domain, Span span, Name what, Name help);
/// A record moves, so it cannot follow a domain outside itself. Reports it if that domain can change.
void requireUnchanging(Context& context, const Value& type, const ir::Expr* domainOfValue,
                       const ir::Expr* record);
/// Prepares to return an array that follows this domain, or null. Gives what must come just before the
/// return.
tree::Block returnDomainOf(Context& context, const ir::Expr* domain, size_t part = 0);
/// The same for each array in a tuple.
tree::Block returnDomainsOfParts(Context& context, const Value& tuple);
/// Tells the result of the call just made which domains it, or its parts, follow.
void receiveDomains(Context& context, ir::Function* callee, Provenance& result);
void assignDomain(Context& context, const Value& domain, const Value& value);

/// A record's domain field that has arrays can only be assigned by name, where they can be found.
void requireNoDependents(Context& context, const Value& place);
/// Makes live the links between arrays and domains that have turned out to matter. Returns whether there were
/// any.
bool resolveLiveLinks(Context& context);

}  // namespace toyc::sema
