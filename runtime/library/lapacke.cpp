// The routines of LAPACKE that module LAPACK calls by name.

#include <map>
#include <string>

#include "runtime/library/precisions.h"
#include "runtime/library/word_call.h"
#include "runtime/services.h"

// clang-format off
#define TOY_ROUTINES(X)                                                                                      \
  TOY_FOR_ALL(X, geev) TOY_FOR_ALL(X, gels) TOY_FOR_ALL(X, geqrf) TOY_FOR_ALL(X, gesv) TOY_FOR_ALL(X, gesvd) \
  TOY_FOR_ALL(X, getrf) TOY_FOR_ALL(X, getri) TOY_FOR_ALL(X, getrs) TOY_FOR_ALL(X, posv)                     \
  TOY_FOR_ALL(X, potrf) TOY_FOR_ALL(X, potri) TOY_FOR_ALL(X, potrs)                                          \
  TOY_FOR_REALS(X, orgqr) TOY_FOR_REALS(X, syev) TOY_FOR_COMPLEX(X, heev) TOY_FOR_COMPLEX(X, ungqr)
// clang-format on

namespace toy {

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

#define TOY_DECLARE(name) void LAPACKE_##name();
TOY_ROUTINES(TOY_DECLARE)

/// The arguments are integers, and addresses where a bit of `pointers` is set.
int32_t toy_lapacke_call(const abi::String* name, const uint64_t* words, int64_t count, uint64_t pointers) {
#define TOY_ENTRY(name) {#name, reinterpret_cast<void*>(&LAPACKE_##name)},
  static const std::map<std::string_view, void*> kRoutines = {TOY_ROUTINES(TOY_ENTRY)};
  return callWithAddresses(kRoutines.at(view(name)), {words, static_cast<size_t>(count)}, pointers);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
