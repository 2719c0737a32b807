#include "sema/context.h"

#include <bit>
#include <sstream>
#include <stdexcept>

#include "sema/ownership.h"

namespace toyc::sema {
namespace {

/// Leaves room for the deepest statement that the parser accepts.
constexpr uintptr_t kUsableStackBytes = kStackBytes / 4 * 3;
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

bool attempt(Context& context, ir::Emit work) {
  const size_t pending = context.frame->cleanups.size();
  try {
    work();
    return true;
  } catch (const Abandon&) {
    // The program would otherwise compile without this part.
    if (context.silence == 0 && !context.diagnostics.hasErrors())
      throw std::logic_error("internal: sema gave up some code without reporting an error");
    if (context.frame->cleanups.size() > pending) context.frame->cleanups.resize(pending);
    return false;
  }
}

void probe(Context& context, ir::Emit work) {
  Frame& frame = *context.frame;
  // The work may take values and move objects: neither must outlast it.
  const SaveAndRestore keepLeft(frame.hasLeft);
  const SaveAndRestore noAttributes(frame.attributes, static_cast<LoopAttributes*>(nullptr));
  ir::Block discarded;
  const SaveAndRestore redirect(frame.build.block, &discarded);
  if (!attempt(context, [&] { scoped(context, work); })) throw Abandon();
}

bool compiles(Context& context, ir::Emit work) {
  const SaveAndRestore quiet(context.silence, context.silence + 1);
  return attempt(context, [&] { probe(context, work); });
}

Scope* makeScope(Context& context, Scope* parent) {
  Scope& scope = context.scopes.emplace_back();
  scope.parent = parent;
  scope.module = parent != nullptr ? parent->module : nullptr;
  scope.frame = context.frame;
  scope.serial = context.scopes.size();
  return &scope;
}

void requireStack(Context& context) {
  const auto here = std::bit_cast<uintptr_t>(__builtin_frame_address(0));
  if (context.stackStart == 0) context.stackStart = here;
  if (here + kUsableStackBytes > context.stackStart) return;
  fail(context, code::kCompileLimit, {},
       "too many procs, iterators or declarations each wait for the next to be analyzed",
       "look for a default value, formal type, 'where' clause or field that refers to itself; in a long "
       "chain of calls, declare some return types");
}

void inFrame(Context& context, ir::Function* function, ir::Block* block, Scope* scope, ir::Emit work) {
  requireStack(context);
  Frame frame(context.program, block);
  frame.function = function;
  frame.scope = scope;
  if (context.frame != nullptr) {
    frame.instance = context.frame->instance;
    frame.build.span = context.span();
  }
  const SaveAndRestore enter(context.frame, &frame);
  const SaveAndRestore loud(context.silence, 0);
  work();
}

ir::Function* helper(Context& context, const std::string& purpose, const Type* type, const Type* result,
                     ir::Emit body) {
  ir::Function*& function = context.helpers[{purpose, type}];
  if (function != nullptr) return function;
  function = context.program.makeFunction({}, result, context.span());
  function->isLibrary = true;
  inFrame(context, function, &function->body, context.core, [&] { scoped(context, body); });
  return function;
}

const ir::Expr* addParameter(Context& context, const Type* type, bool isReference, Name name) {
  ir::Variable* parameter = context.program.makeVariable(std::string(name), type, context.span());
  parameter->isReference = isReference;
  context.frame->function->parameters.push_back(parameter);
  return context.build().use(parameter);
}

Value standIn(Context& context, const Type* type) {
  return Value::data(context.build().use(context.program.makeVariable({}, type)), true);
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
  if (!value.isParam) return value.type != nullptr ? value.type->name : "?";
  const ir::Expr* constant = value.expr;
  if (value.is(TypeKind::String)) return concat("\"", constant->text, "\"");
  if (value.is(TypeKind::Bool)) return constant->integer != 0 ? "true" : "false";
  if (value.is(TypeKind::Enum))
    return std::string(context.enumerations.at(value.type).declaration->enumerators[constant->integer].name);
  if (!value.is(TypeKind::Real))
    return value.type->isSigned ? std::to_string(constant->integer)
                                : std::to_string(static_cast<uint64_t>(constant->integer));
  std::ostringstream text;
  text << constant->real;
  return text.str().find_first_not_of("-0123456789") == std::string::npos ? text.str() + ".0" : text.str();
}

}  // namespace toyc::sema
