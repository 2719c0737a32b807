#include "driver/exports/exports.h"

#include <map>
#include <set>

#include "driver/exports/formals.h"
#include "frontend/walk.h"
#include "llvm/ADT/STLExtras.h"
#include "sema/messages.h"

namespace toyc::driver {
namespace {

using ast::ExprKind;
using ast::Intent;
using ast::StmtKind;

bool returnsValue(const ast::Stmt& statement) {
  const auto* leaving = statement.as<ast::Return>();
  bool found = leaving != nullptr && leaving->value != nullptr;
  ast::forEachChild(
      statement, [](const ast::Expr&) {},
      [&](const ast::Stmt& child) {
        found |= child.kind != StmtKind::Proc && child.kind != StmtKind::Aggregate && returnsValue(child);
      });
  return found;
}

/// Why no other language could call it, or nothing.
std::string obstacleTo(const ast::ProcDecl& proc) {
  if (proc.procKind != ast::ProcKind::Proc) return "is an iterator or an operator";
  if (proc.returnIntent == Intent::Type || proc.thisIntent == Intent::Type) return "works on types";
  for (const ast::Formal& formal : proc.formals) {
    if (formal.isVariadic) return "takes any number of arguments";
    if (formal.intent == Intent::Type || formal.intent == Intent::Param)
      return "has a 'type' or 'param' formal";
  }
  return {};
}

class Finder {
 public:
  Finder(const Sources& sources, bool isLibrary, Diagnostics& diagnostics)
      : sources_(sources), isLibrary_(isLibrary), diagnostics_(diagnostics) {}

  std::vector<Export> run(std::span<const ast::File* const> files) {
    for (const ast::File* file : files)
      llvm::for_each(file->modules, [&](const ast::Module* each) { survey(*each); });
    for (const auto& [module, statement] : declarations_) {
      module_ = module;
      if (const auto* proc = statement->as<ast::ProcDecl>(); proc != nullptr && proc->isExport)
        addProc(*proc);
      const auto* aggregate = statement->as<ast::Aggregate>();
      if (aggregate != nullptr && aggregate->isExport && isLibrary_) addClass(*aggregate);
    }
    return std::move(exports_);
  }

 private:
  void survey(const ast::Module& module) {
    for (const ast::Stmt* statement : module.statements) {
      declarations_.emplace_back(&module, statement);
      const auto* aggregate = statement->as<ast::Aggregate>();
      if (aggregate != nullptr && aggregate->isClass) classes_[aggregate->name] = aggregate;
      if (const auto* inner = statement->as<ast::Module>()) survey(*inner);
    }
  }

  void add(Export made, const std::string& key) {
    made.key = key;
    for (int overload = 2; !keys_.insert(made.key).second; ++overload)
      made.key = key + "_" + std::to_string(overload);
    made.module = module_;
    made.number = exports_.size() + 1;
    exports_.push_back(std::move(made));
  }

  Export exportOf(const ast::ProcDecl& proc, FormalReader reader) {
    Export made{.name = std::string(proc.name), .declaration = &proc, .nameSpan = proc.nameSpan};
    for (const ast::Formal& formal : proc.formals) made.formals.push_back(reader.read(formal, proc.body));
    made.returnsValue = proc.returnType != nullptr ? !ast::isNamed(*proc.returnType, "void")
                                                   : proc.body != nullptr && returnsValue(*proc.body);
    return made;
  }

  void addProc(const ast::ProcDecl& proc) {
    const std::string obstacle =
        proc.receiver != nullptr ? "is a method: export its class" : obstacleTo(proc);
    if (obstacle.empty()) {
      add(exportOf(proc, {sources_, classes_}),
          proc.externName.empty() ? std::string(proc.name) : proc.externName);
    } else if (isLibrary_) {
      refuseExport(diagnostics_, proc.nameSpan,
                   "'" + std::string(proc.name) + "' cannot be exported, since it " + obstacle);
    }
  }

  /// The class, then its parent, and so on.
  std::vector<const ast::Aggregate*> lineOf(const ast::Aggregate& declaration) const {
    std::vector<const ast::Aggregate*> line = {&declaration};
    for (size_t i = 0; i < line.size(); ++i) {
      for (const ast::Expr* parent : line[i]->parents) {
        const auto* name = parent->as<ast::Identifier>();
        const auto found = name != nullptr ? classes_.find(name->name) : classes_.end();
        if (found != classes_.end() && !llvm::is_contained(line, found->second))
          line.push_back(found->second);
      }
    }
    return line;
  }

  std::vector<const ast::ProcDecl*> methodsOf(const ast::Aggregate& declaration) const {
    std::vector<const ast::ProcDecl*> methods;
    for (const ast::Stmt* member : declaration.members) {
      if (const auto* proc = member->as<ast::ProcDecl>()) methods.push_back(proc);
    }
    for (const auto& [module, statement] : declarations_) {
      const auto* proc = statement->as<ast::ProcDecl>();
      if (proc != nullptr && ast::receiverName(*proc) == declaration.name) methods.push_back(proc);
    }
    return methods;
  }

