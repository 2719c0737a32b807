#include "sema/sema.h"

#include <algorithm>

#include "ir/walk.h"
#include "sema/aggregates.h"
#include "sema/calls.h"
#include "sema/conversions.h"
#include "sema/linking.h"
#include "sema/names.h"
#include "sema/objects.h"
#include "sema/ownership.h"
#include "sema/statements.h"

namespace toyc::sema {
namespace {

void initialize(Context& context, Module& module);

/// Initializes the modules that a module uses anywhere in its text.
void initializeUsed(Context& context, Module& module) {
  for (const ast::Use* use : context.facts.uses(module.declaration->span)) {
    for (const ast::UseClause& clause : use->clauses) {
      const auto own = module.scope->symbols.find(clause.path[0]);
      Module* used = own != module.scope->symbols.end() ? own->second->value.module
                                                        : loadModule(context, clause.path[0]);
      for (size_t i = 1; used != nullptr; ++i) {
        initialize(context, *used);
        const auto inner =
            i < clause.path.size() ? used->scope->symbols.find(clause.path[i]) : used->scope->symbols.end();
        used = inner != used->scope->symbols.end() ? inner->second->value.module : nullptr;
      }
    }
  }
}

void initialize(Context& context, Module& module) {
  if (module.isLibrary || std::exchange(module.isInitialized, true)) return;
  Frame& frame = *context.frame;
  initializeUsed(context, module);
  const SaveAndRestore inside(frame.scope, module.scope);
  for (const ast::Stmt* statement : module.declaration->statements) {
    if (const auto global = context.globalOf.find(statement); global != context.globalOf.end()) {
      resolve(context, *global->second);
      frame.build.append(global->second->code);
      frame.cleanups.insert(frame.cleanups.end(), global->second->cleanups.begin(),
                            global->second->cleanups.end());
      frame.tracked.insert(frame.tracked.end(), global->second->tracked.begin(),
                           global->second->tracked.end());
    } else if (const auto* nested = statement->as<ast::Module>()) {
      if (Module* inner = module.scope->symbols.at(nested->name)->value.module) initialize(context, *inner);
    } else {
      analyzeStatement(context, *statement);
      frame.hasLeft = false;
    }
  }
  const auto deinit = module.scope->symbols.find("deinit");
  if (deinit == module.scope->symbols.end() || deinit->second->procs.empty()) return;
  addCleanup(context, [&context, &symbol = *deinit->second] {
    const SaveAndRestore at(context.build().span, symbol.span);
    callProcs(context, {symbol.procs}, {.name = "deinit"});
  });
}

/// Runs the first `main` of the modules that the command line names, and returns its status.
const ir::Expr* callMain(Context& context, const std::vector<Module*>& modules) {
  const ir::Expr* status = context.build().constant(0, context.types.integer(32));
  const auto owner = std::find_if(modules.begin(), modules.end(), [](const Module* module) {
    return module->scope->symbols.contains("main") && !module->scope->symbols.at("main")->procs.empty();
  });
  if (owner == modules.end()) return status;
  Proc* main = (*owner)->scope->symbols.at("main")->procs[0];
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
    drain(context, context.postponed);
  } while (extendDispatches(context) || !context.postponed.empty());
}

void checkUnused(Context& context) {
  for (size_t i = 0; i < context.procs.size(); ++i) {
    Proc& proc = context.procs[i];
    if (proc.scope->frame == nullptr && !context.sources.isLibrary(proc.declaration->span))
      attempt(context, [&] { probe(context, [&] { checkUncalled(context, proc); }); });
  }
  finishWork(context);
}

void checkSettings(Context& context) {
  for (const auto& [name, value] : context.input.settings) {
    // A config of the library is declared only if it is used.
    const bool isLibrarys = std::any_of(
        context.modules.begin(), context.modules.end(),
        [&](const Module& module) { return module.isLibrary && module.scope->symbols.contains(name); });
    if (!context.usedSettings.contains(name) && !isLibrarys)
      report(context, {&code::kUnknownConfig, value->span,
                       concat("-s sets '", name, "', but the program has no such config")});
  }
}

void analyzeProgram(Context& context) {
  ir::Builder& build = context.build();
  for (const ast::File* file : context.input.core) addFile(context, *file, true);
  const size_t coreModules = context.modules.size();
  for (const ast::File* file : context.input.files) addFile(context, *file, false);
  std::vector<Module*> modules;
  for (size_t i = coreModules; i < context.modules.size(); ++i) modules.push_back(&context.modules[i]);
  // Tasks may use the modules' variables, so they end before those are released.
  const ir::Expr* tasks =
      callRuntime(context, "toy_begin_group", context.types.pointer(context.types.voidType(), true),
                  {build.boolean(true)}, "gpu-task");
  for (Module* module : modules) {
    if (module->scope->parent == context.core) initialize(context, *module);
  }
  const ir::Expr* status = callMain(context, modules);
  build.span = {};
  callRuntime(context, "toy_end_group", context.types.voidType(), {tasks}, "gpu-task");
  // Releases, and the work that waited, may use more of the library's globals, which end last.
  do {
    build.span = {};
    attempt(context, [&] { emitCleanups(context, 0); });
    context.frame->cleanups.clear();
    finishWork(context);
    context.frame->cleanups = std::exchange(context.libraryEnd, {});
  } while (!context.frame->cleanups.empty());
  build.span = {};
  build.append(ir::StmtKind::Return, {status});
  if (context.input.checksUncalled) checkUnused(context);
  drain(context, context.finalChecks);
  if (!context.diagnostics.hasErrors()) checkSettings(context);
}

void buildProgram(Context& context) {
  ir::Program& program = context.program;
  const Diagnostics& diagnostics = context.diagnostics;
  context.core = makeScope(context, nullptr);
  program.entry = program.makeFunction({}, program.types.integer(32));
  inFrame(context, program.entry, &program.entry->body, context.core, [&] { analyzeProgram(context); });
  if (diagnostics.hasErrors()) return;
  program.entry->body.insert(program.entry->body.begin(), context.libraryStart.begin(),
                             context.libraryStart.end());
  finishClasses(context);
  checkInitializationOrder(context);
  ir::keepReachableFunctions(program);
  const std::vector<ir::Variable*> globals = passOuterVariables(context);
  if (diagnostics.hasErrors()) return;
  inferConstants(program);
  makeGlobals(program, globals);
}

}  // namespace

void analyze(const Input& input, const Sources& sources, Diagnostics& diagnostics, ir::Program& program) {
  Context context(input, sources, diagnostics, program);
  try {
    buildProgram(context);
  } catch (const Stop&) {
    assert(diagnostics.hasErrors());
  }
}

}  // namespace toyc::sema
