#include "frontend/ast_printer.h"

#include <array>
#include <charconv>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

namespace toyc::ast {
namespace {

template <class Enumeration, size_t Size>
Name spell(Enumeration value, const std::array<Name, Size>& spellings) {
  return spellings[static_cast<size_t>(value)];
}

Name spell(Intent intent) {
  return spell(intent, std::to_array<Name>({"", "var", "const", "const in", "const ref", "in", "out", "inout",
                                            "ref", "param", "type", "reduce"}));
}

Name flag(bool isSet, Name word) { return isSet ? word : ""; }

/// An item that is shown with a label, and only if it is present.
struct Labelled {
  Name label;
  const Expr* value;
};

class Printer {
 public:
  /// Writes `(item item ...)`. Empty names and null nodes leave no trace.
  template <class... Items>
  void list(const Items&... items) {
    put("(");
    (item(items), ...);
    text_ += ')';
  }

  void item(const Expr* expression);
  void item(const Stmt* statement);
  std::string take() { return std::move(text_); }

 private:
  void put(Name word) {
    if (!text_.empty() && text_.back() != '(' && text_.back() != ' ') text_ += ' ';
    text_ += word;
  }

  void item(Name word) {
    if (!word.empty()) put(word);
  }
  void item(const Labelled& part) {
    if (part.value != nullptr) list(part.label, part.value);
  }
  template <class T>
  void item(const std::vector<T>& items) {
    for (const T& each : items) item(each);
  }

  void item(const Argument& argument) {
    argument.name.empty() ? item(argument.value) : list("named", argument.name, argument.value);
  }
  void item(const Pattern& pattern) {
    pattern.elements.empty() ? item(pattern.name) : list(pattern.elements);
  }
  void item(const Attribute& attribute) { list("@" + attribute.name, attribute.arguments); }
  void item(const TaskIntent& intent) {
    list("with", intent.reduction, spell(intent.intent), intent.name, Labelled{":", intent.type},
         Labelled{"=", intent.initializer});
  }
  void item(const LoopHeader& header) {
    item(spell(header.kind,
               std::to_array<Name>({"for", "for param", "foreach", "forall", "coforall", "bracket"})));
    item(header.index);
    item(header.iterand);
    item(header.intents);
  }
  void item(const Declarator& declarator) {
    list(declarator.pattern, Labelled{":", declarator.type}, Labelled{"=", declarator.initializer});
  }
  void item(const Formal& formal) {
    list("formal", spell(formal.intent), formal.pattern, Labelled{":", formal.type},
         Labelled{"=", formal.defaultValue}, flag(formal.isVariadic, "..."), formal.count);
  }
  void item(const Enumerator& enumerator) { list(enumerator.name, enumerator.value); }
  void item(const Rename& rename) {
    rename.alias.empty() ? item(rename.name) : list(rename.name, "as", rename.alias);
  }
  void item(const UseClause& clause) {
    list(llvm::join(clause.path, "."), flag(!clause.alias.empty(), "as"), clause.alias,
         spell(clause.filter, std::to_array<Name>({"", "only", "except"})), clause.names);
  }
  void item(const Manager& manager) { list(manager.value, spell(manager.intent), manager.resource); }
  void item(size_t extent) { put(std::to_string(extent) + ";"); }
  void item(const When& when) { list(when.values.empty() ? "otherwise" : "when", when.values, when.body); }
  void item(const Catch& handler) {
    list("catch", handler.binding, Labelled{":", handler.type}, handler.body);
  }

  void number(double value, Name suffix);
  void string(const std::string& value);
  void proc(const ProcDecl& proc);
  void contents(const Stmt& statement);

