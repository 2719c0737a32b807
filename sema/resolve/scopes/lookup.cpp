// Finds what a name means.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/closures.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"
#include "sema/resolve/interface/unknown_names.h"

namespace toyc::sema {
namespace {

using Symbols = std::vector<Symbol*>;
using Levels = std::vector<Symbols>;
using Visited = llvm::SmallPtrSet<const Scope*, 8>;

void searchImports(Context& context, Scope* scope, Name name, bool publicOnly, Visited& visited,
                   Symbols& found);

/// Adds what a module shows to others under this name.
void searchModule(Context& context, Module* module, Name name, Visited& visited, Symbols& found) {
  Scope* scope = module->scope;
  if (!visited.insert(scope).second) return;
  const auto entry = scope->symbols.find(name);
  const bool isHere = entry != scope->symbols.end() && !entry->second->isPrivate;
  if (isHere) found.push_back(entry->second);
  if (!isHere || !entry->second->procs.empty()) searchImports(context, scope, name, true, visited, found);
}

Symbol* transient(Context& context, Scope* scope, Name name, Span span, Value value) {
  return &context.arena.symbols.emplace_back(
      Symbol{.name = name, .span = span, .scope = scope, .value = std::move(value)});
}

bool addsMethodsTo(const Module& module, Name type) {
  return std::ranges::any_of(module.declaration->statements, [&](const ast::Stmt* statement) {
    const auto* proc = statement->as<ast::ProcDecl>();
    return proc != nullptr && ast::receiverName(*proc) == type;
  });
}

/// A module's private names, and those that it imports, are visible in it and in the modules inside it.
Symbol* privateSymbol(Context& context, const Module& module, const Scope& from, Name name) {
  const Module* inner = from.module;
  while (inner != nullptr && inner != &module) inner = inner->parent;
  if (inner == nullptr) return nullptr;
  if (const auto own = module.scope->symbols.find(name); own != module.scope->symbols.end())
    return own->second;
  // A module that uses itself is searching these very imports.
  if (&from == module.scope) return nullptr;
  Symbols found;
  Visited visited;
  searchImports(context, module.scope, name, false, visited, found);
  return found.empty() ? nullptr : found[0];
}

void checkListedNames(Context& context, const Scope& scope, const ast::UseClause& clause,
                      const Value& target) {
  for (const ast::Rename& each : clause.names) {
    if (std::isalpha(static_cast<unsigned char>(each.name[0])) == 0) continue;
    if (target.is(ValueKind::Type) && !enumConstant(context, target.type, each.name))
      fail(context, code::kUnknownMember, each.span,
           concat("'", target.type, "' has no constant '", each.name, "'"));
    // The library's modules lack some of the names that Chapel's have, which matters only if one is used.
    if (!target.is(ValueKind::Module) || target.module->isLibrary || addsMethodsTo(*target.module, each.name))
      continue;
    Symbols found;
    Visited visited;
    searchModule(context, target.module, each.name, visited, found);
    if (found.empty() && privateSymbol(context, *target.module, scope, each.name) == nullptr &&
        context.names.methods[each.name].empty() &&
        (clause.filter == ast::UseClause::Filter::Only || target.module->scope->symbols.contains(each.name) ||
         target.module->scope->imports.empty()))
      fail(context, code::kUnknownMember, each.span,
           concat("the module '", target.module->declaration->name, "' has no public '", each.name, "'"));
  }
}

void checkImportPath(Context& context, const Scope& scope, const ast::UseClause& clause,
                     const Value& target) {
  const Name first = clause.path[0];
  const auto& own = scope.module->scope->symbols;
  const auto opens = [&](const Import& each) {
    return !each.statement->isImport && each.clause->path.back() == first;
  };
  if (const auto inner = own.find(first); inner != own.end() && inner->second->value.is(ValueKind::Module) &&
                                          std::ranges::none_of(scope.imports, opens))
    fail(context, code::kUnknownModule, clause.span,
         concat("an 'import' starts from a top-level module, but '", first, "' is inside this one"),
         concat("write 'import this.", first, "'"));
  if (first == "this" && clause.path.size() == 2 && target.is(ValueKind::Data) &&
      &scope == scope.module->scope && clause.alias.empty())
    fail(context, code::kUnknownModule, clause.span,
         concat("'", clause.path[1], "' is this module's own, so it cannot import it"));
}

Value followPath(Context& context, Scope* scope, const ast::UseClause& clause, size_t length) {
  Value value;
  for (size_t i = 0; i < length; ++i) {
    const Name name = clause.path[i];
    if (i > 0 && !value.is(ValueKind::Module)) {
      fail(context, code::kUnknownModule, clause.span, concat("'", clause.path[i - 1], "' is not a module"),
           value.isType()
               ? concat("to name an enum's constants, write 'use ", clause.path[i - 1], " only ", name, ";'")
               : "");
    }
    if (i > 0 && name != "super" && name != "this") {
      // Naming a type brings in the methods that the module adds to it.
      if (!value.module->scope->symbols.contains(name) && addsMethodsTo(*value.module, name))
        return {.kind = ValueKind::Pack};
      // Core has methods that Chapel keeps in modules, such as `format`.
      if (value.module->isLibrary && context.names.methods.contains(name) &&
          findSymbol(context, value.module->scope, name) == nullptr)
        return {.kind = ValueKind::Pack};
      const SaveAndRestore inside(context.frame->scope, scope);
      value = lookUpIn(context, value.module, name, clause.span);
    } else if (name == "this" || name == "super") {
      Module* module = value.is(ValueKind::Module) ? value.module : scope->module;
      if (name == "super" && module->parent == nullptr)
        fail(context, code::kUnknownModule, clause.span,
             concat("'super' names nothing, because no module is around '", module->declaration->name, "'"));
      value = {.kind = ValueKind::Module, .module = name == "this" ? module : module->parent};
    } else {
      const Symbol* symbol = findSymbol(context, scope, name);
      const bool namesEnum = symbol != nullptr && symbol->global != nullptr &&
                             symbol->global->statement->kind == ast::StmtKind::Enum;
      if (namesEnum) resolve(context, *symbol->global);
      if (namesEnum || (symbol != nullptr && symbol->value.is(ValueKind::Module))) {
        value = symbol->value;
      } else if (Module* module = scope->module->isLibrary ? loadLibraryModule(context, name)
                                                           : loadModule(context, name)) {
        value = {.kind = ValueKind::Module, .module = module};
      } else {
        failForUnknownModule(context, name, clause.span);
      }
    }
  }
  return value;
}

void searchImport(Context& context, Scope* scope, Import& entry, Name name, Visited& visited,
                  Symbols& found) {
  const ast::UseClause& clause = *entry.clause;
  const bool listsNames = entry.statement->isImport && clause.filter == ast::UseClause::Filter::Only;
  Name itself = clause.alias.empty() ? clause.path.back() : clause.alias;
  if (itself == "super" && !entry.isResolving && importTarget(context, scope, entry).is(ValueKind::Module))
    itself = importTarget(context, scope, entry).module->declaration->name;
  const bool namesItself = !listsNames && name == itself;
  const bool opens = !entry.statement->isImport || clause.filter == ast::UseClause::Filter::Only;
  const Name original = opens ? originalName(clause, name) : Name();
  if (entry.isResolving || (!namesItself && original.empty())) return;
  const Value& target = importTarget(context, scope, entry);
  const size_t before = found.size();
  Visited own;
  if (!original.empty() && target.is(ValueKind::Module))
    searchModule(context, target.module, original, original == name ? visited : own, found);
  // What a module has only opened for itself must be asked for by name.
  if (!original.empty() && target.is(ValueKind::Module) && found.size() == before &&
      (clause.filter == ast::UseClause::Filter::Only || target.module->scope->symbols.contains(original))) {
    if (Symbol* hidden = privateSymbol(context, *target.module, *scope, original)) found.push_back(hidden);
  }
  if (!original.empty() && target.is(ValueKind::Type)) {
    if (const std::optional<Value> constant = enumConstant(context, target.type, original))
      found.push_back(transient(context, scope, name, clause.span, *constant));
  }
  if (!namesItself || found.size() != before || target.is(ValueKind::None)) return;
  if (target.is(ValueKind::Module)) {
    found.push_back(transient(context, scope, name, target.module->declaration->nameSpan, target));
  } else if (clause.path.size() == 1) {
    if (!clause.alias.empty()) found.push_back(transient(context, scope, name, clause.span, target));
  } else {
    const SaveAndRestore guard(entry.isResolving, true);
    const SaveAndRestore open(context.names.openImports, context.names.openImports + 1);
    Module* module = followPath(context, scope, clause, clause.path.size() - 1).module;
    searchModule(context, module, clause.path.back(), own, found);
    if (Symbol* hidden =
            found.size() == before ? privateSymbol(context, *module, *scope, clause.path.back()) : nullptr)
      found.push_back(hidden);
  }
}

void searchImports(Context& context, Scope* scope, Name name, bool publicOnly, Visited& visited,
                   Symbols& found) {
  for (Import& entry : scope->imports) {
    // A clause's path is found through the clauses before it.
    if (entry.isResolving && !publicOnly) break;
    // The library passes on what its modules hold, but not their names, which a program may have taken.
    if (publicOnly && scope->module->isLibrary && name == entry.clause->path.back()) continue;
    if (entry.statement->isPublic || !publicOnly) searchImport(context, scope, entry, name, visited, found);
  }
}

/// What a scope imports or passes on hides what its private `use`s open, which hides those modules' own
/// names.
Levels searchByDistance(Context& context, Scope* scope, Name name) {
  std::map<int, Symbols> byDistance;
  for (Import& entry : scope->imports) {
    if (entry.isResolving) break;
    Symbols found;
    Visited visited;
    searchImport(context, scope, entry, name, visited, found);
    for (Symbol* symbol : found) {
      const bool isTarget =
          symbol->value.is(ValueKind::Module) && entry.target && entry.target->module == symbol->value.module;
      const bool isNear = entry.statement->isImport || entry.statement->isPublic;
      byDistance[isTarget && !entry.statement->isImport ? 2 : static_cast<int>(!isNear)].push_back(symbol);
    }
  }
  Levels levels;
  for (auto& [distance, symbols] : byDistance) levels.push_back(std::move(symbols));
  return levels;
}

/// Nearest first. While a clause's path is being followed the answer may be partial, and is not kept.
Levels imported(Context& context, Scope* scope, Name name) {
  if (scope->imports.empty()) return {};
  if (scope->frame != nullptr || context.names.openImports != 0)
    return searchByDistance(context, scope, name);
  const std::pair<const Scope*, llvm::StringRef> key(scope, name);
  if (const auto known = context.names.imported.find(key); known != context.names.imported.end())
    return known->second;
  Levels levels = searchByDistance(context, scope, name);
  context.names.imported[{scope, context.program.keep(std::string(name))}] = levels;
  return levels;
}

/// Null if there is none. Procs overload, and two of anything else are an error.
Symbol* theOne(Context& context, Name name, const Symbols& found) {
  for (const Symbol* other : found) {
    const bool isSame = other->span == found[0]->span ||
                        (!other->procs.empty() && !found[0]->procs.empty()) ||
                        other->value.is(ValueKind::Module);
    if (!isSame) {
      fail(context,
           {.code = &code::kAmbiguousName,
            .message = concat("'", name, "' comes from more than one module"),
            .notes = {{found[0]->span, "one is declared here"}, {other->span, "another is declared here"}},
            .help = "put the module's name before it"});
    }
  }
  return found.empty() ? nullptr : found[0];
}

/// The symbol that this scope alone declares or imports.
Symbol* searchScope(Context& context, Scope* scope, Name name) {
  if (const auto entry = scope->symbols.find(name); entry != scope->symbols.end()) return entry->second;
  const Levels levels = imported(context, scope, name);
  return levels.empty() ? nullptr : theOne(context, name, levels.front());
}

void requireUsable(Context& context, Symbol& symbol, Span span) {
  if (Global* global = symbol.global) {
    if (global->progress == Progress::Started && symbol.state == Symbol::State::Broken) {
      fail(context, code::kCircularDefinition, span,
           concat("'", symbol.name, "' is needed for its own definition"));
    }
    resolve(context, *global);
    const bool runsEarlier =
        context.frame->function == context.program.entry && context.frame->instance == nullptr &&
        context.frame->statement.file == symbol.span.file &&
        context.frame->statement.end <= symbol.span.begin &&
        context.frame->scope->module == symbol.scope->module && !symbol.scope->module->isLibrary;
    if (runsEarlier && symbol.value.is(ValueKind::Data) && !ir::isLiteral(symbol.value.expr)) {
      fail(context, {&code::kUninitialized,
                     span,
                     concat("'", symbol.name, "' is used before its declaration"),
                     {{symbol.span, "it is declared here"}}});
    }
  }
  switch (symbol.state) {
    case Symbol::State::Ready:
      return;
    case Symbol::State::Broken:
      throw Abandon();
    case Symbol::State::Pending:
      if (context.silence == 0) symbol.state = Symbol::State::Broken;
      fail(context, code::kUninitialized, span,
           concat("'", symbol.name, "' is used before it is given a value"));
    case Symbol::State::Moved:
      fail(context, code::kOwnership, span,
           concat("'", symbol.name, "' has given its object to another owner"),
           concat("lend the object with '", symbol.name, ".borrow()', or make it 'shared'"));
  }
}

/// `seenFrom` knows the symbol as `name`, which an import may have chosen.
Value valueOf(Context& context, Symbol& symbol, Name name, Scope* seenFrom, Span span) {
  if (!symbol.procs.empty()) return {.kind = ValueKind::Procs, .span = span, .scope = seenFrom, .name = name};
  requireUsable(context, symbol, span);
  Value value = symbol.aggregate != nullptr ? typeNamedBy(context, *symbol.aggregate) : symbol.value;
  value.span = span;
  if (value.is(ValueKind::Data) && value.expr->op == Op::Variable) {
    const SaveAndRestore here(context.build().span, span);
    value.expr = context.build().use(value.expr->variable);
    if (symbol.block != nullptr && symbol.scope->frame != nullptr && value.type->isAggregate() &&
        !isPlain(context, value.type))
      context.build().append(tree::Mention{value.expr->variable});
  }
  addToIndex(context, span, symbol.span, symbol.name, symbol.intent, value);
  return value;
}

/// Applies what lies between a variable's scope and its use, outermost first: parallel constructs and
/// closures.
Value crossInto(Context& context, Scope* scope, const Scope* home, Symbol& symbol, Value value) {
  std::vector<Scope*> crossed;
  for (; scope != home; scope = scope->parent) {
    if (scope->parallelHeader || scope->closure != nullptr || scope->captures.contains(&symbol))
      crossed.push_back(scope);
  }
  for (auto boundary = crossed.rbegin(); boundary != crossed.rend(); ++boundary) {
    if ((*boundary)->closure != nullptr) {
      value = capture(context, *(*boundary)->closure, symbol, value);
    } else if (!(*boundary)->parallelHeader) {
      value.expr = (*boundary)->captures.at(&symbol);
    } else if (value.is(ValueKind::Data) && !isSharedByTasks(context, value.type)) {
      if (std::exchange(value.isMutable, false)) value.frozenBy = *boundary;
      value = borrowedByTask(context, value);
    }
  }
  return value;
}

/// Strings and `bytes` have a method `bytes`, and arrays a `domain`. Neither hides the type.
bool isImpliedMember(Context& context, const Value& self, Name name) {
  const bool isText = self.is(TypeKind::String) || (self.type != nullptr && self.type->name == name);
  return name != "domain" && (name != "bytes" || !isText) && hasMember(context, self, name);
}

void collectNames(const Scope* scope, std::vector<Name>& names) {
  for (const auto& [name, symbol] : scope->symbols) names.push_back(name);
}

}  // namespace

Name originalName(const ast::UseClause& clause, Name name) {
  using Filter = ast::UseClause::Filter;
  for (const ast::Rename& rename : clause.names) {
    if ((rename.alias.empty() ? rename.name : rename.alias) == name)
      return clause.filter == Filter::Only ? rename.name : Name();
  }
  return clause.filter == Filter::Only ? Name() : name;
}

const Value& importTarget(Context& context, Scope* scope, Import& entry) {
  if (!entry.target) {
    const SaveAndRestore guard(entry.isResolving, true);
    const SaveAndRestore open(context.names.openImports, context.names.openImports + 1);
    const SaveAndRestore loud(context.silence, 0);
    Value target;
    attempt(context, [&] { target = followPath(context, scope, *entry.clause, entry.clause->path.size()); });
    entry.target = target;
    attempt(context, [&] { checkListedNames(context, *scope, *entry.clause, target); });
    if (entry.statement->isImport)
      attempt(context, [&] { checkImportPath(context, *scope, *entry.clause, target); });
  }
  return *entry.target;
}

bool importsMethod(Context& context, Scope* scope, const Proc& method) {
  const Name type = ast::receiverName(*method.declaration);
  Visited visited;
  std::vector<Scope*> waiting = {scope};
  while (!waiting.empty()) {
    Scope* from = waiting.back();
    waiting.pop_back();
    for (Import& entry : from->imports) {
      const ast::UseClause& clause = *entry.clause;
      if (entry.isResolving || (from != scope && !entry.statement->isPublic)) continue;
      if (entry.statement->isImport && clause.path.back() == type) return true;
      const Value& target = importTarget(context, from, entry);
      const bool opens = !entry.statement->isImport || clause.filter == ast::UseClause::Filter::Only;
      const bool isListed = std::ranges::any_of(clause.names, [&](const ast::Rename& each) {
        return type.empty() || each.name == type || each.name == method.declaration->name;
      });
      if (!target.is(ValueKind::Module) || !opens ||
          isListed != (clause.filter == ast::UseClause::Filter::Only))
        continue;
      if (target.module->scope == method.scope) return true;
      if (visited.insert(target.module->scope).second) waiting.push_back(target.module->scope);
    }
  }
  return false;
}

Symbol* findSymbol(Context& context, Scope* scope, Name name) {
  for (; scope != nullptr; scope = scope->parent) {
    if (Symbol* symbol = searchScope(context, scope, name)) return symbol;
  }
  return nullptr;
}

Value findName(Context& context, Name name, Span span) {
  Scope* start = context.frame->scope;
  for (Scope* scope = start; scope != nullptr; scope = scope->parent) {
    if (Symbol* symbol = searchScope(context, scope, name)) {
      const Value value = valueOf(context, *symbol, name, start, span);
      return value.is(ValueKind::Data) || value.is(ValueKind::Pack)
                 ? crossInto(context, start, scope, *symbol, value)
                 : value;
    }
    if (scope->hasReceiver && isImpliedMember(context, scope->symbols.at("this")->value, name)) {
      // A `with` clause may have declared `this` again.
      Symbol* self = findSymbol(context, start, "this");
      if (self->scope->hasReceiver) self = scope->symbols.at("this");
      Value object = crossInto(context, start, self->scope, *self, self->value);
      object.span = span;
      return memberOf(context, object, name, span);
    }
    if (scope->module->scope == scope && scope->module->declaration->name == name &&
        !scope->module->declaration->isImplicit) {
      return {.kind = ValueKind::Module, .span = span, .module = scope->module};
    }
  }
  if (!visibleProcs(context, start, name).empty())
    return {.kind = ValueKind::Procs, .span = span, .scope = start, .name = name};
  if (isAutomaticModule(name))
    return {.kind = ValueKind::Module, .span = span, .module = loadLibraryModule(context, name)};
  Value builtin = builtinType(context, name);
  builtin.span = span;
  return builtin;
}

Value lookUp(Context& context, Name name, Span span) {
  const Value value = findName(context, name, span);
  if (!value.is(ValueKind::None) || findSymbol(context, context.frame->scope, name) != nullptr) return value;
  std::vector<Name> known = {"int", "uint", "real", "bool", "string", "range", "domain"};
  for (const Scope* scope = context.frame->scope; scope != nullptr; scope = scope->parent) {
    collectNames(scope, known);
    if (scope->hasReceiver) collectMemberNames(context, scope->symbols.at("this")->value, known);
    for (const Import& entry : scope->imports) {
      if (entry.target && entry.target->is(ValueKind::None)) throw Abandon();
      if (entry.target && entry.target->is(ValueKind::Module))
        collectNames(entry.target->module->scope, known);
    }
    for (size_t i = 0; scope->statements != nullptr && i < scope->statements->size(); ++i) {
      const auto* later = (*scope->statements)[i]->as<ast::Variables>();
      if (later != nullptr && std::any_of(later->declarators.begin(), later->declarators.end(),
                                          [&](const auto& each) { return each.pattern.name == name; })) {
        fail(context, {&code::kUninitialized,
                       span,
                       concat("'", name, "' is used before its declaration"),
                       {{later->span, "it is declared here"}}});
      }
    }
  }
  failForUnknownName(context, name, span, known);
}

bool showsName(Context& context, Module* module, Name name) {
  Symbols found;
  Visited visited;
  searchModule(context, module, name, visited, found);
  return !found.empty();
}

Value lookUpIn(Context& context, Module* module, Name name, Span span) {
  Symbols found;
  Visited visited;
  searchModule(context, module, name, visited, found);
  const bool exists = module->scope->symbols.contains(name);
  if (Symbol* hidden = found.empty() ? privateSymbol(context, *module, *context.frame->scope, name) : nullptr)
    found.push_back(hidden);
  if (!found.empty())
    return valueOf(context, exists || module->isLibrary ? *found[0] : *theOne(context, name, found), name,
                   module->scope, span);
  // What core has may be named through its module in Chapel: `Math.sqrt`, `IO.fileWriter`.
  if (const auto inCore = context.core->symbols.find(name);
      inCore != context.core->symbols.end() && context.sources.isLibrary(module->declaration->span))
    return valueOf(context, *inCore->second, name, context.core, span);
  if (const Value builtin = builtinType(context, name);
      builtin.is(ValueKind::Pattern) && context.sources.isLibrary(module->declaration->span))
    return builtin;
  std::vector<Name> known;
  collectNames(module->scope, known);
  const Name owner = module->declaration->name;
  if (exists)
    fail(context, code::kUnknownMember, span, concat("'", name, "' is private to the module '", owner, "'"));
  fail(context, code::kUnknownMember, span, concat("the module '", owner, "' has no '", name, "'"),
       suggestion(name, known));
}

std::vector<Procs> visibleProcs(Context& context, Scope* scope, Name name) {
  std::vector<Procs> levels;
  Scope* const start = scope;
  const auto addLevel = [&](const Symbols& symbols) {
    Procs procs;
    for (const Symbol* symbol : symbols) {
      if (procs.empty()) {
        procs = symbol->procs;
        continue;
      }
      const llvm::SmallPtrSet<Proc*, 8> known(llvm::from_range, procs);
      llvm::copy_if(symbol->procs, std::back_inserter(procs),
                    [&](Proc* proc) { return !known.contains(proc); });
    }
    if (!procs.empty()) levels.push_back(std::move(procs));
  };
  for (; scope != nullptr; scope = scope->parent) {
    if (const auto entry = scope->symbols.find(name); entry != scope->symbols.end())
      addLevel({entry->second});
    for (const Symbols& symbols : imported(context, scope, name)) addLevel(symbols);
  }
  return levels.empty() ? procsAtInstantiation(context, start, name) : levels;
}

std::vector<Procs> procsAtInstantiation(Context& context, Scope* scope, Name name) {
  while (scope != nullptr && scope->instance == nullptr) scope = scope->parent;
  if (scope == nullptr) {
    // A default argument is instantiated by its call too.
    Scope* const call = context.frame->callScope;
    const SaveAndRestore<Scope*> once(context.frame->callScope, nullptr);
    return call != nullptr ? procsForCall(context, call, name) : std::vector<Procs>();
  }
  Instance& instance = *scope->instance;
  if (const auto known = instance.foundAtCall.find(name); known != instance.foundAtCall.end())
    return known->second;
  return instance.foundAtCall[name] = procsForCall(context, instance.callScope, name);
}

std::vector<Procs> procsForCall(Context& context, Scope* scope, Name name) {
  std::vector<Procs> levels = visibleProcs(context, scope, name);
  for (Procs& level : procsAtInstantiation(context, scope, name)) {
    if (std::ranges::find(levels, level) == levels.end()) levels.push_back(std::move(level));
  }
  return levels;
}

void addToIndex(Context& context, Span use, Span definition, Name name, Intent intent, const Value& value) {
  if (!context.input.keepsReferences || context.sources.isLibrary(use)) return;
  std::string description = describe(value);
  if (value.is(ValueKind::Type)) description = concat("type ", name, " = ", value.type);
  if (value.is(ValueKind::Data)) {
    const Name variable = intent == Intent::Ref ? "ref " : "var ";
    const Name keyword = value.isMutable || value.frozenBy != nullptr ? variable : "const ";
    description = value.isParam ? concat("param ", name, ": ", value.type, " = ", spell(context, value))
                                : concat(keyword, name, ": ", value.type);
  }
  context.resolved.references.push_back({use, definition, std::move(description), value.type});
}

}  // namespace toyc::sema
