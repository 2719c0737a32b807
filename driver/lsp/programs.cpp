#include "driver/lsp/programs.h"

#include <algorithm>

#include "driver/errors.h"
#include "driver/process.h"

namespace toyc::driver {
namespace {

/// A module that very many programs use is analysed in this many.
constexpr size_t kMostPrograms = 16;

/// The files that may use this one, directly or not, to judge by the modules' names.
std::set<Path> findUsers(Workspace& workspace, const Path& file) {
  std::vector<DocumentPointer> others;
  for (const Path& path : workspace.sourceFiles()) {
    if (DocumentPointer document = workspace.document(path)) others.push_back(std::move(document));
  }
  std::set<Path> users = {file};
  for (std::vector<Path> waiting = {file}; !waiting.empty();) {
    const Path name = waiting.back().stem();
    waiting.pop_back();
    for (const DocumentPointer& other : others) {
      if (users.contains(other->path()) || !llvm::StringRef(other->text()).contains(name.string()) ||
          std::ranges::none_of(modulesUsedBy(*other),
                               [&](const Path& used) { return used.filename() == name; }))
        continue;
      users.insert(waiting.emplace_back(other->path()));
    }
  }
  return users;
}

/// Other flags are left out, since some would run commands.
void addSavedFlags(Workspace& workspace, ProgramSources& program) {
  const Path main = program.main();
  const DocumentPointer saved = workspace.document(Path(main).replace_extension(".compopts"));
  if (saved == nullptr) return;
  std::vector<std::string> arguments =
      splitArguments(llvm::StringRef(saved->sources().line(1, 1)).split('#').first);
  arguments.push_back(main);
  const auto inFolder = [&](const Path& path) { return (main.parent_path() / path).lexically_normal(); };
  try {
    const Invocation invocation = parseCommandLine(arguments);
    for (const std::string& folder : invocation.modulePath) program.modulePath.push_back(inFolder(folder));
    for (const auto& [name, value] : invocation.settings) program.settings[name] = value;
    for (const std::string& operand : llvm::drop_end(invocation.operands)) {
      if (isSourceFile(operand)) program.operands.push_back(inFolder(operand));
    }
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): `toyc test` reports it
  }
}

DocumentPointer findModule(Workspace& workspace, const ProgramSources& program, const Path& name) {
  for (const Path& folder : program.folders()) {
    for (const char* suffix : kSourceSuffixes) {
      if (DocumentPointer found = workspace.document((folder / name).concat(suffix))) return found;
    }
  }
  return nullptr;
}

ProgramSources programFrom(Workspace& workspace, const Path& main, const Invocation& flags) {
  ProgramSources program{.operands = {main}, .modulePath = flags.modulePath, .settings = flags.settings};
  addSavedFlags(workspace, program);
  std::vector<DocumentPointer> waiting;
  for (const std::string& operand : program.operands) waiting.push_back(workspace.document(operand));
  while (!waiting.empty()) {
    const DocumentPointer document = waiting.back();
    waiting.pop_back();
    if (document == nullptr || !program.documents.emplace(document->path(), document).second) continue;
    for (const Path& name : modulesUsedBy(*document)) waiting.push_back(findModule(workspace, program, name));
  }
  return program;
}

/// Whether it has a `main`, or else top-level code that does more than declare.
int likelihoodOfMain(const Document& document) {
  int likelihood = 0;
  for (const Declaration& declaration : document.syntax().index.declarations) {
    if (declaration.proc() != nullptr && declaration.name == "main") return 2;
    if (declaration.module() != nullptr &&
        llvm::any_of(declaration.module()->statements, [](const ast::Stmt* each) {
          using enum ast::StmtKind;
          return llvm::is_contained({Expression, Loop, On, While}, each->kind);
        }))
      likelihood = 1;
  }
  return likelihood;
}

}  // namespace

std::set<Path> modulesUsedBy(const Document& document) {
  std::set<Path> names;
  const FileIndex& index = document.syntax().index;
  for (const Import& entry : index.imports) {
    for (const ast::UseClause& clause : entry.statement->clauses) names.emplace(clause.path.front());
  }
  for (const Declaration& declaration : index.declarations) {
    if (declaration.module() == nullptr) continue;
    Path path = declaration.name;
    if (!declaration.module()->isIncluded) names.erase(path);
    for (const Declaration* outer = declaration.parent; outer != nullptr; outer = outer->parent)
      path = outer->name / path;
    if (declaration.module()->isIncluded) names.insert(path);
  }
  return names;
}

std::vector<Path> ProgramSources::folders() const {
  std::vector<Path> all;
  for (const std::string& operand : operands) all.push_back(Path(operand).parent_path());
  llvm::append_range(all, modulePath);
  return all;
}

std::vector<ProgramSources> findPrograms(Workspace& workspace, const Path& file, const Invocation& flags) {
  std::vector<ProgramSources> candidates;
  for (const Path& user : findUsers(workspace, file)) {
    ProgramSources program = programFrom(workspace, user, flags);
    if (program.documents.contains(file) && program.documents.contains(user))
      candidates.push_back(std::move(program));
  }
  const std::set<Path> open = workspace.openFiles();
  const auto rank = [&](const ProgramSources& program) {
    return std::tuple(likelihoodOfMain(*program.documents.at(program.main())), open.contains(program.main()),
                      program.documents.size());
  };
  // Of modules that use each other, the likeliest stands for all.
  const auto absorbs = [&](const ProgramSources& outer, const ProgramSources& inner) {
    return outer.documents.contains(inner.main()) &&
           (!inner.documents.contains(outer.main()) || &outer < &inner);
  };
  std::ranges::stable_sort(candidates, std::greater(), rank);
  std::vector<ProgramSources> programs;
  for (const ProgramSources& candidate : candidates) {
    if (programs.size() < kMostPrograms && std::ranges::none_of(candidates, [&](const ProgramSources& other) {
          return absorbs(other, candidate);
        }))
      programs.push_back(candidate);
  }
  return programs;
}

}  // namespace toyc::driver
