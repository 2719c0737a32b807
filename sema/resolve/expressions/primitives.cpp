// What the standard library is built on: see docs/library-internals.md.

#include <llvm/ADT/ArrayRef.h>

#include <algorithm>
#include <cmath>

#include "ir/domain_maps.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/externs.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/reflection.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using ir::Intrinsic;

/// The arguments of one use of a primitive.
struct Use {
  Context& context;
  tree::Builder& build;
  Values values;

  Value data(size_t i) const { return asData(context, values.at(i)); }
  const ir::Expr* expr(size_t i) const { return data(i).expr; }
  const Type* type(size_t i) const {
    return values.at(i).isType() ? typeArgument(context, values[i]).type : data(i).type;
  }
  Values from(ptrdiff_t first) const { return {values.begin() + first, values.end()}; }
  int64_t number(size_t i) const { return paramInteger(context, values.at(i)); }
  bool flag(size_t i) const { return paramBool(context, values.at(i)); }
  Name text(size_t i) const { return requireParam(context, values.at(i)).expr->text; }
  Value truth(bool value) const { return Value::param(build.boolean(value)); }
  Value count(int64_t value) const { return Value::param(build.constant(value)); }
  Value string(Name value) const { return Value::param(build.string(std::string(value))); }
  /// A param if all the arguments are types and params.
  Value result(const ir::Expr* made) const {
    const bool isKnown = std::all_of(values.begin(), values.end(),
                                     [](const Value& value) { return value.isParam || value.isType(); });
    return isKnown ? Value::param(made) : Value::data(made);
  }
  Value effect(Intrinsic intrinsic, Exprs operands = {}) const {
    build.intrinsic(intrinsic, std::move(operands));
    return {};
  }
};

Value kindOf(const Use& use) {
  const Value& value = use.values[0];
  if (value.is(ValueKind::Sequence) || value.is(ValueKind::Pack))
    return use.string(value.is(ValueKind::Pack) ? "tuple" : "sequence");
  if (value.is(ValueKind::Pattern) && value.pattern->aggregate != nullptr)
    return use.string(value.pattern->aggregate->declaration->isClass ? "class" : "record");
  static const std::vector<Name> kNames = {"void",   "bool",    "int",    "real",   "enum",
                                           "string", "pointer", "atomic", "class",  "nil",
                                           "tuple",  "record",  "range",  "domain", "array"};
  const Type* type = use.type(0);
  if (isProc(type)) return use.string("proc");
  return use.string(type->is(TypeKind::Int) && !type->isSigned ? "uint"
                                                               : kNames[static_cast<size_t>(type->kind)]);
}

/// The declarations of the fields that users can see, which are the last ones.
llvm::ArrayRef<const FieldDeclaration*> visibleFields(const Use& use) {
  Composite* composite = compositeOf(use.context, use.type(0));
  if (composite == nullptr) return {};
  completeFields(use.context, *composite);
  return llvm::ArrayRef(composite->declarations)
      .drop_while([](const auto* field) { return field == nullptr; })
      .take_until([](const auto* field) { return field->name.empty(); });
}

const std::vector<ast::Enumerator>& enumerators(const Use& use) {
  return use.context.typeTable.enumerations.at(use.type(0)).declaration->enumerators;
}

/// An enum's constants count as its fields.
size_t fieldCount(const Use& use) {
  return use.type(0)->is(TypeKind::Enum) ? enumerators(use).size() : visibleFields(use).size();
}

size_t fieldNumber(const Use& use) {
  const auto index = static_cast<size_t>(use.number(1));
  if (index >= fieldCount(use))
    fail(use.context, code::kInvalidIndex, {},
         concat("'", use.type(0), "' has no field number ", use.number(1)));
  return index;
}

Value fieldName(const Use& use) {
  const size_t index = fieldNumber(use);
  return use.string(use.type(0)->is(TypeKind::Enum) ? enumerators(use)[index].name
                                                    : visibleFields(use)[index]->name);
}

Value field(const Use& use) {
  const size_t index = fieldNumber(use);
  if (use.type(0)->is(TypeKind::Enum))
    return Value::param(use.build.constant(static_cast<int64_t>(index), use.type(0)));
  return fieldAt(use.context, use.data(0), index + (use.type(0)->is(TypeKind::Class) ? 1 : 0));
}

/// With the type and param fields, and a superclass's first.
std::vector<const FieldDeclaration*> declaredFields(const Use& use) {
  std::vector<const FieldDeclaration*> fields;
  for (const Composite* part = compositeOf(use.context, use.type(0)); part != nullptr; part = part->parent) {
    const auto own = llvm::make_pointer_range(part->aggregate->fields);
    fields.insert(fields.begin(), own.begin(), own.end());
  }
  return fields;
}

