#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include <deque>
#include <set>

#include "sema/names/bindings.h"
#include "sema/resolve/model/symbols.h"

/// What the analysis has learned about the whole program, a table to a subject.
namespace toyc::sema {

/// A call that dispatches, and how to make its implementation for a class.
struct Dispatch {
  ir::Function* method = nullptr;
  const ir::Class* root = nullptr;
  std::function<ir::Function*(const ir::Class*)> implement;
  size_t classesDone = 0;
};

/// Everything about classes that is settled only when the whole program has been seen.
struct ClassTable {
  Composite* root = nullptr;
  /// Those that have objects.
  std::vector<ir::Class*> created;
  std::deque<Dispatch> dispatches;
  std::set<const ir::Function*> dispatched;
};

/// The formals and result of a proc type.
struct Signature {
  std::vector<std::pair<Intent, const Type*>> formals;
  const Type* result = nullptr;
  bool throws = false;
  ir::Function* call = nullptr;
};

/// Proc types, and the procs that are used as values.
struct ProcValueTable {
  std::map<std::string, const Type*> types;
  std::unordered_map<const ir::Class*, Signature> signatures;
  /// The class that stands for a proc, as a value of a proc type.
  std::map<std::pair<const Proc*, const ir::Class*>, const ir::Class*> classes;
};

/// The declarations that no scope holds.
class NameTable {
 public:
  /// Top-level modules by name; null for one that was looked for in vain.
  std::map<Name, Module*> programModules;
  std::map<Name, Module*> libraryModules;
  /// Methods declared outside their type, and all operators.
  std::unordered_map<Name, Procs> methods;
  std::unordered_map<Name, Procs> operators;
  /// The names of the methods that are marked `override`.
  std::set<Name> overrides;
  /// The names of the program's methods that have no parentheses, and of its procs with an `out` formal.
  std::set<Name> bareMethods;
  std::set<Name> procsWithOut;
  std::unordered_map<const ast::Stmt*, Global*> globalOf;
  /// The `implements` statements, with their scopes.
  std::vector<std::pair<const ast::Implements*, Scope*>> implementations;
  std::set<Name> usedSettings;
  /// What a module's `use` and `import` statements have given for a name, by distance.
  llvm::DenseMap<std::pair<const Scope*, llvm::StringRef>, std::vector<std::vector<Symbol*>>> imported;
  /// How many clauses of such statements are being resolved.
  int openImports = 0;

  void addFile(const ast::File& file) { files_[file.id] = &file; }
  /// For a proc whose body has been parsed later than its file.
  void addBody(const ast::ProcDecl& proc) {
    deferred_.try_emplace({proc.span.file, proc.span.end}, Deferred{&proc});
  }
  /// Of such a proc, or else of the file, that holds this span. It is bound at first need.
  const Bindings& bindings(Span span) {
    if (const auto found = deferred_.lower_bound({span.file, span.end});
        found != deferred_.end() && isWithin(span, found->second.proc->span)) {
      auto& [proc, own] = found->second;
      return own ? *own : own.emplace(std::vector<const ast::Stmt*>{proc});
    }
    return bindings_.try_emplace(span.file, *files_.at(span.file)).first->second;
  }
  /// Null for a symbol that no declaration in a file spells, such as `this`.
  const Binding* bindingOf(const Symbol& symbol) {
    return files_.contains(symbol.span.file) ? bindings(symbol.span).declaredAt(symbol.span) : nullptr;
  }

 private:
  struct Deferred {
    const ast::ProcDecl* proc = nullptr;
    std::optional<Bindings> bindings;
  };

  /// By file, and by where they end.
  std::map<std::pair<uint32_t, uint32_t>, Deferred> deferred_;
  std::map<uint32_t, const ast::File*> files_;
  std::map<uint32_t, Bindings> bindings_;
};

/// What sema knows of a type beyond the IR.
struct TypeTable {
  std::unordered_map<const Type*, Composite*> records;
  std::unordered_map<const ir::Class*, Composite*> classes;
  std::unordered_map<const Type*, Enumeration> enumerations;
  std::unordered_map<const Type*, bool> plainTypes;
};

/// What is left for the end.
struct Agenda {
  /// The code of the library's globals that are used, and their releases.
  tree::Block libraryStart;
  std::vector<Cleanup> libraryEnd;
  /// Work that can wait until the main program has been analyzed, and checks that must wait for that work.
  std::deque<std::function<void()>> postponed;
  std::deque<std::function<void()>> finalChecks;
  /// What remains to be resolved for a link between an array and a domain, should it turn out to be live.
  std::map<const tree::DomainLink*, std::function<void()>> links;
  bool mayResize = false;
  /// For each array type that has been a type's argument, whether its domain there can change.
  std::map<const Type*, bool> arrayArguments;
};

/// Owns what the declarations become.
struct Arena {
  std::deque<Scope> scopes;
  std::deque<Symbol> symbols;
  std::deque<Proc> procs;
  std::deque<Module> modules;
  std::deque<Global> globals;
  std::deque<Aggregate> aggregates;
  std::deque<Composite> composites;
  std::deque<Instance> instances;
  std::deque<Pattern> patterns;
  std::deque<Usage> usages;
  /// The records that stand for `extern type`s.
  std::deque<ast::Aggregate> opaqueTypes;
};

}  // namespace toyc::sema
