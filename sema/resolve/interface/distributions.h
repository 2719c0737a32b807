#pragma once

#include "sema/resolve/interface/analysis.h"

/// Which domains are distributed: see ir/domain_maps.h.
namespace toyc::sema {

/// Whether the program names this module of the library.
bool usesModule(const Context& context, Name name);
/// Once the modules that the program names are known, and before any code is analyzed.
void prepareForDistributions(Context& context);

/// `domain(...) dmapped distribution`: a type whose one item is its default value. Empty for any other call.
std::optional<Value> distributedType(Context& context, const ast::Call& call);
/// The indices of `domain`, distributed as those of `like`.
const ir::Expr* mappedLike(Context& context, const ir::Expr* domain, const ir::Expr* like);

/// Null if the domain cannot be distributed. `counts` are its sizes.
const ir::Expr* placementOf(Context& context, const ir::Expr* domain, const Exprs& counts);
/// Accepts null.
void declarePlacement(Context& context, const ir::Expr* placement);

}  // namespace toyc::sema