const FieldDeclaration& declaredField(const Use& use) {
  const std::vector<const FieldDeclaration*> fields = declaredFields(use);
  if (static_cast<size_t>(use.number(1)) >= fields.size())
    fail(use.context, code::kInvalidIndex, {},
         concat("'", use.type(0), "' has no field number ", use.number(1)));
  return *fields[use.number(1)];
}

Value declaredIntent(const Use& use) {
  const Intent intent = declaredField(use).intent;
  return use.string(intent == Intent::Type ? "type" : intent == Intent::Param ? "param" : "var");
}

Value make(const Use& use) {
  const Type* type = use.type(0);
  Exprs fields;
  for (size_t i = 0; i < type->fields.size(); ++i) {
    const Value field = Value::of(type->fields[i].type);
    fields.push_back(i + 1 < use.values.size() ? initialValue(use.context, use.values[i + 1], field)
                                               : defaultValue(use.context, field));
  }
  return temporary(use.context, use.build.make(Op::Aggregate, type, std::move(fields)));
}

/// The second argument is a domain, or a tuple of the numbers in a map.
Value mapped(const Use& use) {
  const Value like = use.data(1);
  if (like.is(TypeKind::Domain)) return Value::data(mappedLike(use.context, use.expr(0), like.expr));
  Exprs numbers;
  for (const Value& number : elementsOf(use.context, like)) numbers.push_back(asInteger(use.context, number));
  return Value::data(ir::withMap(use.context.program, use.expr(0), numbers));
}

Value view(const Use& use) {
  const Type* type = use.context.types.array(use.type(0)->element, use.type(1),
                                             use.flag(4) ? ir::Storage::Slice : ir::Storage::StridedSlice);
  Exprs fields;
  for (size_t i = 0; i < type->fields.size(); ++i)
    fields.push_back(convert(use.context, use.values[i], type->fields[i].type).expr);
  return Value::data(use.build.snapshot(use.build.make(Op::Aggregate, type, std::move(fields))), true);
}

Value element(const Use& use) {
  Exprs positions;
  for (size_t i = 1; i < use.values.size(); ++i)
    positions.push_back(use.build.snapshot(asInteger(use.context, use.values[i])));
  return use.data(0).part(use.build.element(use.expr(0), positions));
}

Value intrinsic(const Use& use) {
  static const std::map<Name, Intrinsic> kIntrinsics = {
#define TOYC_INTRINSIC(Name) {#Name, Intrinsic::Name},
#include "ir/intrinsics.def"
#undef TOYC_INTRINSIC
  };
  const Intrinsic chosen = kIntrinsics.at(use.text(0));
  if (chosen == Intrinsic::Barrier) return use.effect(chosen, {use.build.site()});
  if (chosen == Intrinsic::WarpBarrier) return use.effect(chosen, {use.build.site(), use.expr(1)});
  if (chosen == Intrinsic::Shuffle)
    return Value::data(use.build.intrinsic(chosen, {use.expr(1), use.expr(2)}, use.type(1)));
  if (chosen == Intrinsic::Ballot)
    return Value::data(use.build.intrinsic(chosen, {use.expr(1)}, use.context.types.integer(32, false)));
  const auto order = static_cast<ir::MemoryOrder>(use.values.back().expr->integer);
  if (chosen == Intrinsic::Fence) {
    use.build.atomic(chosen, order);
    return {};
  }
  const Type* type = use.type(1)->is(TypeKind::Atomic) ? use.type(1)->element : use.type(1);
  if (!type->isNumber() && !type->is(TypeKind::Bool))
    fail(use.context, code::kTypeMismatch, {},
         concat("an atomic operation needs a number or a bool, not '", type, "'"));
  Exprs operands = {asPlace(use.context, use.expr(1))};
  for (size_t i = 2; i + 1 < use.values.size(); ++i)
    operands.push_back(convert(use.context, use.values[i], type).expr);
  const ir::Expr* old =
      use.build.atomic(chosen, order, operands, chosen == Intrinsic::AtomicStore ? nullptr : type);
  return old != nullptr ? Value::data(old) : Value();
}

Value threadIndex(const Use& use) {
  return Value::data(use.build.make(Op::ThreadIndex, use.context.types.integer(32)));
}

