#include "sema/resolve/model/reporting.h"

#include <sstream>

namespace toyc::sema {
namespace {

constexpr size_t kMaxInstantiationNotes = 4;
constexpr size_t kMaxErrors = 100;

}  // namespace

void report(Context& context, Diagnostic diagnostic) {
  const bool isLimit = diagnostic.code == &code::kCompileLimit;
  if (context.silence > 0 && !isLimit) return;
  const Instance* instance = context.frame != nullptr ? context.frame->instance : nullptr;
  const Span original = diagnostic.span;
  const Instance* entered = nullptr;
  for (; instance != nullptr && context.sources.isLibrary(diagnostic.span); instance = instance->caller) {
    diagnostic.span = instance->callSpan;
    entered = instance;
  }
  if (entered != nullptr && diagnostic.code != &code::kCompilerError &&
      diagnostic.code != &code::kCompilerWarning) {
    diagnostic.notes.push_back({original, concat("found here in the library, for this use of '",
                                                 entered->proc->declaration->name, "'")});
  }
  // One mistake in a generic proc is one error, however many instantiations meet it.
  for (const Diagnostic& earlier : context.diagnostics.all()) {
    if (earlier.span == diagnostic.span && earlier.code == diagnostic.code) return;
  }
  for (size_t notes = 0; instance != nullptr && notes < kMaxInstantiationNotes;
       instance = instance->caller, ++notes) {
    if (instance->function == nullptr || instance->function->instantiation.empty()) break;
    if (context.sources.isLibrary(instance->callSpan)) continue;
    diagnostic.notes.push_back(
        {instance->callSpan,
         concat("'", instance->function->name, "' is called here with ", instance->function->instantiation)});
  }
  const bool isLast =
      diagnostic.code->severity == Severity::Error && context.diagnostics.errorCount() + 1 >= kMaxErrors;
  if (isLast)
    diagnostic.notes.push_back({diagnostic.span, concat("toyc stops here, after ", kMaxErrors, " errors")});
  context.diagnostics.report(std::move(diagnostic));
  if (isLimit || isLast) throw Stop();
}

void fail(Context& context, Diagnostic diagnostic) {
  if (!diagnostic.span.valid() && context.frame != nullptr) diagnostic.span = context.span();
  report(context, std::move(diagnostic));
  throw Abandon();
}

void fail(Context& context, const DiagnosticCode& code, Span span, std::string message, std::string help) {
  fail(context, {.code = &code, .span = span, .message = std::move(message), .help = std::move(help)});
}

std::string describe(const Value& value) {
  switch (value.kind) {
    case ValueKind::None:
      return "a call that returns nothing";
    case ValueKind::Data:
      return value.type->is(TypeKind::Nil) ? "nil" : concat("a value of type '", value.type, "'");
    case ValueKind::Type:
      return concat("the type '", value.type, "'");
    case ValueKind::Pattern:
      if (value.pattern->kind == Pattern::Kind::Array)
        return "an array type that lacks its domain or element type";
      return value.pattern->aggregate != nullptr
                 ? concat("the generic type '", value.pattern->aggregate->declaration->name, "'")
                 : "a generic type";
    case ValueKind::Module:
      return concat("the module '", value.module->declaration->name, "'");
    case ValueKind::Procs:
      return concat("the proc '", value.name, "'");
    case ValueKind::Sequence:
      return "a sequence of values";
    case ValueKind::Pack:
      return "a tuple";
    case ValueKind::NoInit:
      return "'noinit'";
  }
  return {};
}

std::string spell(const Context& context, const Value& value) {
  if (value.is(ValueKind::Sequence)) return "an iterator";
  if (!value.isParam) return value.type != nullptr ? value.type->name : "?";
  const ir::Expr* constant = value.expr;
  if (value.is(TypeKind::String)) return concat("\"", constant->text, "\"");
  if (value.is(TypeKind::Record)) {
    std::string fields;
    for (size_t i = 0; i < constant->operands.size(); ++i)
      fields += (i == 0 ? "(" : ", ") + spell(context, Value::param((*constant)[i]));
    return concat(fields, "): ", value.type);
  }
  if (value.is(TypeKind::Bool)) return constant->integer != 0 ? "true" : "false";
  if (value.is(TypeKind::Enum))
    return std::string(
        context.typeTable.enumerations.at(value.type).declaration->enumerators[constant->integer].name);
  if (!value.is(TypeKind::Real))
    return value.type->isSigned ? std::to_string(constant->integer)
                                : std::to_string(static_cast<uint64_t>(constant->integer));
  std::ostringstream text;
  text << constant->real;
  return text.str().find_first_not_of("-0123456789") == std::string::npos ? text.str() + ".0" : text.str();
}

}  // namespace toyc::sema
