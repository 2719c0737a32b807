#include "sema/resolve/interface/externs.h"

#include <algorithm>
#include <bit>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

/// No memory of the program's is aligned further.
constexpr int64_t kMaxAlignment = 16;
constexpr int64_t kWordBytes = 8;

const CType* findInC(const Context& context, Name name, const std::string& externName) {
  CHeaders* headers = context.input.cHeaders;
  return headers != nullptr ? headers->findType(externName.empty() ? name : externName) : nullptr;
}

Name nameInC(const FieldDeclaration& field) {
  for (const ast::Stmt* member : field.owner->declaration->members) {
    const auto* fields = member->as<ast::Variables>();
    if (fields != nullptr && !fields->externName.empty() && fields->declarators[0].pattern.name == field.name)
      return fields->externName;
  }
  return field.name;
}

void checkMember(Context& context, const CType& whole, const FieldDeclaration& field, const Type* type) {
  const auto found = whole.members.find(nameInC(field));
  if (found == whole.members.end()) {
    fail(context, code::kUnknownMember, field.span,
         concat("C's '", whole.spelling, "' has no member '", nameInC(field), "', or it is a bit-field"));
  }
  const CType& member = found->second;
  const int64_t size = ir::layoutOf(type).size;
  const bool isRealInC = member.kind == CType::Kind::Real;
  if (size == member.size && (type->isAggregate() || type->is(TypeKind::Real) == isRealInC)) return;
  const Name what = isRealInC                             ? "a floating-point number"
                    : member.kind == CType::Kind::Pointer ? "a pointer"
                    : member.kind == CType::Kind::Other   ? "an array or a struct"
                                                          : "an integer";
  fail(context, code::kTypeMismatch, field.span,
       concat("'", field.name, "' is declared as '", type, "', but in C's '", whole.spelling, "' it is ",
              what, " of ", counted(member.size, "byte")));
}

void fillGap(Context& context, Composite& record, int64_t begin, int64_t end) {
  static const FieldDeclaration kUnnamed;
  while (begin < end) {
    const int64_t unit =
        int64_t{1} << std::countr_zero(std::bit_floor<uint64_t>(end - begin) | begin | kWordBytes);
    const int64_t count = unit == kWordBytes ? (end - begin) / unit : 1;
    const Type* word = context.types.integer(8 * unit, false);
    record.fields->push_back({{}, count == 1 ? word : context.types.tuple(std::vector(count, word)), begin});
    record.declarations.push_back(&kUnnamed);
    begin += unit * count;
  }
}

}  // namespace

void adoptLayoutOfC(Context& context, Composite& record) {
  const ast::Aggregate& declaration = *record.aggregate->declaration;
  const CType* inC = findInC(context, declaration.name, declaration.externName);
  if (inC == nullptr || declaration.isClass || declaration.isUnion) return;
  std::vector<ir::Field>& fields = *record.fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    checkMember(context, *inC, *record.declarations[i], fields[i].type);
    fields[i].offset = inC->members.at(std::string(nameInC(*record.declarations[i]))).offset;
  }
  std::vector<ir::Field> ordered = fields;
  std::ranges::sort(ordered, {}, [](const ir::Field& field) { return std::tie(field.offset, field.name); });
  int64_t end = 0;
  for (const ir::Field& field : ordered) {
    if (field.offset < end) {
      fail(context, code::kUnsupportedUse, record.declarations[*findField(record, field.name)]->span,
           concat("in C's '", inC->spelling, "', '", field.name, "' shares its bytes with another field"),
           "declare one of them, and reach the other by casting a pointer");
    }
    fillGap(context, record, end, field.offset);
    end = field.offset + ir::layoutOf(field.type).size;
  }
  fillGap(context, record, end, inC->size);
  auto* type = const_cast<Type*>(
      record.type);  // NOLINT(cppcoreguidelines-pro-type-const-cast): it is still being made
  type->cName = inC->spelling;
  type->cAlignment = std::min(inC->alignment, kMaxAlignment);
}

bool declaresTypeOfC(const ast::Stmt& statement) {
  const auto* variables = statement.as<ast::Variables>();
  return variables != nullptr && variables->isExtern && variables->intent == Intent::Type;
}

bool awaitsTypeOfC(Context& context, const Proc& method, const Value& receiver) {
  // A number may be of such a type without the program having named it.
  if (method.declaration->receiver == nullptr ||
      (receiver.is(ValueKind::Data) && !receiver.type->isAggregate() &&
       method.declaration->thisIntent != Intent::Type))
    return false;
  const Symbol* type = findSymbol(context, method.scope, ast::receiverName(*method.declaration));
  return type != nullptr && type->global != nullptr && type->global->progress == Progress::NotStarted &&
         declaresTypeOfC(*type->global->statement) &&
         type->global->statement->cast<ast::Variables>().declarators.front().initializer == nullptr;
}

