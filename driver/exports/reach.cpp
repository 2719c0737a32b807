#include "driver/exports/reach.h"

#include <set>

#include "gpu_lower/model/effects.h"
#include "ir/walk.h"
#include "llvm/ADT/STLExtras.h"

namespace toyc::driver {
namespace {

using ast::Intent;

void addConstants(const ast::Module& module, std::set<Span>& constants) {
  for (const ast::Stmt* statement : module.statements) {
    if (const auto* inner = statement->as<ast::Module>()) addConstants(*inner, constants);
    const auto* variables = statement->as<ast::Variables>();
    if (variables == nullptr || variables->intent != Intent::Const) continue;
    for (const ast::Declarator& declarator : variables->declarators)
      constants.insert(declarator.pattern.span);
  }
}

/// Whether a constant of this type can lead to something that changes.
bool leadsToState(const ir::Type* type) {
  if (type->is(ir::TypeKind::Array)) return leadsToState(type->element);
  return type->is(ir::TypeKind::Class) || type->is(ir::TypeKind::Pointer) || type->is(ir::TypeKind::Atomic) ||
         llvm::any_of(type->fields, [](const ir::Field& field) { return leadsToState(field.type); });
}

void findTypes(const ir::Function& entry, const Export& exported, Reach& reach) {
  reach.argumentTypes.resize(exported.instances.empty() ? 0 : exported.formals.size());
  ir::forEachStmt(entry.body, [&](const ir::Stmt& stmt) {
    if (stmt.function != nullptr && stmt.function->name == "_giveResult" && reach.resultType == nullptr)
      reach.resultType = stmt.function->parameters[0]->type;
    for (const auto [position, type] : llvm::enumerate(reach.argumentTypes)) {
      if (type == nullptr && stmt.variable != nullptr && stmt.variable->name == valueName(position))
        type = stmt.variable->type;
    }
  });
}

void findWrites(ir::Function& entry, Reach& reach) {
  lower::EffectAnalysis analysis;
  ir::forEachBlock(entry.body, [&](ir::Block& block) {
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
      if ((*stmt)->function == nullptr || (*stmt)->function->name != "_takeArray") continue;
      const lower::Effects effects = analysis.of(ir::Block(stmt + 1, block.end()));
      reach.areWritten.push_back(llvm::any_of(effects.uses, [&](const lower::Use& use) {
        return use.writes && use.location.root == (*stmt)->variable &&
               use.location.kind != lower::LocationKind::Variable;
      }));
    }
  });
}

}  // namespace

Reach reachOf(const Export& exported, const ir::Program& program, const Sources& sources,
              std::span<const ast::File* const> files) {
  Reach reach;
  ir::FunctionSearch search(program);
  for (ir::Function* function : program.functions) {
    if (function->name != entryName(exported.number)) continue;
    search.add(function);
    findTypes(*function, exported, reach);
    if (exported.instances.size() == 1) findWrites(*function, reach);
  }
  search.follow({});
  std::set<Span> constants;
  for (const ast::File* file : files) {
    for (const ast::Module* module : file->modules) addConstants(*module, constants);
  }
  for (const ir::Function* function : search.found()) {
    const bool isEntry = function->name == entryName(exported.number);
    reach.prints |= function->isLibrary && function->name.starts_with("write");
    reach.usesState |=
        function->isExtern && (function->isLibrary ? function->cpuSymbol == "toy_take_handle" ||
                                                         function->cpuSymbol == "toy_give_object"
                                                   : !function->name.empty() && !function->isPure);
    ir::forEachStmt(function->body, [&](const ir::Stmt& stmt) {
      reach.changesLocale |= !isEntry && stmt.kind == ir::StmtKind::On;
    });
    ir::forEachExpr(function->body, [&](const ir::Expr* expr) {
      const ir::Variable* variable = expr->variable;
      if (variable != nullptr && variable->isGlobal && !variable->name.empty() &&
          !sources.isLibrary(variable->span))
        reach.usesState |= !constants.contains(variable->span) || leadsToState(variable->type);
    });
  }
  return reach;
}

}  // namespace toyc::driver
