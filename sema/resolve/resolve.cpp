#include "sema/resolve/resolve.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/BuryPointer.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/following.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/overrides.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

/// Returns its status.
const ir::Expr* callMain(Context& context, Proc* main) {
  const ir::Expr* status = context.build().constant(0, context.types.integer(32));
  if (main == nullptr) return status;
  context.build().span = main->declaration->nameSpan;
  context.program.takesArguments = !main->declaration->formals.empty();
  const bool succeeded = attempt(context, [&] {
    Call call{.name = "main"};
    if (context.program.takesArguments) call.arguments.push_back({{}, callCore(context, "_arguments", {})});
    const Value result = callProcs(context, {{main}}, call);
    if (!result.is(ValueKind::None))
      status = context.build().snapshot(context.build().convert(asInteger(context, result), status->type));
  });
  context.abandoned += succeeded ? 0 : 1;
  return status;
}

void drain(Context& context, std::deque<std::function<void()>>& work) {
  while (!work.empty()) {
    const std::function<void()> next = std::move(work.front());
    work.pop_front();
    attempt(context, next);
  }
}

/// Analyzes the bodies that waited, and the overrides that the classes made so far need.
void finishWork(Context& context) {
  do {
    drain(context, context.agenda.postponed);
  } while (extendDispatches(context) || !context.agenda.postponed.empty());
}

/// This searches the whole program, so it waits until there is nothing else to do.
bool findsLiveLinks(Context& context) {
  return !context.diagnostics.hasErrors() && resolveLiveLinks(context);
}

template <class Node>
bool passesArguments(const Node& node) {
  bool found = false;
  if constexpr (std::is_same_v<Node, ast::Expr>) {
    const auto* call = node.template as<ast::Call>();
    found = node.kind == ast::ExprKind::New || (call != nullptr && !call->arguments.empty());
  }
  const auto visit = [&](const auto& child) { found = found || passesArguments(child); };
  ast::forEachChild(node, visit, visit);
  return found;
}

/// Whether a record's initializer passes `this`, or something that a method of it gives, before `init this`.
bool mayUseThisEarly(Context& context, const ast::Block& body) {
  const auto end = std::ranges::find(body.statements, ast::StmtKind::InitThis, &ast::Stmt::kind);
  return end != body.statements.end() &&
         std::any_of(body.statements.begin(), end, [&](const ast::Stmt* statement) {
           const ast::Call* call = ast::callOf(*statement);
           return call != nullptr &&
                  llvm::is_contained(
                      llvm::map_range(context.names.bindings(call->span).mentionsIn(call->span),
                                      std::mem_fn(&Mention::name)),
                      "this");
         });
}

/// Such a proc exists to refuse or warn its callers, and with none there is nobody to tell.
bool blamesCaller(const ast::Block& body) {
  return std::ranges::any_of(body.statements, [](const ast::Stmt* statement) {
    const ast::Call* call = ast::callOf(*statement);
    const auto* callee = call != nullptr ? call->callee->as<ast::Identifier>() : nullptr;
    return callee != nullptr && (callee->name == "compilerError" || callee->name == "compilerWarning");
  });
}

void checkUnused(Context& context) {
  const size_t known = context.arena.instances.size();
  for (size_t i = 0; i < context.arena.procs.size(); ++i) {
    Proc& proc = context.arena.procs[i];
    // An initializer's rules hold whether or not anything calls it, but its calls need not resolve until
    // then.
    const ast::Block* body = proc.declaration->body;
    if (body != nullptr && blamesCaller(*body)) continue;
    const bool isWanted = context.input.checksUncalled ||
                          (proc.declaration->name == "init" && body != nullptr &&
                           (!passesArguments<ast::Stmt>(*body) || mayUseThisEarly(context, *body)));
    if (isWanted && proc.scope->frame == nullptr && !context.sources.isLibrary(proc.declaration->span))
      attempt(context, [&] { probe(context, [&] { checkUncalled(context, proc); }); });
  }
  for (size_t i = 0; i < context.arena.aggregates.size() && !context.diagnostics.hasErrors(); ++i) {
    Aggregate& type = context.arena.aggregates[i];
    const ast::Aggregate& declaration = *type.declaration;
    if (!declaration.span.valid() || context.sources.isLibrary(declaration.span) || declaration.isClass ||
        declaration.isInterface || declaration.isExtern || type.scope->frame != nullptr)
      continue;
    context.build().span = declaration.nameSpan;
    attempt(context, [&] { probe(context, [&] { typeNamedBy(context, type); }); });
  }
  if (context.arena.instances.size() == known && context.agenda.postponed.empty()) return;
  do {
    finishWork(context);
  } while (findsLiveLinks(context));
}