Value opaqueType(Context& context, const ast::Variables& statement, const ast::Pattern& name) {
  const CType* inC = findInC(context, name.name, statement.externName);
  if (inC == nullptr) {
    fail(context, code::kUnknownName, name.span, concat("C's headers declare no type '", name.name, "'"),
         "'require' its header, or say what it is, as in 'extern type handle = c_ptr(void)'");
  }
  const auto bits = static_cast<unsigned>(8 * inC->size);
  if (inC->kind == CType::Kind::Bool) return Value::of(context.types.boolean());
  if (inC->kind == CType::Kind::Real && (bits == 32 || bits == 64))
    return Value::of(context.types.real(bits));
  if ((inC->kind == CType::Kind::Signed || inC->kind == CType::Kind::Unsigned) && bits <= 64)
    return Value::of(context.types.integer(bits, inC->kind == CType::Kind::Signed));
  ast::Aggregate& declaration = context.arena.opaqueTypes.emplace_back();
  declaration.name = name.name;
  declaration.span = declaration.nameSpan = name.span;
  declaration.isExtern = true;
  declaration.externName = statement.externName;
  Aggregate& aggregate = context.arena.aggregates.emplace_back(
      Aggregate{.declaration = &declaration, .scope = makeScope(context, context.frame->scope)});
  return typeNamedBy(context, aggregate);
}

std::optional<Value> constantOfC(Context& context, Name symbol, const Type* type) {
  CHeaders* headers = context.input.cHeaders;
  const CConstant* known = headers != nullptr && isArithmetic(type) ? headers->findConstant(symbol) : nullptr;
  if (known == nullptr) return std::nullopt;
  tree::Builder& build = context.build();
  return Value::param(build.convert(
      known->isReal ? build.real(known->real, context.types.real())
                    : build.constant(known->integer, context.types.integer(64, !known->isUnsigned)),
      type));
}

std::optional<Value> pointerToProc(Context& context, const ast::Expr& argument) {
  if (argument.kind != ast::ExprKind::Identifier && argument.kind != ast::ExprKind::Member)
    return std::nullopt;
  Value procs;
  probe(context, [&] { procs = analyze(context, argument); });
  if (!procs.is(ValueKind::Procs) || !procs.items.empty()) return std::nullopt;
  const Procs nearest = visibleProcs(context, procs.scope, procs.name)[0];
  Proc& proc = *nearest[0];
  std::optional<Call> call = nearest.size() == 1 ? declaredCall(context, proc) : std::nullopt;
  if (!call || proc.declaration->procKind != ast::ProcKind::Proc || proc.declaration->throws) {
    fail(context, code::kUnsupportedUse, argument.span,
         concat("C cannot call '", procs.name, "', which is generic, overloaded, an iterator or may throw"),
         "write a plain proc that calls it, and pass that");
  }
  const Type* result = instantiate(context, requireOverload(context, {{&proc}}, *call)).function->result;
  ir::Function* function =
      helper(context, concat("called by C ", std::bit_cast<int64_t>(&proc)), result, result, [&] {
        for (size_t i = 0; i < call->arguments.size(); ++i) {
          const Intent intent = proc.declaration->formals[i].intent;
          Value& value = call->arguments[i].value;
          value = Value::data(addParameter(context, value.type, takesPlace(intent) || refers(intent)),
                              takesPlace(intent));
        }
        const Value returned = callProcs(context, {{&proc}}, *call);
        if (!result->is(TypeKind::Void)) returnValue(context, returned);
      });
  const auto suitsC = [&](const Type* type) {
    return isPlain(context, type) && !ir::holds(type, TypeKind::Array);
  };
  if (!suitsC(result) || !std::ranges::all_of(function->parameters, suitsC, &ir::Variable::type)) {
    fail(context, code::kTypeMismatch, argument.span,
         concat("C cannot call '", procs.name,
                "', which takes or returns a string, an array or an owned object"),
         "use C pointers for those");
  }
  // Procs pass aggregates in another way than C does.
  const auto isByValue = [](const ir::Variable* each) {
    return each->type->isAggregate() && !each->isReference;
  };
  if (result->isAggregate() || std::ranges::any_of(function->parameters, isByValue)) {
    fail(context, code::kTypeMismatch, argument.span,
         concat("C cannot call '", procs.name, "', which takes or returns a record or a tuple by value"),
         "have C pass a pointer to it, for a 'ref' or 'const ref' formal");
  }
  function->cpuSymbol = concat("toy_proc_", static_cast<int64_t>(function->id));
  markCpuOnly(context, "gpu-host-only");
  tree::Builder& build = context.build();
  const Type* untyped = context.types.voidType();
  const ir::Expr* address = build.fold(
      {.op = Op::FunctionAddress, .type = context.types.pointer(untyped, true), .function = function});
  return Value::data(build.snapshot(build.convert(address, context.types.pointer(untyped, false))));
}

}  // namespace toyc::sema
