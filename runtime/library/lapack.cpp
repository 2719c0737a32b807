// The routines of OpenBLAS that internal/NumericLibraries.toy calls by name.

#include <map>
#include <string>

#include "runtime/library/precisions.h"
#include "runtime/library/word_call.h"
#include "runtime/services.h"

// clang-format off
#define TOY_ROUTINES(X)                                                                                      \
  TOY_FOR_ALL(X, geev) TOY_FOR_ALL(X, gemm) TOY_FOR_ALL(X, gemv) TOY_FOR_ALL(X, geqrf) TOY_FOR_ALL(X, gesdd) \
  TOY_FOR_ALL(X, getrf) TOY_FOR_ALL(X, getrs) TOY_FOR_ALL(X, potrf) TOY_FOR_ALL(X, trsm) TOY_FOR_ALL(X, trmm) \
  TOY_FOR_ALL(X, symm) TOY_FOR_ALL(X, syrk) TOY_FOR_ALL(X, syr2k)                                            \
  TOY_FOR_COMPLEX(X, hemm) TOY_FOR_COMPLEX(X, herk) TOY_FOR_COMPLEX(X, her2k)                                \
  TOY_FOR_REALS(X, orgqr) TOY_FOR_REALS(X, syevd) TOY_FOR_COMPLEX(X, heevd) TOY_FOR_COMPLEX(X, ungqr)
// clang-format on

namespace toy {

// NOLINTBEGIN(readability-identifier-naming): C symbols
extern "C" {

#define TOY_DECLARE(name) void name##_();
TOY_ROUTINES(TOY_DECLARE)

/// Fortran takes the address of every argument.
void toy_lapack_call(const abi::String* name, const uint64_t* addresses, int64_t count) {
#define TOY_ENTRY(name) {#name, reinterpret_cast<void*>(&name##_)},
  static const std::map<std::string_view, void*> kRoutines = {TOY_ROUTINES(TOY_ENTRY)};
  callWithAddresses(kRoutines.at(view(name)), {addresses, static_cast<size_t>(count)}, UINT64_MAX);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace toy
