#pragma once

#include "sema/resolve/interface/analysis.h"

/// Declaring names and finding them.
namespace toyc::sema {

/// Adds a symbol to a scope, or completes the one that a module reserved for it.
Symbol* define(Context& context, Scope* scope, Name name, Span span, Value value);
/// Declares the procs, types, modules and imports of a block, which are visible throughout it.
void declareAhead(Context& context, Scope* scope, const std::vector<const ast::Stmt*>& statements);
/// Declares the modules of a file.
void addFile(Context& context, const ast::File& file, bool isCore);
/// Whether this file of `core` is a module of Chapel's, which a program may name with no `use`.
bool isAutomaticModule(Name name);
/// Finds and declares a top-level module on first use: the program's own, or else one that the library shows.
/// Null if there is none.
Module* loadModule(Context& context, Name name);
/// The same for the library's code, which sees its internal modules and none of the program's.
Module* loadLibraryModule(Context& context, Name name);
/// Analyzes a module-level declaration, if that has not been done.
void resolve(Context& context, Global& global);
/// The original of what a filter makes visible as `name`; empty if none.
Name originalName(const ast::UseClause& clause, Name name);
/// What a `use` or `import` clause names.
const Value& importTarget(Context& context, Scope* scope, Import& entry);

/// Whether this scope's own `use` and `import` statements bring in a method that a module declares outside
/// its type.
bool importsMethod(Context& context, Scope* scope, const Proc& method);
/// The nearest symbol with this name, not counting members of `this`.
Symbol* findSymbol(Context& context, Scope* scope, Name name);
/// The meaning of a name in the current scope. None if it is not declared.
Value findName(Context& context, Name name, Span span);
/// The same, with an error that suggests a spelling.
Value lookUp(Context& context, Name name, Span span);
/// The meaning of `module.name`.
Value lookUpIn(Context& context, Module* module, Name name, Span span);
/// Whether `use module` makes this name visible.
bool showsName(Context& context, Module* module, Name name);
/// The procs with this name that a scope sees: one list for each level, nearest first.
std::vector<Procs> visibleProcs(Context& context, Scope* scope, Name name);
/// "did you mean...?", or empty if no name is close.
std::string suggestion(Name name, const std::vector<Name>& known);
/// Tells the editor what the name at `use` means.
void addToIndex(Context& context, Span use, Span definition, Name name, Intent intent, const Value& value);

/// The procs with this name that the call which instantiated the generic proc around a scope sees.
std::vector<Procs> procsAtInstantiation(Context& context, Scope* scope, Name name);
/// Those that the scope sees, and then those.
std::vector<Procs> procsForCall(Context& context, Scope* scope, Name name);

// extensions.cpp

/// Whether code in this scope sees a method or operator that is declared away from its type.
bool seesExtension(Context& context, Scope* scope, const Proc& extension);

// declaration_rules.cpp

void checkDeclarations(Context& context, const ast::Module& module);

// modules.cpp

/// The one `main` of these modules, or null.
Proc* findMain(Context& context, const std::vector<Module*>& modules);
/// Emits the top-level code of `main`'s module, after that of the modules that it uses. With no `main`, does
/// so for each of `modules` that is inside no other.
void initializeModules(Context& context, const std::vector<Module*>& modules, const Proc* main);

}  // namespace toyc::sema
