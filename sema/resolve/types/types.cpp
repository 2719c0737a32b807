// Type expressions.

#include "sema/resolve/interface/types.h"

#include <llvm/ADT/SetVector.h>

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/analysis.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"

namespace toyc::sema {
namespace {

using ir::Management;
using Kind = Pattern::Kind;

constexpr int64_t kMaxRank = 32;

std::optional<Management> managementNamed(Name keyword) {
  if (keyword == "owned") return Management::Owned;
  if (keyword == "shared") return Management::Shared;
  if (keyword == "borrowed") return Management::Borrowed;
  if (keyword == "unmanaged") return Management::Unmanaged;
  return std::nullopt;
}

bool isBareQuery(const Value& value) {
  return value.is(ValueKind::Pattern) && value.pattern->kind == Kind::Any && value.pattern->query.empty();
}

/// Puts arguments in the order of `names`, with None for those left out. Sets `isOpen` for a bare `?`.
/// `values` has those that are known already, which an argument can replace only by name.
Values arrange(Context& context, const Arguments& arguments, const std::vector<Name>& names, bool& isOpen,
               Values values = {}) {
  values.resize(names.size());
  size_t next = 0;
  for (const Argument& argument : arguments) {
    isOpen |= argument.value.is(ValueKind::Pattern) && argument.value.pattern->kind == Kind::Any;
    if (argument.name.empty() && isBareQuery(argument.value) && &argument == &arguments.back()) break;
    while (next < names.size() && !values[next].is(ValueKind::None)) ++next;
    const size_t index =
        argument.name.empty() ? next : std::find(names.begin(), names.end(), argument.name) - names.begin();
    if (index == names.size()) {
      fail(context, code::kInvalidType, argument.value.span,
           argument.name.empty() ? "this type does not take this many arguments"
                                 : concat("this type has no argument '", argument.name, "'"),
           "to make a value, use 'new'");
    }
    if (argument.name.empty() && isBareQuery(argument.value) && isBareQuery(arguments.back().value) &&
        arguments.back().name.empty() && !context.sources.isLibrary(argument.value.span)) {
      fail(context, code::kInvalidType, argument.value.span, "a type takes only one '?' with no name",
           "the last '?' leaves all the remaining arguments open");
    }
    if (!argument.value.isType() && !argument.value.isParam) {
      fail(context, code::kInvalidType, argument.value.span,
           concat("an argument of a type must be a type or a param, not ", describe(argument.value)),
           "to make a value, use 'new'");
    }
    values[index] = withDefaults(context, argument.value);
  }
  return values;
}

Value sizedNumber(Context& context, const Type* type, const Arguments& arguments) {
  if (arguments.size() == 1 && arguments[0].value.is(ValueKind::Data) &&
      (!arguments[0].value.isParam || !arguments[0].value.is(TypeKind::Int))) {
    fail(context, code::kInvalidType, arguments[0].value.span,
         concat("a number's width must be an integer param, not ", describe(arguments[0].value)),
         concat("to convert a value, write a cast: 'x: ", type, "'"));
  }
  bool isOpen = false;
  const Values width = arrange(context, arguments, {"width"}, isOpen);
  const Kind integer = type->isSigned ? Kind::Int : Kind::Uint;
  if (isOpen)
    return patternValue(
        context,
        {.kind = type->is(TypeKind::Real) ? Kind::Real : integer, .arguments = width, .isOpen = true});
  const int64_t bits = paramInteger(context, width[0]);
  const bool isValid = bits == 32 || bits == 64 || (type->is(TypeKind::Int) && (bits == 8 || bits == 16));
  if (!isValid)
    fail(context, code::kInvalidType, {}, concat("there is no number of this kind with ", bits, " bits"),
         "integers have 8, 16, 32 or 64 bits, and reals 32 or 64; an array's type is written '[0..<n] real'");
  return Value::of(type->is(TypeKind::Real) ? context.types.real(bits)
                                            : context.types.integer(bits, type->isSigned));
}

/// An argument such as `strideKind.any`; empty if it was left out.
std::string choice(const Context& context, const Values& arguments, size_t index) {
  return index < arguments.size() && arguments[index].isParam ? spell(context, arguments[index]) : "";
}

const Type* indexType(Context& context, const Values& arguments, size_t index) {
  if (index >= arguments.size() || arguments[index].is(ValueKind::None)) return context.types.integer();
  const Type* type = requireType(context, arguments[index]).type;
  if (!type->is(TypeKind::Int) && !type->is(TypeKind::Enum) && !type->is(TypeKind::Bool)) {
    fail(context, code::kInvalidType, {},
         concat("an index must be an integer, a bool or an enum, not '", type, "'"));
  }
  return type;
}

/// The built-in type that a pattern's arguments and defaults give, or null.
const Type* builtinFrom(Context& context, const Pattern& pattern) {
  const Values& arguments = pattern.arguments;
  const std::string strides = choice(context, arguments, 2);
  const bool isStrided = !strides.empty() && strides != "one" && strides != "false";
  if (pattern.kind == Kind::Range) {
    const std::string bounds = choice(context, arguments, 1);
    const bool isOfRecords =
        !arguments.empty() && arguments[0].is(ValueKind::Type) && arguments[0].type->is(TypeKind::Record);
    const Type* range = context.types.range(
        isOfRecords ? context.types.integer() : indexType(context, arguments, 0), isStrided,
        bounds != "high" && bounds != "neither", bounds != "low" && bounds != "neither");
    return isOfRecords ? callCore(context, "_rangeTypeOfRecords", {arguments[0], Value::of(range)}).type
                       : range;
  }
  if (arguments.empty() || arguments[0].is(ValueKind::None)) return nullptr;
  if (pattern.kind == Kind::Pointer)
    return context.types.pointer(typeArgument(context, arguments[0]).type, false);
  if (pattern.kind != Kind::Domain) return nullptr;
  const int64_t rank = paramInteger(context, arguments[0]);
  if (rank < 1 || rank > kMaxRank)
    fail(context, code::kInvalidType, {},
         concat("a domain's rank must be from 1 to ", kMaxRank, ", not ", rank));
  return context.types.domain(rank, indexType(context, arguments, 1), isStrided);
}

/// A type that is still generic has the params that it has been given, in their fields' types where those
/// are known.
void convertParams(Context& context, Pattern& pattern) {
  if (std::ranges::all_of(pattern.arguments, [](const Value& each) { return each.type != nullptr; })) return;
  const SaveAndRestore inside(context.frame->scope, pattern.aggregate->scope);
  for (size_t i = 0; i < pattern.arguments.size(); ++i) {
    const FieldDeclaration& field = *pattern.aggregate->generics[i];
    Value& argument = pattern.arguments[i];
    if (argument.type == nullptr) continue;
    if (argument.isParam && argument.type->isNumber() && field.type != nullptr)
      compiles(context, [&] {
        argument = requireParam(context, convertTo(context, argument, analyzeType(context, *field.type)));
      });
    context.frame->scope = makeScope(context, context.frame->scope);
    define(context, context.frame->scope, field.name, field.span, argument);
  }
}

std::vector<Name> argumentNames(Context& context, const Pattern& pattern) {
  if (pattern.kind == Kind::Range) return {"idxType", "bounds", "strides"};
  if (pattern.kind == Kind::Domain) return {"rank", "idxType", "strides"};
  if (pattern.kind == Kind::Pointer) return {"eltType"};
  std::vector<Name> names;
  if (pattern.aggregate != nullptr) {
    for (const FieldDeclaration* field : genericsOf(context, *pattern.aggregate))
      names.push_back(field->name);
  }
  return names;
}

}  // namespace

Value builtinType(Context& context, Name name) {
  ir::Types& types = context.types;
  if (name == "int" || name == "uint") return Value::of(types.integer(64, name == "int"));
  if (name == "real") return Value::of(types.real());
  if (name == "bool") return Value::of(types.boolean());
  if (name == "string") return Value::of(types.string());
  if (name == "void") return Value::of(types.voidType());
  if (name == "nothing") return Value::of(types.tuple({}));
  if (name == "none") return Value::data(context.build().tuple({}));
  if (name == "sync") return typeNamedBy(context, coreAggregate(context, "_sync"));
  if (name == "RootClass") return typeNamedBy(context, *rootClass(context).aggregate);
  if (const auto management = managementNamed(name))
    return patternValue(context, {.kind = Kind::Class, .management = management});
  if (name == "_iteratorRecord") return patternValue(context, {.kind = Kind::Array, .isLazy = true});
  static const std::map<Name, Kind> kGeneric = {
      {"range", Kind::Range},        {"domain", Kind::Domain},     {"c_ptr", Kind::Pointer},
      {"c_ptrConst", Kind::Pointer}, {"integral", Kind::Integral}, {"numeric", Kind::Numeric},
      {"enum", Kind::Enum},          {"record", Kind::Record},     {"class", Kind::Class},
      {"_array", Kind::Array},       {"_tuple", Kind::Tuple},      {"_atomic", Kind::Atomic},
      {"atomic", Kind::Atomic},      {"_domain", Kind::Domain}};
  const auto found = kGeneric.find(name);
  return found == kGeneric.end() ? Value() : patternValue(context, {.kind = found->second});
}

Value applyType(Context& context, const Value& type, const Arguments& arguments) {
  if (type.is(ValueKind::Type)) {
    if (type.type->isNumber() && type.type->bits == 64) return sizedNumber(context, type.type, arguments);
    if (type.type->is(TypeKind::Tuple) && arguments.size() == 1) {
      return Value::of(tupleElement(context, standIn(context, type.type), arguments[0].value).type);
    }
    const Composite* composite = compositeOf(context, type.type);
    if (composite == nullptr || composite->arguments.empty())
      fail(context, code::kInvalidType, {}, concat("'", type.type, "' takes no arguments"),
           "to make a value, use 'new' or a cast");
    return applyType(context, typeNamedBy(context, *composite->aggregate), arguments);
  }
  if (type.pattern->kind == Kind::Domain) {
    if (const std::optional<Value> associative = associativeType(context, arguments)) return *associative;
  }
  Pattern pattern = *type.pattern;
  if (pattern.kind == Kind::Range && pattern.arguments.empty() && !arguments.empty() &&
      arguments[0].name.empty() && arguments[0].value.is(ValueKind::Data)) {
    fail(context, code::kInvalidType, arguments[0].value.span,
         concat("'range' is a type, and takes the type of its indices, not ", describe(arguments[0].value)),
         "a range of values is written '0..<n', 'low..high' or 'low..high by step'");
  }
  const std::vector<Name> names =
      pattern.kind == Kind::Interface ? std::vector<Name>() : argumentNames(context, pattern);
  pattern.isOpen = false;
  if (pattern.kind == Kind::Interface) {
    for (const Argument& argument : arguments) pattern.arguments.push_back(argument.value);
    return patternValue(context, pattern);
  }
  for (Value& known : pattern.arguments)
    known = known.is(ValueKind::Pattern) && known.pattern->kind == Kind::Any ? Value() : known;
  const Values given = pattern.arguments =
      arrange(context, arguments, names, pattern.isOpen, pattern.arguments);
  if (pattern.aggregate != nullptr) convertParams(context, pattern);
  const Value result = patternValue(context, pattern);
  // A range or domain formal accepts any stride, so those stay patterns until a variable needs one type.
  const bool staysGeneric = (pattern.kind == Kind::Range || pattern.kind == Kind::Domain) &&
                            given[0].isType() == (pattern.kind == Kind::Range);
  return staysGeneric ? result : withDefaults(context, result);
}

Value decorate(Context& context, Name keyword, const Value& type) {
  if (keyword == "sync")
    return applyType(context, typeNamedBy(context, coreAggregate(context, "_sync")), {{{}, type}});
  if (keyword == "atomic") {
    if (type.is(ValueKind::Pattern))
      return patternValue(context, {.kind = Kind::Atomic, .arguments = {type}});
    if (!type.type->isNumber() && !type.type->is(TypeKind::Bool))
      fail(context, code::kInvalidType, {},
           concat("only a bool or a number can be atomic, not '", type.type, "'"));
    return Value::of(context.types.atomic(type.type));
  }
  const Management management = managementNamed(keyword).value_or(Management::Owned);
  if (type.is(ValueKind::Type) && type.type->is(TypeKind::Class) && !isProc(type.type)) {
    return Value::of(context.types.reference(type.type->declaration, management, type.type->isNilable));
  }
  if (!isClassPattern(type))
    fail(context, code::kInvalidType, {},
         concat("only a class can be '", keyword, "', not ", describe(type)));
  Pattern pattern = *type.pattern;
  pattern.isNeverNil = pattern.kind == Kind::Class && !pattern.management && !pattern.isNilable;
  pattern.management = management;
  const Value result = patternValue(context, pattern);
  const bool isBareGeneric = pattern.aggregate != nullptr && pattern.arguments.empty() &&
                             !genericsOf(context, *pattern.aggregate).empty();
  return isBareGeneric ? result : withDefaults(context, result);
}

Value makeNilable(Context& context, const Value& type) {
  if (type.is(ValueKind::Type) && type.type->is(TypeKind::Class))
    return Value::of(context.types.reference(type.type->declaration, type.type->management, true));
  if (!isClassPattern(type))
    fail(context, code::kInvalidType, {}, concat("only a class type can take '?', not ", describe(type)));
  Pattern pattern = *type.pattern;
  pattern.isNilable = true;
  return patternValue(context, pattern);
}

Value repeatType(Context& context, const Value& count, const Value& type) {
  const Value element = withDefaults(context, type);
  if (count.is(ValueKind::Pattern) || element.is(ValueKind::Pattern))
    return patternValue(context, {.kind = Kind::Repeated, .arguments = {count, element}});
  const int64_t size = paramInteger(context, count);
  if (size < 1)
    fail(context, code::kInvalidType, {}, concat("a tuple needs at least one element, not ", size));
  if (size > kMaxTupleSize || ir::layoutOf(element.type).size * size > kMaxValueBytes) {
    fail(context, code::kCompileLimit, {},
         concat("a tuple can have at most ", kMaxTupleSize, " elements and ", kMaxValueBytes, " bytes"),
         "use an array");
  }
  return tupleType(context, Values(size, element));
}

Value typeOf(Context& context, const Value& value) {
  if (value.isType()) return value;
  Value data;
  if (value.is(TypeKind::Array)) return typeWithBounds(context, value.expr);
  if (value.is(TypeKind::Tuple) && countDomains(value.type) != 0 && !value.isTemporary)
    return typeWithBounds(context, value.expr);
  if (isIrregular(context, value)) return typeOfIrregular(context, value);
  probe(context, [&] {
    data = value.is(ValueKind::None)
               ? value
               : asData(context, value.is(ValueKind::Pack) ? stabilize(context, value) : value.shared());
  });
  return Value::of(data.is(ValueKind::None) ? context.types.voidType() : data.type);
}

Value analyzeType(Context& context, const ast::Expr& expr) {
  if (const auto* array = expr.as<ast::LoopExpr>(); array != nullptr && array->header.hasIndex)
    fail(context, code::kUnsupportedUse, array->header.span,
         "an array type that names its index is not supported",
         "leave the type out, and initialize the array with a loop expression");
  Value value = analyze(context, expr);
  if (value.is(ValueKind::Pack) && value.items[0].isType()) value = makeTuple(context, value.items);
  if (!value.isType())
    fail(context, code::kInvalidType, expr.span, concat("expected a type, but this is ", describe(value)));
  return value;
}

Value withDefaults(Context& context, const Value& type) {
  if (!type.is(ValueKind::Pattern) || type.pattern->isOpen) return type;
  const Pattern& pattern = *type.pattern;
  if (std::any_of(pattern.arguments.begin(), pattern.arguments.end(),
                  [](const Value& each) { return each.is(ValueKind::Pattern); }) &&
      pattern.kind != Kind::Pointer)
    return type;
  const Type* result = nullptr;
  if (pattern.kind != Kind::Aggregate) {
    result = builtinFrom(context, pattern);
  } else if (!pattern.aggregate->declaration->isClass || pattern.management) {
    if (const Composite* composite = instantiate(context, *pattern.aggregate, pattern.arguments)) {
      result = pattern.management
                   ? context.types.reference(composite->irClass, *pattern.management, pattern.isNilable)
                   : composite->type;
    }
  }
  if (result == nullptr) return type;
  Value concrete = Value::of(result);
  concrete.span = type.span;
  return concrete;
}

Value requireType(Context& context, const Value& type) {
  const Value result = withDefaults(context, type);
  if (result.is(ValueKind::Type)) return result;
  if (isClassPattern(result) && !result.pattern->management && result.pattern->aggregate != nullptr) {
    const Name name = result.pattern->aggregate->declaration->name;
    fail(context, code::kInvalidType, type.span,
         concat("the class type '", name, "' must say here who manages the object"),
         concat("write 'owned ", name, "', 'shared ", name, "', 'borrowed ", name, "' or 'unmanaged ", name,
                "'"));
  }
  fail(context, code::kInvalidType, type.span,
       concat("one particular type is needed here, but this is ", describe(result)),
       "give all of its type and param arguments, and say who manages each class among them");
}

Value typeArgument(Context& context, const Value& type) {
  if (!isClassPattern(type) || type.pattern->management || type.pattern->aggregate == nullptr)
    return requireType(context, type);
  return requireType(context, decorate(context, "borrowed", type));
}

std::optional<Value> enumConstant(Context& context, const Type* type, Name name) {
  if (!type->is(TypeKind::Enum)) return std::nullopt;
  const auto& enumerators = context.typeTable.enumerations.at(type).declaration->enumerators;
  const auto found = std::find_if(enumerators.begin(), enumerators.end(),
                                  [&](const auto& each) { return each.name == name; });
  if (found == enumerators.end()) return std::nullopt;
  return Value::param(context.build().constant(found - enumerators.begin(), type));
}

bool anyPart(const Type* type, llvm::function_ref<bool(const Type*)> holds) {
  // A record may have an array of itself.
  llvm::SetVector<const Type*> parts;
  parts.insert(type);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Type* part = parts[i];
    if (holds(part)) return true;
    if (part->is(TypeKind::Array)) parts.insert(part->element);
    for (const ir::Field& field : part->fields) parts.insert(field.type);
  }
  return false;
}

bool isArithmetic(const Type* type) { return type->isNumber() || type->is(TypeKind::Bool); }

const Type* indexOf(Context& context, const Type* shape) {
  return shape->rank == 1 ? shape->index : context.types.tuple(std::vector(shape->rank, shape->index));
}

bool isProc(const Type* type) { return type->is(TypeKind::Class) && type->declaration->isProc; }

bool isOwning(const Type* type) {
  return type->is(TypeKind::Class) &&
         (type->management == Management::Owned || type->management == Management::Shared);
}

bool isSynchronizing(const Context& context, const Type* type) {
  const Composite* composite = compositeOf(context, type);
  return type->is(TypeKind::Atomic) ||
         (composite != nullptr && composite->aggregate->declaration->name == "_sync");
}

bool isSharedByTasks(const Context& context, const Type* type) {
  return type->is(TypeKind::Array) || isSynchronizing(context, type) || isIrregularArray(context, type);
}

const Type* borrowed(Context& context, const Type* type) {
  return context.types.reference(type->declaration, Management::Borrowed, type->isNilable);
}

}  // namespace toyc::sema
