#pragma once

#include <llvm/ADT/SetVector.h>

#include "gpu_lower/capture/draft.h"

namespace toyc::lower {

/// What the changes have in common that read objects' fields before the program does.

/// The class that declares a field, and its number.
using FieldName = std::pair<const ir::Class*, int64_t>;

/// Of an ObjectField.
FieldName nameOf(const ir::Expr* access);

/// The types that a body views objects as, when it uses some field.
using Views = llvm::SmallSetVector<const ir::Type*, 4>;

/// Whether the body might use the field of this object. The device has no others.
Value isViewed(Emitter& build, const ir::Expr* object, const Views& views);

const ir::Expr* fieldOf(Emitter& build, const ir::Expr* object, const FieldName& name);

/// Whether the body reaches memory only by naming an element of a buffer, or a field.
bool hasOnlyPlainAccesses(const Draft& draft);

}  // namespace toyc::lower
