#include "driver/compilation.h"

#include <algorithm>
#include <set>

#include "driver/errors.h"
#include "frontend/parse.h"
#include "frontend/walk.h"

namespace toyc::driver {
namespace {

/// Ends the analysis when a module turns out to have syntax errors: whatever it lacks would only give more.
struct FaultyModule {};

/// The first name of each `use` and `import`, and what the files declare that such a name could mean.
struct Uses {
  std::vector<ast::Name> used;
  std::set<ast::Name> declared;
  bool takesPublicOnly = false;

  void add(const ast::Stmt& statement) {
    if (const auto* module = statement.as<ast::Module>()) declared.insert(module->name);
    if (const auto* enumeration = statement.as<ast::Enum>()) declared.insert(enumeration->name);
    if (const auto* use = statement.as<ast::Use>(); use != nullptr && (use->isPublic || !takesPublicOnly)) {
      for (const ast::UseClause& clause : use->clauses) used.push_back(clause.path.front());
    }
    ast::forEachChild(statement, [](const ast::Expr&) {}, [&](const ast::Stmt& child) { add(child); });
  }

  void add(const ast::File& file) {
    for (const ast::Module* module : file.modules) add(*module);
  }
};

}  // namespace

Compilation::Compilation(const Installation& installation, const Invocation& invocation, Overlay overlay)
    : installation_(installation), invocation_(invocation), overlay_(std::move(overlay)) {}

/// Following each part of each path would take a thirtieth of a check's time.
Path Compilation::canonicalInLibrary(const Path& path) {
  Path& folder = libraryFolders_[path.parent_path()];
  if (folder.empty()) folder = std::filesystem::weakly_canonical(path.parent_path());
  return folder / path.filename();
}

const ast::File* Compilation::load(const Path& path, bool isLibrary) {
  const ast::File*& file =
      loaded_[isLibrary ? canonicalInLibrary(path) : std::filesystem::weakly_canonical(path)];
  if (file != nullptr) return file;
  const auto unsaved = overlay_.find(path);
  const SourceFile& source =
      sources_.add(path, unsaved != overlay_.end() ? unsaved->second : readFile(path), isLibrary);
  file = &trees_.emplace_back(isLibrary && input_.parseBody ? parseOutline(source, diagnostics_)
                                                            : parseFile(source, diagnostics_));
  if (!isLibrary) headers_.addFile(*ownFiles_.emplace_back(file));
  return file;
}

bool Compilation::parse() {
  for (const std::string& path : invocation_.operands) {
    if (!overlay_.contains(path) && !std::filesystem::exists(path) && !path.ends_with(".h")) {
      throw UsageError("'" + path + "' does not exist");
    }
    if (path.ends_with(".h")) headers_.addHeader(path, path);
    if (!isSourceFile(path)) continue;
    const size_t known = trees_.size();
    const ast::File* file = load(path, /*isLibrary=*/false);
    if (trees_.size() > known) input_.files.push_back(file);
  }
  return !diagnostics_.hasErrors();
}

const ast::File* Compilation::findIn(const Path& folder, std::string_view name, bool isLibrary) {
  for (const char* suffix : kSourceSuffixes) {
    const Path path = folder / (std::string(name) + suffix);
    if (std::error_code unreadable;
        !overlay_.contains(path) && !std::filesystem::is_regular_file(path, unreadable)) {
      missing_.insert(path);
      continue;
    }
    const size_t errors = diagnostics_.errorCount();
    const ast::File* file = load(path, isLibrary);
    if (diagnostics_.errorCount() > errors) throw FaultyModule{};
    return file;
  }
  return nullptr;
}

const ast::File* Compilation::findModule(std::string_view name) {
  std::vector<Path> folders;
  for (const ast::File* file : input_.files)
    folders.push_back(Path(sources_.file(file->id).path).parent_path());
  folders.insert(folders.end(), invocation_.modulePath.begin(), invocation_.modulePath.end());
  // C's libraries are bound in the way that a program would bind them.
  folders.push_back(installation_.modules() / "bindings");
  for (const Path& folder : folders) {
    if (const ast::File* file = findIn(folder, name, /*isLibrary=*/false)) return file;
  }
  return nullptr;
}

bool Compilation::parseUsedModules() {
  Uses uses;
  for (const ast::File* file : ownFiles_) uses.add(*file);
  try {
    for (size_t next = 0; next < uses.used.size(); ++next) {
      const ast::Name name = uses.used[next];
      const ast::File* file = uses.declared.insert(name).second ? findModule(name) : nullptr;
      if (file != nullptr) uses.add(*file);
    }
  } catch (const FaultyModule&) {
    return false;
  }
  return true;
}

void Compilation::loadCore() {
  if (!input_.core.empty()) return;
  for (const Path& path : sourcesIn(installation_.modules() / "core"))
    input_.core.push_back(load(path, /*isLibrary=*/true));
}

std::vector<std::string_view> Compilation::libraryModules() {
  for (const Path& path : sourcesIn(installation_.modules())) {
    if (!path.stem().string().starts_with('_')) libraryModules_.insert(path.stem());
  }
  return {libraryModules_.begin(), libraryModules_.end()};
}

std::vector<const ast::File*> Compilation::filesWithLibrary() {
  loadCore();
  Uses uses{.used = {"CTypes"}};
  std::vector<const ast::File*> files = ownFiles_;
  for (const ast::File* file : files) uses.add(*file);
  uses.takesPublicOnly = true;
  for (size_t next = 0; next < uses.used.size(); ++next) {
    for (const Path& folder : {installation_.modules(), installation_.modules() / "internal"}) {
      const ast::File* file = findIn(folder, uses.used[next], /*isLibrary=*/true);
      if (file == nullptr || std::ranges::count(files, file) != 0) continue;
      files.push_back(file);
      uses.add(*file);
    }
  }
  files.insert(files.end(), input_.core.begin(), input_.core.end());
  return files;
}

std::set<Path> Compilation::inputs() const {
  std::set<Path> paths = tools_.inputs();
  const auto add = [&](const Path& path) { paths.insert(std::filesystem::absolute(path)); };
  for (const auto& [path, file] : loaded_) add(sources_.file(file->id).path);
  std::ranges::for_each(missing_, add);
  std::ranges::for_each(headers_.paths(), add);
  for (const std::string& requirement : program_.requirements) {
    if (!requirement.starts_with('-')) add(requirement);
  }
  return paths;
}

void Compilation::parseSettings() {
  for (const auto& [name, text] : invocation_.settings) {
    Diagnostics problems;
    const ast::Expr* value =
        parseExpression(sources_.add("<-s " + name + ">", text), trees_.emplace_back(), problems);
    if (value == nullptr) {
      throw UsageError("the value of '-s " + name + "' is not an expression (a string needs its quotes): " +
                       problems.all().front().message);
    }
    input_.settings[name] = value;
  }
}

void Compilation::completeProc(const ast::ProcDecl& proc) {
  const size_t errors = diagnostics_.errorCount();
  parseBody(proc, sources_.file(proc.span.file), deferredBodies_, diagnostics_);
  if (diagnostics_.errorCount() > errors) throw FaultyModule{};
}

bool Compilation::analyze(bool keepsReferences) {
  // An editor shows the library's code too.
  if (!keepsReferences) input_.parseBody = [this](const ast::ProcDecl& proc) { completeProc(proc); };
  parseSettings();
  loadCore();
  if (diagnostics_.hasErrors()) return false;

  input_.findModule = [this](std::string_view name) { return findModule(name); };
  input_.findLibraryModule = [this](std::string_view path) {
    return findIn(installation_.modules(), path, /*isLibrary=*/true);
  };
  input_.listLibraryModules = [this] { return libraryModules(); };
  input_.cHeaders = &headers_;
  input_.mainModule = invocation_.mainModule;
  input_.permitsUnhandledErrors = invocation_.permitsUnhandledErrors;
  input_.checks = invocation_.checks;
  input_.checksUncalled = invocation_.command == Command::Check;
  input_.endsSoon = input_.checksUncalled && !keepsReferences;
  input_.keepsReferences = keepsReferences;
  input_.keepsNames = invocation_.lowering.debugInfo;
  try {
    sema::analyze(input_, sources_, diagnostics_, resolved_);
  } catch (const FaultyModule&) {
    return false;
  }
  headers_.addComputedHeaders();
  return !diagnostics_.hasErrors();
}

}  // namespace toyc::driver