void checkSettings(Context& context) {
  for (const auto& [name, value] : context.input.settings) {
    // A config of the library is declared only if it is used.
    const bool isLibrarys = std::any_of(
        context.arena.modules.begin(), context.arena.modules.end(),
        [&](const Module& module) { return module.isLibrary && module.scope->symbols.contains(name); });
    if (!context.names.usedSettings.contains(name) && !isLibrarys)
      report(context, {&code::kUnknownConfig, value->span,
                       concat("-s sets '", name, "', but the program has no such config")});
  }
}

void analyzeProgram(Context& context) {
  tree::Builder& build = context.build();
  for (const ast::File* file : context.input.core) addFile(context, *file, true);
  const size_t coreModules = context.arena.modules.size();
  for (const ast::File* file : context.input.files) addFile(context, *file, false);
  std::vector<Module*> modules;
  for (size_t i = coreModules; i < context.arena.modules.size(); ++i)
    modules.push_back(&context.arena.modules[i]);
  if (const Name wanted = context.input.mainModule; !wanted.empty()) {
    std::erase_if(modules, [&](const Module* module) { return module->declaration->name != wanted; });
    if (modules.empty()) {
      report(context, {&code::kUnknownModule,
                       {},
                       concat("'--main-module' names '", wanted,
                              "', but no file on the command line has that module")});
    }
  }
  // Tasks may use the modules' variables, so they end before those are released.
  const ir::Expr* tasks =
      build.callRuntime("toy_begin_group", context.types.pointer(context.types.voidType(), true),
                        {build.boolean(true)}, "gpu-task");
  Proc* main = findMain(context, modules);
  initializeModules(context, modules, main);
  const ir::Expr* status = callMain(context, main);
  build.span = {};
  build.callRuntime("toy_end_group", context.types.voidType(), {tasks}, "gpu-task");
  build.append(tree::Return{status});
  noteExit(context, 0);
  // Releases, and the work that waited, may use more of the library's globals, which end last.
  do {
    build.span = {};
    attempt(context, [&] { endCleanups(context, 0); });
    resolveCopies(context, *build.block);
    finishWork(context);
    context.frame->cleanups = std::exchange(context.agenda.libraryEnd, {});
  } while (!context.frame->cleanups.empty() || findsLiveLinks(context));
  checkUnused(context);
  drain(context, context.agenda.finalChecks);
  if (!context.diagnostics.hasErrors()) checkSettings(context);
}

void resolveOnce(Context& context) {
  tree::Program& resolved = context.resolved;
  ir::Program& program = resolved.output;
  context.core = makeScope(context, nullptr);
  program.entry = program.makeFunction({}, program.types.integer(32));
  tree::Block& body = resolved.define(program.entry);
  try {
    inFrame(context, program.entry, &body, context.core, [&] {
      analyzeProgram(context);
      checkGenericOverrides(context);
    });
  } catch (const Stop&) {
    assert(context.diagnostics.hasErrors());
  }
  body.insert(body.begin(), context.agenda.libraryStart.begin(), context.agenda.libraryStart.end());
}

}  // namespace

void resolveProgram(const Input& input, const Sources& sources, Diagnostics& diagnostics,
                    tree::Program& resolved) {
  // Each round but the last refutes an assumption, of which a program has only so many.
  for (Refutations known;; resolved.clear()) {
    Diagnostics found;
    auto owner = std::make_unique<Context>(input, sources, found, resolved);
    Context& context = *owner;
    context.refutations = known;
    resolveOnce(context);
    for (auto& [span, refuted] : context.newRefutations) known[span].merge(refuted);
    if (known != context.refutations) continue;
    for (const Diagnostic& diagnostic : found.all()) diagnostics.report(diagnostic);
    if (input.endsSoon) llvm::BuryPointer(std::move(owner));
    return;
  }
}

}  // namespace toyc::sema
