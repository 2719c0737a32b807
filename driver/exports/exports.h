#pragma once

#include <span>
#include <string>
#include <vector>

#include "frontend/ast.h"
#include "frontend/diagnostics.h"

/// What other languages can call. Each export gets an entry: a proc, written in the language and added to the
/// export's module, that takes the caller's values with the module _Exports and makes the call.
namespace toyc::driver {

/// The text of types and defaults names other formals as an entry does.
struct ExportedFormal {
  /// Empty for a formal that unpacks a tuple.
  std::string name;
  ast::Intent intent = ast::Intent::Default;
  bool isArray = false;
  /// Of an array, that of its elements. Empty if it comes from the argument.
  std::string type;
  /// It has no type, and so may be an array.
  bool isUntyped = false;
  bool namesOtherFormal = false;
  /// What stands between an array's brackets, unless that is a query.
  std::string domain;
  /// 0 if it comes from the argument.
  unsigned rank = 0;
  /// As the proc's body suggests, or 0.
  unsigned likelyRank = 0;
  std::string defaultValue;

  bool isGeneric() const { return type.empty() || (isArray && rank == 0); }
};

/// What one formal is given.
struct ArgumentType {
  /// Empty for the formal's own, or its default's.
  std::string type;
  /// 0 unless it is an array.
  unsigned rank = 0;
  bool isStrided = false;
  bool isWritten = false;

  bool operator==(const ArgumentType&) const = default;
};
using Instance = std::vector<ArgumentType>;

struct Export {
  enum class Kind : uint8_t { Proc, Initializer, Method, Field };

  Kind kind = Kind::Proc;
  /// In the language. Empty for an initializer.
  std::string name;
  /// Of all but a Proc.
  std::string className;
  /// Unique among the exports: `step`, `step_2`, `Solver.step`, `Solver.init`.
  std::string key;
  /// Null for a field, and for the initializer that a class has by default.
  const ast::ProcDecl* declaration = nullptr;
  Span nameSpan;
  const ast::Module* module = nullptr;
  /// Without the object, which is the first argument of a Method or a Field.
  std::vector<ExportedFormal> formals;
  bool returnsValue = false;
  /// Those that its entry chooses among.
  std::vector<Instance> instances;

  /// Of its entry. Entry 0 releases an object.
  size_t number = 0;

  bool takesObject() const { return kind == Kind::Method || kind == Kind::Field; }
};

inline std::string entryName(size_t number) { return "_entry" + std::to_string(number); }

/// The local variable of an entry that holds a formal's value.
inline std::string valueName(size_t position) { return "_value" + std::to_string(position); }

/// The procs marked `export` and, if `isLibrary`, the members of the classes so marked. In a library, a proc
/// that no other language could call is an error. Otherwise it is left out.
std::vector<Export> findExports(std::span<const ast::File* const> files, const Sources& sources,
                                bool isLibrary, Diagnostics& diagnostics);

void refuseExport(Diagnostics& diagnostics, Span span, const std::string& message,
                  const std::string& help = {});

}  // namespace toyc::driver
