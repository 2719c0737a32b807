#pragma once

#include "sema/tree/program.h"

namespace toyc::sema::flow {

/// The links that are not live yet and that can matter: those through which a domain that is assigned
/// somewhere can reach an array. Follows references, moves, calls and returns. It tells apart variables, the
/// fields of classes and the types of elements, but not the parts of one variable. `start` runs before the
/// entry's body.
std::vector<tree::DomainLink*> findLiveLinks(const tree::Program& program, const tree::Block& start);

}  // namespace toyc::sema::flow
