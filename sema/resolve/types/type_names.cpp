// The names that casts to `string` give to types.

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

std::string argumentsOf(Context& context, const Aggregate& aggregate, const Values& arguments) {
  std::string text;
  bool skips = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value& argument = arguments[i];
    skips |= argument.type == nullptr;
    if (argument.type == nullptr) continue;
    const bool showsType = argument.is(TypeKind::Int) && argument.type != context.types.integer();
    text += concat(text.empty() ? "(" : ",", skips ? concat(aggregate.generics[i]->name, "=") : "",
                   argument.isType() ? nameOf(context, argument) : spell(context, argument),
                   showsType ? ":" + argument.type->name : "");
  }
  return text.empty() ? text : text + ")";
}

std::string decorated(std::optional<ir::Management> management, const std::string& name, bool isNilable) {
  static const std::vector<Name> kManagements = {"borrowed ", "owned ", "shared ", "unmanaged "};
  return concat(management ? kManagements[static_cast<size_t>(*management)] : "", name, isNilable ? "?" : "");
}

std::string nameOf(Context& context, const Type* type) {
  if (type->is(TypeKind::Array)) return concat("[", type->domain, "] ", nameOf(context, type->element));
  if (type->is(TypeKind::Tuple) && !type->fields.empty()) {
    if (type->element != nullptr)
      return concat(std::ssize(type->fields), "*", nameOf(context, type->element));
    std::string text;
    for (const ir::Field& field : type->fields)
      text += (text.empty() ? "(" : ",") + nameOf(context, field.type);
    return text + ")";
  }
  if (type == context.types.tuple({})) return "nothing";
  const Composite* composite = compositeOf(context, type);
  if (composite == nullptr || composite->arguments.empty() || isIrregular(context, type)) return type->name;
  if (composite->aggregate->declaration->name == "_IndexRange") {
    const std::string& ordinals = composite->arguments[1].type->name;
    return concat("range(", composite->arguments[0].type, ordinals.substr(ordinals.find(',')));
  }
  if (isSynchronizing(context, type)) return "sync " + nameOf(context, composite->arguments[0].type);
  const std::string name = concat(composite->aggregate->declaration->name,
                                  argumentsOf(context, *composite->aggregate, composite->arguments));
  return type->is(TypeKind::Class) ? decorated(type->management, name, type->isNilable) : name;
}

}  // namespace

std::string nameOf(Context& context, const Value& type) {
  const bool isBare = type.is(ValueKind::Pattern) && type.pattern->aggregate != nullptr &&
                      type.pattern->arguments.empty() && !type.pattern->aggregate->scope->module->isLibrary;
  const Value settled = isBare ? type : withDefaults(context, type);
  if (settled.is(ValueKind::Type) || settled.pattern->aggregate == nullptr)
    return nameOf(context, requireType(context, settled).type);
  const Pattern& pattern = *settled.pattern;
  return decorated(pattern.management,
                   concat(pattern.aggregate->declaration->name,
                          argumentsOf(context, *pattern.aggregate, pattern.arguments)),
                   pattern.isNilable);
}

}  // namespace toyc::sema
