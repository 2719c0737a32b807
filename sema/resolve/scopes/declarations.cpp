// Puts declarations into scopes.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

Symbol* makeSymbol(Context& context, Scope* scope, Name name, Span span) {
  Symbol*& entry = scope->symbols[name];
  if (entry != nullptr) {
    report(context, {.code = &code::kRedefinition,
                     .span = span,
                     .message = concat("'", name, "' is already declared in this scope"),
                     .notes = {{entry->span, "the earlier declaration is here"}}});
  }
  entry = &context.arena.symbols.emplace_back();
  entry->name = name;
  entry->span = span;
  entry->scope = scope;
  return entry;
}

Proc* makeProc(Context& context, Scope* scope, const ast::ProcDecl& declaration, Aggregate* owner) {
  Proc* proc =
      &context.arena.procs.emplace_back(Proc{.declaration = &declaration, .scope = scope, .owner = owner});
  if (declaration.procKind == ast::ProcKind::Operator)
    context.names.operators[declaration.name].push_back(proc);
  return proc;
}

/// Its name goes into `scope`, and its own names are looked up from `inner`.
void declareProc(Context& context, Scope* scope, const ast::ProcDecl& declaration, Scope* inner) {
  Proc* proc = makeProc(context, inner, declaration, nullptr);
  proc->isDefault = inner != scope;

  if (declaration.procKind == ast::ProcKind::Operator) return;
  if (proc->isMethod()) {
    context.names.methods[declaration.name].push_back(proc);
    return;
  }
  const auto found = scope->symbols.find(declaration.name);
  const bool overloads = found != scope->symbols.end() && !found->second->procs.empty();
  Symbol* symbol =
      overloads ? found->second : makeSymbol(context, scope, declaration.name, declaration.nameSpan);
  symbol->isPrivate = declaration.isPrivate && (!overloads || symbol->isPrivate);
  symbol->procs.push_back(proc);
}

void declareAggregate(Context& context, Scope* scope, const ast::Aggregate& declaration) {
  Aggregate& aggregate = context.arena.aggregates.emplace_back();
  aggregate.declaration = &declaration;
  aggregate.scope = makeScope(context, scope);
  aggregate.scope->frame = scope->frame;

  std::vector<const ast::Stmt*> nested;
  for (const ast::Stmt* member : declaration.members) {
    if (declaration.isInterface) {
      const auto* proc = member->as<ast::ProcDecl>();
      if (proc != nullptr && proc->body != nullptr) declareProc(context, scope, *proc, aggregate.scope);
    } else if (const auto* method = member->as<ast::ProcDecl>()) {
      aggregate.methods[method->name].push_back(makeProc(context, aggregate.scope, *method, &aggregate));
    } else if (const auto* fields = member->as<ast::Variables>();
               member->kind == ast::StmtKind::Forwarding || (fields != nullptr && fields->isForwarding)) {
      aggregate.forwardings.push_back(member);
    } else if (member->kind != ast::StmtKind::Variables) {
      nested.push_back(member);
    }
  }
  declareAhead(context, aggregate.scope, nested);
  if (declaration.isInterface) declareInterfaceTypes(context, aggregate);
  Symbol* symbol = makeSymbol(context, scope, declaration.name, declaration.nameSpan);
  symbol->aggregate = &aggregate;
  symbol->isPrivate = declaration.isPrivate;
}

/// A module sees the core, and not the module around it.
Module* declareModule(Context& context, const ast::Module& declaration, Module* parent,
                      Scope* scope = nullptr) {
  Module* module = &context.arena.modules.emplace_back();
  module->declaration = &declaration;
  module->isLibrary = context.sources.file(declaration.span.file).isLibrary;
  if (scope == nullptr) scope = makeScope(context, context.core);
  module->parent = parent;
  scope->module = module;
  scope->frame = nullptr;
  scope->serial = 0;
  scope->statements = &declaration.statements;

  module->scope = scope;
  declareAhead(context, scope, declaration.statements);
  return module;
}

/// Notes what a call must know of the procs with its name before their scopes are declared.
void noteProcs(Context& context, const ast::Stmt& statement, bool isMember) {
  NameTable& names = context.names;
  if (const auto* proc = statement.as<ast::ProcDecl>()) {
    const bool isPrograms = !context.sources.isLibrary(proc->span);
    if (proc->isOverride) names.overrides.insert(proc->name);
    if (isPrograms && (isMember || proc->receiver != nullptr) && !proc->hasParentheses)
      names.bareMethods.insert(proc->name);
    if (isPrograms && std::ranges::count(proc->formals, Intent::Out, &ast::Formal::intent) != 0)
      names.procsWithOut.insert(proc->name);
  }
  ast::forEachChild(
      statement, [](const ast::Expr&) {},
      [&](const ast::Stmt& child) { noteProcs(context, child, statement.kind == ast::StmtKind::Aggregate); });
}