  /// As the formals of the default initializer, the parent's first.
  std::vector<ast::Formal> fieldsOf(const std::vector<const ast::Aggregate*>& line) const {
    std::vector<ast::Formal> fields;
    for (const ast::Aggregate* declaration : llvm::reverse(line)) {
      for (const ast::Stmt* member : declaration->members) {
        const auto* variables = member->as<ast::Variables>();
        if (variables == nullptr) continue;
        const bool isGeneric = variables->intent == Intent::Type || variables->intent == Intent::Param;
        const ast::Declarator* source = nullptr;
        const auto first = std::ssize(fields);
        for (const ast::Declarator& field : llvm::reverse(variables->declarators)) {
          if (source == nullptr || field.type != nullptr || field.initializer != nullptr) source = &field;
          fields.insert(fields.begin() + first,
                        {field.pattern.span, isGeneric ? variables->intent : Intent::Default, field.pattern,
                         source->type, source->initializer});
        }
      }
    }
    return fields;
  }

  /// It takes the fields up to the first array, domain or synchronized variable. The others have their
  /// defaults.
  Export defaultInitializer(const ast::Aggregate& declaration, const std::vector<ast::Formal>& fields) {
    Export made{.nameSpan = declaration.nameSpan};
    FormalReader reader(sources_, classes_);
    for (const ast::Formal& field : fields) {
      const ast::Expr& model = field.type != nullptr ? *field.type : *field.defaultValue;
      if (ast::holds(model, ExprKind::Loop) || ast::holds(model, ExprKind::Decorated) ||
          ast::holds(model, ExprKind::DomainLiteral) || ast::holds(model, ExprKind::New) ||
          sources_.text(model.span).starts_with("domain"))
        break;
      ExportedFormal& formal = made.formals.emplace_back(reader.read(field, nullptr));
      if (formal.defaultValue.empty()) formal.defaultValue = "_defaultOf(" + formal.type + ")";
    }
    return made;
  }

  void addClass(const ast::Aggregate& declaration) {
    const std::string name(declaration.name);
    const std::vector<const ast::Aggregate*> line = lineOf(declaration);
    const std::vector<ast::Formal> fields = fieldsOf(line);
    FormalReader inMethod(sources_, classes_);
    for (const ast::Formal& field : fields) {
      inMethod.addField(field.pattern.name);
      if (field.intent == Intent::Default && (field.type != nullptr || field.defaultValue != nullptr))
        continue;
      return refuseExport(diagnostics_, field.span,
                          "'" + name + "' cannot be exported, since this field makes it generic",
                          "export a class that holds one of its instantiations");
    }
    const auto addMember = [&](Export made, Export::Kind kind) {
      const bool isInitializer = kind == Export::Kind::Initializer;
      const std::string key = name + "." + (isInitializer ? "init" : made.name);
      made.kind = kind;
      made.className = name;
      made.returnsValue |= kind != Export::Kind::Method;
      if (isInitializer) made.name.clear();
      add(std::move(made), key);
    };
    std::set<ast::Name> hidden = {"deinit", "postinit",  "init=",     "this",
                                  "these",  "writeThis", "serialize", "deserialize"};
    for (const ast::Aggregate* each : line) {
      const std::vector<const ast::ProcDecl*> methods = methodsOf(*each);
      for (const ast::ProcDecl* method : methods) {
        if (hidden.contains(method->name) || method->name.starts_with('_') || !obstacleTo(*method).empty())
          continue;
        const bool isInitializer = method->name == "init";
        addMember(exportOf(*method, isInitializer ? FormalReader(sources_, classes_) : inMethod),
                  isInitializer ? Export::Kind::Initializer : Export::Kind::Method);
      }
      for (const ast::ProcDecl* method : methods) hidden.insert(method->name);
      if (hidden.insert("init").second)
        addMember(defaultInitializer(declaration, fields), Export::Kind::Initializer);
    }
    for (const ast::Formal& field : fields) {
      if (!field.pattern.name.starts_with('_'))
        addMember({.name = std::string(field.pattern.name), .nameSpan = field.span}, Export::Kind::Field);
    }
  }

  const Sources& sources_;
  bool isLibrary_;
  Diagnostics& diagnostics_;
  std::vector<std::pair<const ast::Module*, const ast::Stmt*>> declarations_;
  Classes classes_;
  const ast::Module* module_ = nullptr;
  std::set<std::string> keys_;
  std::vector<Export> exports_;
};

}  // namespace

std::vector<Export> findExports(std::span<const ast::File* const> files, const Sources& sources,
                                bool isLibrary, Diagnostics& diagnostics) {
  return Finder(sources, isLibrary, diagnostics).run(files);
}

void refuseExport(Diagnostics& diagnostics, Span span, const std::string& message, const std::string& help) {
  diagnostics.report({.code = &sema::code::kUnsupportedUse, .span = span, .message = message, .help = help});
}

}  // namespace toyc::driver
