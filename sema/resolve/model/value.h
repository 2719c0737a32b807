#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "frontend/ast.h"
#include "sema/resolve/model/provenance.h"
#include "sema/tree/builder.h"

namespace toyc::sema {

using ast::Intent;
using ast::Name;
using ir::Exprs;
using ir::Op;
using ir::Type;
using ir::TypeKind;
using tree::checkMessage;

struct Aggregate;
struct Module;
struct Pattern;
struct Scope;
struct Sequence;
struct Symbol;

inline bool takesPlace(Intent intent) {
  return intent == Intent::Ref || intent == Intent::Out || intent == Intent::InOut;
}
inline bool copies(Intent intent) { return intent == Intent::In || intent == Intent::ConstIn; }
inline bool refers(Intent intent) { return intent == Intent::Ref || intent == Intent::ConstRef; }

enum class ValueKind : uint8_t {
  /// What a call with no result gives, or an argument left out.
  None,
  /// `expr`, of `type`.
  Data,
  /// `type`. For an array type that knows its domain, `items` holds that and the element's type. For a tuple
  /// with such types, it holds its parts.
  Type,
  /// A generic type: `pattern`.
  Pattern,
  Module,
  /// The procs called `name` that `scope` sees.
  Procs,
  /// Elements that have not been computed yet: `sequence`.
  Sequence,
  /// `items`, which act as a tuple but keep their own places and params: a zip's index, or variadic formals.
  Pack,
  NoInit,
};

/// The meaning of an expression.
struct Value : Provenance {
  ValueKind kind = ValueKind::None;
  const ir::Expr* expr = nullptr;
  const Type* type = nullptr;
  Span span;
  bool isParam = false;
  bool isMutable = false;
  /// `expr` is a variable with a pending release and no other name, so its value may be taken.
  bool isTemporary = false;
  /// A tuple that is made of this variable takes its object.
  bool isLeaving = false;
  /// A parallel construct has borrowed this from a `shared` variable, which it may still share.
  bool mayShare = false;
  const Pattern* pattern = nullptr;
  Module* module = nullptr;
  Scope* scope = nullptr;
  Name name;
  std::shared_ptr<Sequence> sequence;
  std::vector<Value> items;

  static Value data(const ir::Expr* expr, bool isMutable = false) {
    return {.kind = ValueKind::Data,
            .expr = expr,
            .type = expr->type,
            .span = expr->span,
            .isMutable = isMutable};
  }
  /// A param, if the expression folded to a constant.
  static Value param(const ir::Expr* expr) {
    Value value = data(expr);
    value.isParam = expr->isConstant() || expr->op == Op::StringLiteral;
    return value;
  }
  static Value of(const Type* type) { return {.kind = ValueKind::Type, .type = type}; }
  static Value pack(std::vector<Value> items) { return {.kind = ValueKind::Pack, .items = std::move(items)}; }

  bool is(ValueKind other) const { return kind == other; }
  /// Whether this is data of that kind of type.
  bool is(TypeKind other) const { return kind == ValueKind::Data && type->is(other); }
  bool isType() const { return kind == ValueKind::Type || kind == ValueKind::Pattern; }
  /// Whether this is the type of a rectangular array, with its domain and its element's type in `items`.
  bool hasBounds() const { return kind == ValueKind::Type && type->is(TypeKind::Array) && items.size() == 2; }
  /// The same value, which nobody may take.
  Value shared() const {
    Value copy = *this;
    copy.isTemporary = false;
    return copy;
  }
  /// The same value, which nobody may write by this name.
  Value constant() const {
    Value copy = *this;
    copy.isMutable = false;
    copy.frozenBy = nullptr;
    copy.usage = nullptr;
    return copy;
  }
  /// A field or element of this value.
  Value part(const ir::Expr* inner) const {
    Value result = shared();
    result.expr = inner;
    result.type = inner->type;
    result.isParam = result.mayShare = false;
    result.follows = nullptr;
    // A parallel loop shares arrays and atomics even when it cannot change what holds them.
    if (frozenBy != nullptr && (inner->type->is(TypeKind::Array) || inner->type->is(TypeKind::Atomic))) {
      result.isMutable = true;
      result.frozenBy = nullptr;
    }
    return result;
  }
};

using Values = std::vector<Value>;

struct Argument {
  Name name;
  Value value;
};

using Arguments = std::vector<Argument>;

inline Arguments unnamed(const Values& values) {
  Arguments arguments;
  for (const Value& value : values) arguments.push_back({{}, value});
  return arguments;
}

/// An array, or a sequence that may become one.
inline bool isCollection(const Value& value) {
  return value.is(ValueKind::Sequence) || value.is(TypeKind::Array);
}

}  // namespace toyc::sema