void noteFile(Context& context, const ast::File& file) {
  context.names.addFile(file);
  for (const ast::Module* module : file.modules) {
    noteProcs(context, *module, false);
    if (!context.sources.isLibrary(module->span)) checkDeclarations(context, *module);
  }
}

/// `include module B` in the module A stands for the module in the file A/B.
const ast::Module& includedText(Context& context, const ast::Module& declaration, const Module* parent) {
  if (!declaration.isIncluded) return declaration;
  std::string path(declaration.name);
  for (; parent != nullptr; parent = parent->parent) path = concat(parent->declaration->name, "/", path);
  const ast::File* file = context.sources.isLibrary(declaration.span) ? context.input.findLibraryModule(path)
                                                                      : context.input.findModule(path);
  if (file == nullptr || file->modules.size() != 1 || file->modules[0]->name != declaration.name) {
    report(context, {&code::kUnknownModule,
                     declaration.nameSpan,
                     concat("cannot find the module '", declaration.name, "'"),
                     {},
                     concat("put it, and no other, in ", path, ".toy or ", path, ".chpl")});
    return declaration;
  }
  noteFile(context, *file);
  return *file->modules[0];
}

void reserve(Context& context, Scope* scope, const ast::Pattern& pattern, Global* global) {
  for (const ast::Pattern& element : pattern.elements) reserve(context, scope, element, global);
  if (pattern.name.empty() || pattern.name == "_") return;
  Symbol* symbol = makeSymbol(context, scope, pattern.name, pattern.span);
  symbol->global = global;
  symbol->isPrivate = global->statement->isPrivate;
  symbol->state = Symbol::State::Broken;
}

Global* makeGlobal(Context& context, Scope* scope, const ast::Stmt& statement) {
  return context.names.globalOf[&statement] =
             &context.arena.globals.emplace_back(Global{.statement = &statement, .scope = scope});
}

/// An enum's values may name params, so it is analyzed at its first use, as a module's variables are.
void defineEnum(Context& context, Scope* scope, const ast::Enum& declaration) {
  const Type* type = context.types.nominal(TypeKind::Enum, std::string(declaration.name));
  Enumeration& enumeration = context.typeTable.enumerations[type];
  enumeration.declaration = &declaration;
  define(context, scope, declaration.name, declaration.nameSpan, Value::of(type));
  std::optional<int64_t> next;
  std::set<Name> names;
  bool needsSigned = false;
  bool needsUnsigned = false;
  // A value may name the constants before it.
  const SaveAndRestore inside(context.frame->scope, makeScope(context, scope));
  enumeration.values.resize(declaration.enumerators.size());
  for (size_t i = 0; i < declaration.enumerators.size(); ++i) {
    const ast::Enumerator& enumerator = declaration.enumerators[i];
    if (!names.insert(enumerator.name).second) {
      fail(context, code::kRedefinition, enumerator.span,
           concat("'", declaration.name, "' already has a constant '", enumerator.name, "'"));
    }
    if (enumerator.value != nullptr) {
      const Value value = analyze(context, *enumerator.value);
      next = paramInteger(context, value.is(TypeKind::Enum)
                                       ? cast(context, value, Value::of(context.types.integer()))
                                       : value);
      if (*next < 0) (value.is(TypeKind::Int) && !value.type->isSigned ? needsUnsigned : needsSigned) = true;
      if (needsSigned && needsUnsigned)
        fail(context, code::kInvalidDeclaration, enumerator.span,
             concat("no one integer type holds all the values of '", declaration.name, "'"));
    }
    enumeration.values[i] = next;
    context.resolved.enumerators[type].push_back(enumerator.name);
    define(context, context.frame->scope, enumerator.name, enumerator.span,
           Value::param(context.build().constant(static_cast<int64_t>(i), type)));
    if (next) next = static_cast<int64_t>(static_cast<uint64_t>(*next) + 1);
  }
}

}  // namespace

Symbol* define(Context& context, Scope* scope, Name name, Span span, Value value) {
  const auto found = scope->symbols.find(name);
  const bool isReserved =
      found != scope->symbols.end() && found->second->global != nullptr && found->second->span == span;
  Symbol* symbol = isReserved ? found->second : makeSymbol(context, scope, name, span);
  symbol->state = Symbol::State::Ready;
  symbol->value = std::move(value);
  symbol->value.isTemporary = false;
  symbol->value.follows = nullptr;
  return symbol;
}