  std::string text_;
  size_t depth_ = 0;
};

void Printer::number(double value, Name suffix) {
  std::array<char, 32> buffer{};
  std::string digits(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  put(digits.append(suffix));
}

void Printer::string(const std::string& value) {
  put("\"");
  llvm::raw_string_ostream(text_).write_escaped(value, /*UseHexEscapes=*/true) << '"';
}

void Printer::proc(const ProcDecl& proc) {
  list(spell(proc.procKind, std::to_array<Name>({"proc", "iter", "operator"})), flag(proc.isInline, "inline"),
       flag(proc.isOverride, "override"), flag(proc.isExtern, "extern"), flag(proc.isExport, "export"),
       proc.externName, spell(proc.thisIntent), Labelled{"receiver", proc.receiver}, proc.name,
       flag(!proc.hasParentheses, "parenless"), proc.formals, spell(proc.returnIntent),
       Labelled{":", proc.returnType}, flag(proc.throws, "throws"), Labelled{"where", proc.where}, proc.body);
}

void Printer::item(const Expr* expression) {
  if (expression == nullptr) return;
  const Expr& node = *expression;
  switch (node.kind) {
    case ExprKind::Identifier:
      return put(node.cast<Identifier>().name);
    case ExprKind::Integer:
      return put(std::to_string(node.cast<Integer>().value));
    case ExprKind::Real:
      return number(node.cast<Real>().value, "");
    case ExprKind::Imaginary:
      return number(node.cast<Imaginary>().value, "i");
    case ExprKind::Bool:
      return put(node.cast<Bool>().value ? "true" : "false");
    case ExprKind::String:
      return string(node.cast<String>().value);
    case ExprKind::Nil:
      return put("nil");
    case ExprKind::Query:
      return put("?" + std::string(node.cast<Query>().name));
    case ExprKind::Unary:
      return list(node.cast<Unary>().op, node.cast<Unary>().operand);
    case ExprKind::Binary: {
      const auto& binary = node.cast<Binary>();
      return list(binary.op, binary.left, binary.right);
    }
    case ExprKind::Range: {
      const auto& range = node.cast<Range>();
      return list(range.excludesHigh ? "..<" : "..", flag(range.low == nullptr, "_"), range.low,
                  flag(range.high == nullptr, "_"), range.high);
    }
    case ExprKind::Call: {
      const auto& call = node.cast<Call>();
      return list(call.usesBrackets ? "index" : "call", call.callee, call.arguments);
    }
    case ExprKind::Member:
      return list(".", node.cast<Member>().object, node.cast<Member>().name);
    case ExprKind::Tuple:
      return list("tuple", node.cast<Tuple>().elements);
    case ExprKind::Expand:
      return list("...", node.cast<Expand>().tuple);
    case ExprKind::ArrayLiteral:
      return list("array", node.cast<ArrayLiteral>().shape, node.cast<ArrayLiteral>().elements);
    case ExprKind::DomainLiteral:
      return list("domain", node.cast<DomainLiteral>().ranges);
    case ExprKind::Zip:
      return list("zip", node.cast<Zip>().operands);
    case ExprKind::New: {
      const auto& creation = node.cast<New>();
      return list("new", creation.management, creation.type, flag(creation.nilable, "nilable"),
                  creation.arguments);
    }
    case ExprKind::Decorated:
      return list(node.cast<Decorated>().keyword, node.cast<Decorated>().type);
    case ExprKind::Conditional: {
      const auto& conditional = node.cast<Conditional>();
      return list("if", conditional.condition, conditional.then, conditional.otherwise);
    }
    case ExprKind::Loop:
      return list(node.cast<LoopExpr>().header, node.cast<LoopExpr>().body);
    case ExprKind::Reduce: {
      const auto& reduction = node.cast<Reduce>();
      return list(reduction.isScan ? "scan" : "reduce", reduction.op, reduction.operand);
    }
    case ExprKind::Proc:
      return proc(*node.cast<ProcExpr>().proc);
    case ExprKind::Try:
      return list(node.cast<TryExpr>().halts ? "try!" : "try", node.cast<TryExpr>().operand);
    case ExprKind::Let:
      return list("let", node.cast<Let>().variables->declarators, node.cast<Let>().body);
  }
}

void Printer::item(const Stmt* statement) {
  if (statement == nullptr) return;
  if (!text_.empty()) text_.append("\n").append(2 * depth_, ' ');
  item(statement->attributes);
  item(flag(statement->isPrivate, "private"));
  ++depth_;
  contents(*statement);
  --depth_;
}

void Printer::contents(const Stmt& node) {
  switch (node.kind) {
    case StmtKind::Block:
      return list("block", node.cast<Block>().statements);
    case StmtKind::Expression:
      return item(node.cast<ExprStmt>().value);
    case StmtKind::Assign: {
      const auto& assign = node.cast<Assign>();
      return list(assign.op, assign.target, assign.value);
    }
    case StmtKind::Variables: {
      const auto& variables = node.cast<Variables>();
      return list(spell(variables.intent), flag(variables.isConfig, "config"),
                  flag(variables.isForwarding, "forwarding"), flag(variables.isExtern, "extern"),
                  variables.externName, Labelled{"on", variables.locale}, variables.declarators);
    }
    case StmtKind::Proc:
      return proc(node.cast<ProcDecl>());
    case StmtKind::Aggregate: {
      const auto& aggregate = node.cast<Aggregate>();
      return list(aggregate.isClass ? "class" : "record", flag(aggregate.isUnion, "union"),
                  flag(aggregate.isInterface, "interface"), flag(aggregate.isExtern, "extern"),
                  flag(aggregate.isExport, "export"), aggregate.externName, aggregate.name, aggregate.parents,
                  aggregate.members);
    }
    case StmtKind::Enum:
      return list("enum", node.cast<Enum>().name, node.cast<Enum>().enumerators);
    case StmtKind::Module:
      return list("module", flag(node.cast<Module>().isIncluded, "included"), node.cast<Module>().name,
                  node.cast<Module>().statements);
    case StmtKind::Use: {
      const auto& use = node.cast<Use>();
      return list(use.isImport ? "import" : "use", flag(use.isPublic, "public"), use.clauses);
    }
    case StmtKind::Require:
      return list(node.cast<Require>().code.valid() ? "extern-block" : "require", node.cast<Require>().files);
    case StmtKind::If: {
      const auto& branch = node.cast<If>();
      return list("if", branch.binding, branch.condition, branch.then, branch.otherwise);
    }
    case StmtKind::Select:
      return list("select", node.cast<Select>().value, node.cast<Select>().cases);
    case StmtKind::While: {
      const auto& loop = node.cast<While>();
      return list(loop.testsLast ? "do-while" : "while", loop.binding, loop.condition,
                  flag(!loop.label.empty(), "label"), loop.label, loop.body);
    }
    case StmtKind::Loop: {
      const auto& loop = node.cast<Loop>();
      return list(loop.header, flag(!loop.label.empty(), "label"), loop.label, loop.body);
    }
    case StmtKind::Break:
      return list("break", node.cast<Break>().label);
    case StmtKind::Continue:
      return list("continue", node.cast<Continue>().label);
    case StmtKind::Return:
      return list("return", node.cast<Return>().value);
    case StmtKind::Yield:
      return list("yield", node.cast<Yield>().value);
    case StmtKind::Delete:
      return list("delete", node.cast<Delete>().objects);
    case StmtKind::On:
      return list("on", node.cast<On>().locale, node.cast<On>().body);
    case StmtKind::Task: {
      const auto& task = node.cast<Task>();
      return list(spell(task.taskKind, std::to_array<Name>({"begin", "cobegin", "sync"})), task.intents,
                  task.body);
    }
    case StmtKind::Defer:
      return list("defer", node.cast<Defer>().body);
    case StmtKind::Throw:
      return list("throw", node.cast<Throw>().error);
    case StmtKind::Try: {
      const auto& attempt = node.cast<Try>();
      return list(attempt.halts ? "try!" : "try", flag(!attempt.isBlock, "statement"), attempt.body,
                  attempt.catches);
    }
    case StmtKind::InitThis:
      return list("init this");
    case StmtKind::Serial:
      return list("serial", node.cast<Serial>().condition, node.cast<Serial>().body);
    case StmtKind::Manage:
      return list("manage", node.cast<Manage>().managers, node.cast<Manage>().body);
    case StmtKind::Forwarding:
      return list("forwarding", node.cast<Forwarding>().target, node.cast<Forwarding>().members);
    case StmtKind::Implements:
      return list("implements", node.cast<Implements>().type, node.cast<Implements>().interface);
  }
}

}  // namespace

std::string print(const File& file) {
  std::string text;
  for (const Module* module : file.modules) {
    Printer printer;
    printer.item(module);
    text += printer.take() + '\n';
  }
  return text;
}

std::string print(const Expr& expression) {
  Printer printer;
  printer.item(&expression);
  return printer.take();
}

}  // namespace toyc::ast