Value check(const Use& use) {
  Exprs values;
  for (size_t i = 2; i < use.values.size(); ++i) values.push_back(use.expr(i));
  const std::string text(use.text(1));
  if (use.context.input.checks)
    use.build.check(asCondition(use.context, use.values[0]).expr,
                    checkMessage(text.starts_with("halt") ? text : "halt reached - " + text, values), values);
  return {};
}

Value extremum(const Use& use, Op op) {
  const Type* type = arithmeticType(use.context, use.data(0), use.data(1));
  return use.result(
      use.build.binary(op, use.build.convert(use.expr(0), type), use.build.convert(use.expr(1), type)));
}

Value stringByte(const Use& use) {
  const Type* byte = use.context.types.integer(8, false);
  if (use.values[0].isParam && use.values.at(1).isParam &&
      static_cast<size_t>(use.number(1)) < use.text(0).size())
    return Value::param(use.build.constant(static_cast<uint8_t>(use.text(0)[use.number(1)]), byte));
  return Value::data(
      use.build.make(Op::StringByte, byte, {use.expr(0), asInteger(use.context, use.values[1])}));
}

Value swapBytes(const Use& use) {
  const ir::Expr* left = use.build.bind(use.expr(0));
  const ir::Expr* right = use.build.bind(use.expr(1));
  exchangeBytes(use.context, left, right);
  return {};
}

std::string messageOf(const Use& use) {
  std::string text;
  // An integer after the last string is Chapel's depth of the call to blame.
  const bool hasDepth = use.values.size() > 1 && use.values.back().is(TypeKind::Int);
  for (const Value& value : llvm::ArrayRef(use.values).drop_back(hasDepth ? 1 : 0))
    text += value.is(TypeKind::String) ? std::string(requireParam(use.context, value).expr->text)
                                       : spell(use.context, value);
  return text;
}

Value indexType(const Use& use) {
  if (use.values[0].isParam)
    return Value::of(indexOf(
        use.context, requireType(use.context, applyType(use.context, builtinType(use.context, "domain"),
                                                        unnamed(use.values)))
                         .type));
  const Type* shape = use.type(0);
  if (isIrregular(use.context, shape))
    return callIfBare(use.context, memberOf(use.context, Value::of(shape), "fullIdxType", {}));
  if (shape->index == nullptr) fail(use.context, code::kInvalidType, {}, "'index' takes a domain");
  return Value::of(indexOf(use.context, shape));
}

using Primitive = Value (*)(const Use&);