void declareAhead(Context& context, Scope* scope, const std::vector<const ast::Stmt*>& statements) {
  for (const ast::Stmt* statement : statements) {
    if (const auto* proc = statement->as<ast::ProcDecl>()) {
      declareProc(context, scope, *proc, scope);
    } else if (const auto* stated = statement->as<ast::Implements>()) {
      context.names.implementations.emplace_back(stated, scope);
    } else if (const auto* aggregate = statement->as<ast::Aggregate>()) {
      declareAggregate(context, scope, *aggregate);
    } else if (const auto* enumeration = statement->as<ast::Enum>()) {
      reserve(context, scope, {.span = enumeration->nameSpan, .name = enumeration->name},
              makeGlobal(context, scope, *statement));
    } else if (const auto* use = statement->as<ast::Use>()) {
      for (const ast::UseClause& clause : use->clauses)
        scope->imports.push_back({.statement = use, .clause = &clause});
    } else if (const auto* module = statement->as<ast::Module>()) {
      define(context, scope, module->name, module->nameSpan,
             {.kind = ValueKind::Module,
              .module = declareModule(context, includedText(context, *module, scope->module), scope->module)})
          ->isPrivate = module->isPrivate;
    } else if (statement->kind == ast::StmtKind::Variables && scope->frame == nullptr) {
      Global* global = makeGlobal(context, scope, *statement);
      for (const ast::Declarator& declarator : statement->cast<ast::Variables>().declarators)
        reserve(context, scope, declarator.pattern, global);
    }
  }
}

void addFile(Context& context, const ast::File& file, bool isCore) {
  noteFile(context, file);
  for (const ast::Module* declaration : file.modules) {
    Module* module = declareModule(context, *declaration, nullptr, isCore ? context.core : nullptr);
    Module*& entry =
        (module->isLibrary ? context.names.libraryModules : context.names.programModules)[declaration->name];
    if (entry == nullptr) {
      entry = module;
    } else if (!module->isLibrary) {
      report(context, {&code::kRedefinition, declaration->nameSpan,
                       concat("there is already a module '", declaration->name, "'")});
    }
  }
}

Module* loadLibraryModule(Context& context, Name name) {
  if (!context.names.libraryModules.contains(name)) {
    const ast::File* file = context.input.findLibraryModule(name);
    if (file == nullptr) file = context.input.findLibraryModule(concat("internal/", name));
    if (file != nullptr) addFile(context, *file, false);
  }
  return context.names.libraryModules[name];
}

bool isAutomaticModule(Name name) {
  return llvm::is_contained(
      {"Atomics", "AutoMath", "Bytes", "ChapelArray", "ChapelIO", "ChapelRemoteVars", "Errors", "Types"},
      name);
}

Module* loadModule(Context& context, Name name) {
  if (!context.names.programModules.contains(name)) {
    if (const ast::File* file = context.input.findModule(name)) addFile(context, *file, false);
  }
  if (Module* own = context.names.programModules[name]) return own;
  return isAutomaticModule(name) || context.input.findLibraryModule(name) != nullptr
             ? loadLibraryModule(context, name)
             : nullptr;
}

void resolve(Context& context, Global& global) {
  if (global.progress != Progress::NotStarted) return;
  global.progress = Progress::Started;
  inFrame(context, context.program.entry, &global.code, global.scope, [&] {
    context.frame->instance = nullptr;
    if (const auto* enumeration = global.statement->as<ast::Enum>()) {
      attempt(context, [&] { defineEnum(context, global.scope, *enumeration); });
    } else {
      analyzeStatement(context, *global.statement);
    }
    global.cleanups = std::move(context.frame->cleanups);
    // They end in the entry's own frame, whose exits are counted apart.
    for (Cleanup& cleanup : global.cleanups) cleanup.exits = SIZE_MAX;
    global.tracked = std::move(context.frame->tracked);
  });
  global.progress = Progress::Done;
  if (global.scope->module->runs || global.scope->frame != nullptr) return;
  context.agenda.libraryStart.insert(context.agenda.libraryStart.end(), global.code.begin(),
                                     global.code.end());
  context.agenda.libraryEnd.insert(context.agenda.libraryEnd.end(), global.cleanups.begin(),
                                   global.cleanups.end());
}

}  // namespace toyc::sema
