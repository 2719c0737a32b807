#include "ir/printer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <array>
#include <charconv>
#include <span>

namespace toyc::ir {
namespace {

constexpr std::array kOpNames = {
#define TOYC_OP(Name) #Name,
#include "ir/ops.def"
#undef TOYC_OP
};

constexpr std::array kOrderNames = {"", " acquire release", " release", " acquire", " relaxed"};

constexpr std::array kIntrinsicNames = {
#define TOYC_INTRINSIC(Name) #Name,
#include "ir/intrinsics.def"
#undef TOYC_INTRINSIC
};

constexpr std::array kOriginNames = {"foreach", "forall", "promotion",      "assignment", "expression",
                                     "reduce",  "scan",   "initialization", "copy"};
constexpr std::array kLocaleNames = {"unknown", "host", "gpu"};
constexpr std::array kParallelBlockNames = {"setup", "body", "teardown", "after scan"};

std::string quoted(std::string_view text) {
  std::string result;
  llvm::raw_string_ostream(result).write_escaped(text);
  return '"' + result + '"';
}

std::string list(std::span<const Expr* const> exprs) {
  std::string text;
  for (const Expr* expr : exprs) text += (text.empty() ? "" : ", ") + toString(expr);
  return text;
}

const char* infixSymbol(Op op) {
  switch (op) {
    case Op::Add:
      return "+";
    case Op::Subtract:
      return "-";
    case Op::Multiply:
      return "*";
    case Op::Divide:
      return "/";
    case Op::Remainder:
      return "%";
    case Op::And:
      return "&";
    case Op::Or:
      return "|";
    case Op::Xor:
      return "^";
    case Op::ShiftLeft:
      return "<<";
    case Op::ShiftRight:
      return ">>";
    case Op::Equal:
      return "==";
    case Op::NotEqual:
      return "!=";
    case Op::Less:
      return "<";
    case Op::LessEqual:
      return "<=";
    default:
      return nullptr;
  }
}

std::string operand(const Expr* expr) {
  return infixSymbol(expr->op) != nullptr ? "(" + toString(expr) + ")" : toString(expr);
}

std::string constant(const Expr& expr) {
  const Type* type = expr.type;
  const std::string suffix = type->bits == 64 && type->isSigned ? "" : ":" + type->name;
  if (type->is(TypeKind::Bool)) return expr.integer != 0 ? "true" : "false";
  if (type->is(TypeKind::Int) || type->is(TypeKind::Enum)) return std::to_string(expr.integer) + suffix;
  if (!type->is(TypeKind::Real)) return "zero" + suffix;
  std::array<char, 32> digits = {};
  const std::string text(digits.begin(), std::to_chars(digits.begin(), digits.end(), expr.real).ptr);
  return text + (text.find_first_of(".en") == std::string::npos ? ".0" : "") + suffix;
}

std::string fieldName(const std::vector<Field>& fields, int64_t index) {
  return index >= 0 && index < std::ssize(fields) ? fields[index].name : "?" + std::to_string(index);
}

std::string hints(int64_t flags) {
  return std::string((flags & kGlobalMemory) != 0 ? "{global}" : "") +
         ((flags & kReadOnly) != 0 ? "{readonly}" : "") + ((flags & kAlignedToSize) != 0 ? "{aligned}" : "") +
         ((flags & kOwnType) != 0 ? "{typed}" : "");
}

std::string generic(const Expr& expr) {
  std::string text = kOpNames[static_cast<size_t>(expr.op)];
  if (expr.target != nullptr) text += "<" + expr.target->name + ">";
  if (expr.op == Op::Convert || expr.op == Op::Reinterpret || expr.op == Op::ProcReference)
    text += "<" + expr.type->name + (expr.type->isNative ? " native>" : ">");
  if (expr.op >= Op::ThreadIndex && expr.op <= Op::GridSize)
    text += std::string(".") + "xyz"[expr.integer % 3];
  if (expr.op == Op::Here && expr.integer != 0) text += ".working";
  if (expr.op == Op::OnGpu && expr.integer != 0) text += ".visibly";
  if (!expr.text.empty()) text += "(" + quoted(expr.text) + ")";
  if (expr.function != nullptr) text += "(" + nameOf(expr.function) + ")";
  return expr.operands.empty() ? text : text + "(" + list(expr.operands) + ")";
}

std::string declaration(const Variable* variable) {
  const char* constantKeyword = variable->isReference ? "const ref " : "const ";
  const char* mutableKeyword = variable->isReference ? "ref " : "var ";
  return (variable->isConstant ? constantKeyword : mutableKeyword) + nameOf(variable) + ": " +
         variable->type->name;
}

std::string reductionClause(const char* keyword, const Reduction& reduction) {
  return std::string(" ") + keyword + "(" + nameOf(reduction.variable) + " = " +
         toString(reduction.identity) + ", " + nameOf(reduction.combine) +
         (reduction.target != nullptr ? ", into " + toString(reduction.target) : "") + ")";
}

std::string parallelHeading(const Stmt& stmt) {
  const ParallelLoop& loop = *stmt.loop;
  std::string text = std::string("parallel ") + kOriginNames[static_cast<size_t>(loop.origin)];
  for (size_t i = 0; i < loop.indices.size() && i < stmt.operands.size(); ++i)
    text += (i == 0 ? " " : ", ") + nameOf(loop.indices[i]) + " < " + toString(stmt.operands[i]);
  for (const Reduction& reduction : loop.reductions) text += reductionClause("reduce", reduction);
  if (loop.scan) text += reductionClause("scan", *loop.scan);
  if (loop.copyTarget != nullptr) text += " to " + toString(loop.copyTarget);
  if (loop.copySource != nullptr) text += " from " + toString(loop.copySource);
  if (loop.blockSize != nullptr) text += " blockSize " + toString(loop.blockSize);
  if (loop.iterationsPerThread != nullptr) text += " itersPerThread " + toString(loop.iterationsPerThread);
  if (loop.demand != GpuDemand::None)
    text += loop.demand == GpuDemand::AssertOnGpu ? " assertOnGpu" : " assertEligible";
  return loop.offloads ? text + " offloads" : text;
}

std::string action(const Stmt& stmt) {
  const std::string operands = list(stmt.operands);
  const std::string result = stmt.variable != nullptr ? declaration(stmt.variable) + " = " : "";
  const std::string text = stmt.text.empty() ? "" : " " + quoted(stmt.text);
  switch (stmt.kind) {
    case StmtKind::Declare:
      return operands.empty() ? declaration(stmt.variable) : result + operands;
    case StmtKind::Assign:
      return toString(stmt.operands[0]) + " = " + toString(stmt.operands[1]);
    case StmtKind::Call:
      return result + (stmt.dispatches ? "dispatch " : "call ") + nameOf(stmt.function) + "(" + operands +
             ")";
    case StmtKind::Intrinsic:
      return result + kIntrinsicNames[static_cast<size_t>(stmt.intrinsic)] + "(" + operands + ")" +
             kOrderNames[static_cast<size_t>(stmt.order)] + text;
    case StmtKind::Check:
      return "check " + operands + text;
    case StmtKind::If:
      return "if " + operands;
    case StmtKind::For:
      return "for " + nameOf(stmt.variable) + " < " + operands;
    case StmtKind::Loop:
      return "loop";
    case StmtKind::Scope:
      return "scope";
    case StmtKind::Break:
      return "break";
    case StmtKind::Return:
      return operands.empty() ? "return" : "return " + operands;
    case StmtKind::Parallel:
      return parallelHeading(stmt);
    case StmtKind::On:
      return std::string("on ") + kLocaleNames[static_cast<size_t>(stmt.locale)];
    case StmtKind::Spawn:
      return "spawn " + operands;
  }
  return {};
}

void print(const Block& block, size_t indent, std::string& text) {
  const std::string margin(indent, ' ');
  for (const Stmt* stmt : block) {
    text += margin + headingOf(*stmt) + "\n";
    for (size_t i = 0; i < stmt->blocks.size(); ++i) {
      if (stmt->blocks[i].empty()) continue;
      if (stmt->kind == StmtKind::If && i == 1) text += margin + "else\n";
      if (stmt->kind == StmtKind::Parallel) text += margin + " " + kParallelBlockNames[i % 4] + ":\n";
      print(stmt->blocks[i], indent + 2, text);
    }
  }
}

}  // namespace

std::string nameOf(const Variable* variable) {
  return (variable->name.empty() ? "%" : variable->name + ".") + std::to_string(variable->id);
}

std::string nameOf(const Function* function) {
  if (function->name.empty() && !function->cpuSymbol.empty()) return function->cpuSymbol;
  return (function->name.empty() ? "@" : function->name + ".") + std::to_string(function->id);
}

std::string toString(const Expr* expr) {
  if (expr == nullptr) return "<null>";
  const Expr& e = *expr;
  if (const char* symbol = infixSymbol(e.op)) return operand(e[0]) + " " + symbol + " " + operand(e[1]);
  switch (e.op) {
    case Op::Constant:
      return constant(e);
    case Op::StringLiteral:
      return quoted(e.text);
    case Op::Variable:
      return nameOf(e.variable);
    case Op::Field:
      return operand(e[0]) + "." + fieldName(e[0]->type->fields, e.integer);
    case Op::ObjectField: {
      const Class* owner = e[0]->type->declaration;
      return operand(e[0]) + "->" + (owner != nullptr ? fieldName(owner->fields, e.integer) : "?");
    }
    case Op::Component:
      return operand(e[0]) + "(" + toString(e[1]) + ")";
    case Op::Element:
      return operand(e[0]) + "[" + list(std::span(e.operands).subspan(1)) + "]";
    case Op::Dereference:
      return "*" + hints(e.integer) + operand(e[0]);
    case Op::AddressOf:
      return "&" + operand(e[0]);
    case Op::Aggregate:
      return (e.type->is(TypeKind::Tuple) ? "" : e.type->name) + "{" + list(e.operands) + "}";
    default:
      return generic(e);
  }
}

std::string headingOf(const Stmt& stmt) {
  return action(stmt) + (stmt.label != 0 ? " #" + std::to_string(stmt.label) : "");
}

std::string toString(const Block& block) {
  std::string text;
  print(block, 0, text);
  return text;
}

std::string toString(const Function& function) {
  std::string text = std::string(function.isExtern ? "extern " : "") + (function.isInline ? "inline " : "") +
                     (function.isPure ? "pure " : "") + (function.isKernel ? "kernel " : "proc ") +
                     nameOf(&function) + "(" +
                     llvm::join(llvm::map_range(function.parameters, declaration), ", ") + ")";
  if (!function.result->is(TypeKind::Void)) text += ": " + function.result->name;
  if (function.isExtern) text += " cpu " + quoted(function.cpuSymbol) + " gpu " + quoted(function.gpuSymbol);
  if (function.maxThreads != 0) text += " maxThreads " + std::to_string(function.maxThreads);
  if (!function.instantiation.empty()) text += "  // " + function.instantiation;
  text += "\n";
  print(function.body, 2, text);
  return text;
}

std::string toString(const Program& program) {
  std::string text;
  for (const Class* declared : program.classes) {
    text += "class " + declared->name + " #" + std::to_string(declared->id) +
            (declared->parent != nullptr ? ": " + declared->parent->name : "") + "\n";
    for (const Field& field : declared->fields) text += "  " + field.name + ": " + field.type->name + "\n";
    for (const auto& [method, actual] : declared->methods)
      text += "  " + nameOf(method) + " runs " + nameOf(actual) + "\n";
  }
  for (const Variable* global : program.globals) text += "global " + declaration(global) + "\n";
  for (const Function* function : program.functions)
    text += (function == program.entry ? "\nentry " : "\n") + toString(*function);
  return text;
}

}  // namespace toyc::ir