const std::unordered_map<Name, Primitive>& primitives() {
  static const std::unordered_map<Name, Primitive> kTable = {
      {"__kind", kindOf},
      {"__bits", [](const Use& use) { return use.count(use.type(0)->bits); }},
      {"__sizeOf", [](const Use& use) { return use.count(ir::layoutOf(use.type(0)).size); }},
      {"__isPlain", [](const Use& use) { return use.truth(isPlain(use.context, use.type(0))); }},
      {"__management",
       [](const Use& use) { return use.string(use.type(0)->name.substr(0, use.type(0)->name.find(' '))); }},
      {"__isUnion",
       [](const Use& use) {
         return use.truth(compositeOf(use.context, use.type(0))->aggregate->declaration->isUnion);
       }},
      {"__hasOwnCopier",
       [](const Use& use) { return use.truth(hasOwnCopier(use.context, use.type(0), use.text(1))); }},
      {"__isGeneric",
       [](const Use& use) {
         return use.truth(withDefaults(use.context, use.values[0]).is(ValueKind::Pattern));
       }},
      {"__isNilable", [](const Use& use) { return use.truth(use.type(0)->isNilable); }},
      {"__isSubtype",
       [](const Use& use) { return use.truth(isSubtype(use.context, use.values[0], use.values[1])); }},
      {"__converts",
       [](const Use& use) {
         return use.truth(
             conversionCost(use.context, standIn(use.context, use.type(0)), use.type(1)).has_value());
       }},
      {"__fieldCount", [](const Use& use) { return use.count(static_cast<int64_t>(fieldCount(use))); }},
      {"__fieldName", fieldName},
      {"__field", field},
      {"__declaredCount", [](const Use& use) { return use.count(std::ssize(declaredFields(use))); }},
      {"__declaredName", [](const Use& use) { return use.string(declaredField(use).name); }},
      {"__declaredIntent", declaredIntent},
      {"__declared",
       [](const Use& use) { return memberOf(use.context, use.data(0), declaredField(use).name, {}); }},
      {"__make", make},
      {"__range",
       [](const Use& use) {
         return Value::of(use.context.types.range(use.type(0), use.flag(1), use.flag(2), use.flag(3)));
       }},
      {"__domain",
       [](const Use& use) {
         return Value::of(use.context.types.domain(use.number(0), use.type(1), use.flag(2)));
       }},
      {"__mapped", mapped},
      {"__distribution",
       [](const Use& use) { return Value::data(ir::distributionOf(use.context.program, use.expr(0))); }},
      {"__fluff",
       [](const Use& use) {
         return Value::data(ir::fluffOf(use.context.program, use.expr(0), use.number(1)));
       }},
      {"__usesModule", [](const Use& use) { return use.truth(usesModule(use.context, use.text(0))); }},
      {"__view", view},
      {"__element", element},
      {"__convert", [](const Use& use) { return use.result(use.build.convert(use.expr(1), use.type(0))); }},
      {"__reinterpret",
       [](const Use& use) {
         return Value::data(use.build.make(Op::Reinterpret, use.type(0), {use.expr(1)}));
       }},
      {"__addressOf",
       [](const Use& use) {
         return Value::data(use.build.convert(use.build.addressOf(asPlace(use.context, use.expr(0))),
                                              use.context.types.pointer(use.type(0), false)));
       }},
      {"__min", [](const Use& use) { return extremum(use, Op::Minimum); }},
      {"__max", [](const Use& use) { return extremum(use, Op::Maximum); }},
      {"__abs", [](const Use& use) { return use.result(use.build.unary(Op::Absolute, use.expr(0))); }},
      {"__stringSize",
       [](const Use& use) {
         return use.result(use.build.make(Op::StringSize, use.context.types.integer(), {use.expr(0)}));
       }},
      {"__stringLength",
       [](const Use& use) {
         return Value::data(use.build.make(Op::StringLength, use.context.types.integer(), {use.expr(0)}));
       }},
      {"__stringByte", stringByte},
      {"__stringPart",
       [](const Use& use) { return use.string(use.text(0).substr(use.number(1), use.number(2))); }},
      {"__hasChecks", [](const Use& use) { return use.truth(use.context.input.checks); }},
      {"__squareRoot",
       [](const Use& use) {
         return Value::param(use.build.real(std::sqrt(use.expr(0)->real), use.type(0)));
       }},
      {"__onGpu",
       [](const Use& use) { return Value::data(use.build.make(Op::OnGpu, use.context.types.boolean())); }},
      {"__visiblyOnGpu",
       [](const Use& use) {
         return Value::data(use.build.make(Op::OnGpu, use.context.types.boolean(), {}, 1));
       }},
      {"__here",
       [](const Use& use) {
         return Value::data(use.build.snapshot(use.build.make(Op::Here, use.context.types.integer(32))));
       }},
      {"__workingLocale",
       [](const Use& use) {
         return Value::data(
             use.build.snapshot(use.build.make(Op::Here, use.context.types.integer(32), {}, 1)));
       }},
      {"__site", [](const Use& use) { return Value::data(use.build.site()); }},
      {"__allocate",
       [](const Use& use) {
         return Value::data(use.build.intrinsic(Intrinsic::AllocateArray,
                                                {asInteger(use.context, use.values.at(1)), use.build.site()},
                                                use.context.types.pointer(use.type(0), false)));
       }},
      {"__free", [](const Use& use) { return use.effect(Intrinsic::FreeArray, {use.expr(0)}); }},
      {"__initialize",
       [](const Use& use) {
         return initializePart(use.context, use.expr(0),
                               initialValue(use.context, use.values.at(1), Value::of(use.type(0)))),
                Value();
       }},
      {"__destroy", [](const Use& use) { return release(use.context, use.expr(0)), Value(); }},
      {"__take",
       [](const Use& use) { return temporary(use.context, use.build.local(use.type(0), use.expr(0))); }},
      {"__arrived", [](const Use& use) { return noteArrival(use.context, use.expr(0)), Value(); }},
      {"__swapBytes", swapBytes},
      {"__intrinsic", intrinsic},
      {"__threadIndex", threadIndex},
      {"__sharedArray",
       [](const Use& use) {
         return Value::data(use.build.intrinsic(Intrinsic::SharedArray,
                                                {use.build.site(), use.build.constant(use.number(1))},
                                                use.context.types.pointer(use.type(0), true)));
       }},
      {"__cpuOnly", [](const Use& use) { return markCpuOnly(use.context, use.text(0)), Value(); }},
      {"__output",
       [](const Use& use) {
         return use.effect(Intrinsic::Output,
                           {use.build.constant(use.number(0), use.context.types.integer(32)), use.expr(1)});
       }},
      {"__beginFailure",
       [](const Use& use) { return use.effect(Intrinsic::BeginFailure, {use.build.site()}); }},
      {"__endFailure",
       [](const Use& use) { return use.context.frame->hasLeft = true, use.effect(Intrinsic::EndFailure); }},
      {"__check", check},
      {"__writeObject", [](const Use& use) { return writeObject(use.context, use.data(0)), Value(); }},
      {"__visitObject",
       [](const Use& use) { return visitObject(use.context, use.data(0), use.data(1)), Value(); }},
      {"__call", [](const Use& use) { return callByName(use.context, use.text(0), use.from(1)); }},
      {"__callMethod",
       [](const Use& use) {
         return callMethodByName(use.context, use.values.at(0), use.text(1), use.from(2));
       }},
      {"__callSite", [](const Use& use) { return describeCallSite(use.context, use.text(0)); }},
      {"__gatherProcs", [](const Use& use) { return gatherProcs(use.context, use.type(0), use.type(1)); }},
  };
  return kTable;
}

