// Which modules run their top-level code, and in what order.

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/distributions.h"
#include "sema/resolve/interface/externs.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

Module* submodule(const Module& module, Name name) {
  const auto found = module.scope->symbols.find(name);
  return found != module.scope->symbols.end() ? found->second->value.module : nullptr;
}

/// Adds the modules directly inside `outer` that the node names, in the order of their first mentions.
template <class Node>
void findNamed(const Node& node, const Module& outer, bool isInside, std::vector<Module*>& found) {
  const auto visit = [&](const auto& child) { findNamed(child, outer, isInside, found); };
  ast::forEachChild(node, visit, visit);
  if constexpr (std::is_same_v<Node, ast::Expr>) {
    const auto* member = node.template as<ast::Member>();
    const auto* bare = node.template as<ast::Identifier>();
    if (member == nullptr && bare == nullptr) return;
    const Name name = member != nullptr ? member->name : bare->name;
    Module* inner = submodule(outer, name);
    // From outside, the bare name stands for the module that a `use` or an `import` names.
    const auto isMeant = [&](const Module* each) {
      return each == inner || (bare != nullptr && !isInside && each->declaration->name == name);
    };
    if (inner != nullptr && std::ranges::none_of(found, isMeant)) found.push_back(inner);
  }
}

class Initializer {
 public:
  explicit Initializer(Context& context) : context_(context) {}

  /// Marks the module as one that runs, with all that it needs.
  void plan(Module& module) {
    if (module.isLibrary || std::exchange(module.runs, true)) return;
    std::vector<Module*> used;
    if (module.parent != nullptr) used.push_back(module.parent);
    for (const ast::Stmt* statement : module.declaration->statements) findUses(module, *statement, used);
    for (size_t i = 0; i < used.size(); ++i) {
      if (used[i] != module.parent) findNamedSubmodules(module, *used[i], used);
    }
    for (Module* other : used) plan(*other);
    needs_[&module] = std::move(used);
    findNamedSubmodules(module, module, inPlace_);
    for (Module* inner : std::vector(inPlace_)) plan(*inner);
  }

  void run(Module& module) {
    const auto needs = needs_.extract(&module);
    if (needs.empty()) return;
    for (Module* other : needs.mapped()) run(*other);
    const SaveAndRestore inside(context_.frame->scope, module.scope);
    for (const ast::Stmt* statement : module.declaration->statements) run(module, *statement);
    const auto deinit = module.scope->symbols.find("deinit");
    if (deinit == module.scope->symbols.end() || deinit->second->procs.empty()) return;
    addCleanup(context_, [&context = context_, &symbol = *deinit->second] {
      const SaveAndRestore at(context.build().span, symbol.span);
      callProcs(context, {symbol.procs}, {.name = "deinit"});
    });
  }

 private:
  /// A module can name those inside itself, or inside one that it uses, with no `use` of their own.
  static void findNamedSubmodules(const Module& module, const Module& outer, std::vector<Module*>& found) {
    const auto isModule = [](const ast::Stmt* each) { return each->kind == ast::StmtKind::Module; };
    if (std::ranges::any_of(outer.declaration->statements, isModule))
      findNamed<ast::Stmt>(*module.declaration, outer, &outer == &module, found);
  }

  /// Anywhere in the module's own text.
  void findUses(Module& module, const ast::Stmt& statement, std::vector<Module*>& used) {
    if (statement.kind == ast::StmtKind::Module) return;
    if (const auto* use = statement.as<ast::Use>()) {
      for (const ast::UseClause& clause : use->clauses) follow(module, clause, used);
    }
    ast::forEachChild(
        statement, [](const ast::Expr&) {}, [&](const ast::Stmt& child) { findUses(module, child, used); });
  }

  void follow(Module& module, const ast::UseClause& clause, std::vector<Module*>& used) {
    Module* current = &module;
    for (size_t i = 0; i < clause.path.size() && current != nullptr; ++i) {
      const Name name = clause.path[i];
      if (name == "this") continue;
      Module* next = name == "super" ? current->parent : submodule(*current, name);
      for (size_t j = 0; i == 0 && next == nullptr && j < used.size(); ++j) {
        if (used[j] != module.parent) next = submodule(*used[j], name);
      }
      current = i == 0 && next == nullptr ? loadModule(context_, name) : next;
      if (current != nullptr) used.push_back(current);
    }
    for (const ast::Rename& each : clause.names) {
      Module* inner = current != nullptr ? submodule(*current, each.name) : nullptr;
      if (inner != nullptr && clause.filter == ast::UseClause::Filter::Only) used.push_back(inner);
    }
  }

  void run(Module& module, const ast::Stmt& statement) {
    Frame& frame = *context_.frame;
    if (declaresTypeOfC(statement)) return;
    releaseOnceInitialized(context_, statement);
    if (const auto found = context_.names.globalOf.find(&statement); found != context_.names.globalOf.end()) {
      Global& global = *found->second;
      resolve(context_, global);
      frame.build.splice(global.code);
      frame.cleanups.insert(frame.cleanups.end(), global.cleanups.begin(), global.cleanups.end());
      frame.tracked.insert(frame.tracked.end(), global.tracked.begin(), global.tracked.end());
    } else if (const auto* nested = statement.as<ast::Module>()) {
      if (const auto inner = std::ranges::find(inPlace_, submodule(module, nested->name));
          inner != inPlace_.end())
        run(**inner);
    } else {
      analyzeStatement(context_, statement);
      frame.hasLeft = false;
    }
  }

  Context& context_;
  /// For each module that has yet to run, those that must run before it.
  std::map<const Module*, std::vector<Module*>> needs_;
  /// Those that run where they stand in the module around them, which names them.
  std::vector<Module*> inPlace_;
};

}  // namespace

Proc* findMain(Context& context, const std::vector<Module*>& modules) {
  Proc* main = nullptr;
  for (const Module* module : modules) {
    const auto found = module->scope->symbols.find("main");
    for (size_t i = 0; found != module->scope->symbols.end() && i < found->second->procs.size(); ++i) {
      Proc* proc = found->second->procs[i];
      if (main == nullptr) main = proc;
      if (proc != main && (proc->scope != main->scope || proc->declaration->formals.size() <= 1))
        report(context, {&code::kRedefinition,
                         proc->declaration->nameSpan,
                         "the program has a 'main' already",
                         {{main->declaration->nameSpan, "it is declared here"}},
                         proc->scope != main->scope ? "choose one with '--main-module'" : ""});
    }
  }
  return main;
}

void initializeModules(Context& context, const std::vector<Module*>& modules, const Proc* main) {
  std::vector<Module*> roots = modules;
  std::erase_if(roots, [&](const Module* module) {
    return main != nullptr ? module != main->scope->module : module->parent != nullptr;
  });
  Initializer initializer(context);
  for (Module* module : roots) initializer.plan(*module);
  prepareForDistributions(context);
  for (Module* module : roots) initializer.run(*module);
}

}  // namespace toyc::sema
