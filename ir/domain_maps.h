#pragma once

#include "ir/builder.h"

/// How distributions appear in the IR. In a program that uses any, every domain has a *map* after its ranges:
/// a tuple of int(64) with the number of its distribution, or 0, and, in a program with stencils, how far its
/// arrays reach past the ends of each dimension. Any other program pays nothing for them.
namespace toyc::ir {

inline constexpr size_t kDomainMap = kDomainRanges + 1;

/// `Types::domain` looks for a type with one of these names.
inline constexpr std::string_view kMapsMarker = "(domains have maps)";
inline constexpr std::string_view kFluffMarker = "(domains have maps with fluff)";

/// Before the first domain type is made.
inline void giveDomainsMaps(Types& types, bool withFluff) {
  types.nominal(TypeKind::Record, std::string(withFluff ? kFluffMarker : kMapsMarker));
}

inline bool hasMap(const Type* domain) { return domain->fields.size() > kDomainMap; }

/// With the map of `like`, if that is given and has the same rank.
const Expr* makeDomain(Program& program, const Type* type, Exprs ranges, const Expr* like = nullptr);
/// Those of a map's numbers that it has no room for must be 0.
const Expr* withMap(Program& program, const Expr* domain, Exprs numbers);
const Expr* distributionOf(Program& program, const Expr* domain);
const Expr* fluffOf(Program& program, const Expr* domain, unsigned dimension);

/// A *placement* is a constant with this name, which nothing uses: a tuple of a distribution, and then the
/// first index, stride and count of each dimension of a domain. It stands first in the body of a Parallel
/// statement that runs over that domain, or before the AllocateArray of an array over it.
inline constexpr std::string_view kPlacementName = "(placement)";

/// The tuple, or null if the statement declares no placement.
const Expr* placementIn(const Stmt& stmt);
const Expr* placementOfLoop(const Stmt& parallel);

}  // namespace toyc::ir