Value tupleOfEach(Context& context, const ast::Call& call) {
  const int64_t size = paramInteger(context, analyze(context, *call.arguments.at(1).value));
  const auto& index = call.arguments[0].value->cast<ast::Identifier>();
  Values elements;
  for (int64_t i = 0; i < size; ++i) {
    const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
    define(context, context.frame->scope, index.name, index.span, Value::param(context.build().constant(i)));
    elements.push_back(analyze(context, *call.arguments.at(2).value));
  }
  return makeTuple(context, elements);
}

}  // namespace

std::optional<Value> callPrimitive(Context& context, Name name, const ast::Call& call) {
  if (context.frame->position != nullptr && isAttributeCall(context, call)) return Value();
  if (name == "c_ptrTo" && call.arguments.size() == 1)
    return pointerToProc(context, *call.arguments[0].value);
  const bool isForUsers = name == "compilerError" || name == "compilerWarning" || name == "__primitive" ||
                          (name == "index" && (call.arguments.size() == 1 || call.arguments.size() == 2));
  if (!isForUsers && (!name.starts_with("__") || !context.sources.isLibrary(call.span))) return std::nullopt;
  if (name == "__tuple") return tupleOfEach(context, call);
  const auto* first = call.arguments.size() == 2 ? call.arguments[0].value->as<ast::String>() : nullptr;
  const bool asksResolves = name == "__primitive" && first != nullptr && first->value == "resolves";
  if (name == "__compiles" || name == "__tries" || asksResolves) {
    const SaveAndRestore trying(context.isTrying, context.isTrying || name != "__compiles");
    const size_t abandoned = context.abandoned;
    const bool succeeds =
        compiles(context, [&] { analyze(context, *call.arguments.at(asksResolves ? 1 : 0).value); });
    if (context.isTrying) context.abandoned = abandoned;
    return Value::param(context.build().boolean(succeeds));
  }
  const auto primitive = primitives().find(name);
  if (!isForUsers && primitive == primitives().end()) return std::nullopt;
  Use use{context, context.build(), {}};
  for (Argument& argument : analyzeArguments(context, call.arguments))
    use.values.push_back(std::move(argument.value));
  if (!isForUsers) return primitive->second(use);
  if (name == "index") return indexType(use);
  if (name == "__primitive") {
    const std::optional<Value> coordinate =
        use.values.size() == 1 ? threadCoordinate(context, use.text(0)) : std::nullopt;
    if (coordinate) return coordinate;
    if (!compiles(context, [&] { callCore(context, "_primitive", use.values); }))
      fail(context, code::kUnsupportedUse, call.span, "this primitive is not supported here");
    return callCore(context, "_primitive", use.values);
  }
  // These blame the caller of the proc that holds them.
  const Instance* instance = context.frame->instance;
  for (const Value& part : use.values) {
    if (part.is(TypeKind::Bool) && !context.sources.isLibrary(call.span))
      fail(context, code::kTypeMismatch, part.span,
           concat("'", name, "' takes strings, not ", describe(part)), "write ': string' after it");
  }
  Diagnostic diagnostic{name == "compilerError" ? &code::kCompilerError : &code::kCompilerWarning,
                        instance != nullptr ? instance->callSpan : call.span, messageOf(use)};
  const SaveAndRestore inCaller(context.frame->instance, instance != nullptr ? instance->caller : nullptr);
  if (name == "compilerError") {
    // What follows counts on this to have ruled its case out.
    context.frame->hasLeft |= instance != nullptr;
    fail(context, std::move(diagnostic));
  }
  report(context, std::move(diagnostic));
  return Value();
}

}  // namespace toyc::sema
