#include "driver/c/c_headers.h"

#include <array>
#include <bit>
#include <cstring>
#include <functional>

#include "driver/c/object_file.h"
#include "driver/errors.h"
#include "frontend/walk.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

using sema::CType;
using Numbers = std::array<int64_t, 4>;

/// `TOY_KIND` gives a `CType::Kind`. An array would pass for a pointer, but a comma changes its type.
constexpr std::string_view kMacros = R"(
#define TOY_KIND(x) (!__builtin_types_compatible_p(__typeof__(x), __typeof__(((void)0, x))) ? 5 : \
  __builtin_classify_type(x) == 5 ? 4 : \
  _Generic(x, _Bool: 0, char: 1, signed char: 1, short: 1, int: 1, long: 1, long long: 1, unsigned char: 2, \
           unsigned short: 2, unsigned: 2, unsigned long: 2, unsigned long long: 2, float: 3, double: 3, \
           long double: 3, default: 5))
#define TOY_DESCRIBE(x) TOY_KIND(x), sizeof(x), __alignof__(x)
)";

/// Each is the initializer of four numbers, and what to do with them if it compiles.
class Questions {
 public:
  void add(const std::string& initializer, std::function<void(const Numbers&)> take) {
    pieces_.push_back(
        llvm::formatv("__attribute__((section(\"toy.{0}\"))) const struct {{ long long a, b, c; "
                      "union {{ long long d; double real; }; } toy_answer_{0} = {{{1}};",
                      pieces_.size(), initializer));
    takers_.push_back(std::move(take));
  }

  void ask(CTools& tools, const std::string& declarations) {
    const ObjectFile object =
        ObjectFile::read(readFile(tools.compilePieces(declarations + std::string(kMacros), pieces_).object));
    for (const auto [number, take] : llvm::enumerate(takers_)) {
      const auto answer = object.answers.find("toy." + std::to_string(number));
      if (answer == object.answers.end() || answer->second.size() != sizeof(Numbers)) continue;
      Numbers numbers;
      std::memcpy(numbers.data(), answer->second.data(), sizeof numbers);
      take(numbers);
    }
  }

 private:
  std::vector<std::string> pieces_;
  std::vector<std::function<void(const Numbers&)>> takers_;
};

CType typeFrom(const Numbers& numbers, const std::string& spelling) {
  return {static_cast<CType::Kind>(numbers[0]), numbers[1], numbers[2], numbers[3], spelling, {}};
}

std::vector<std::string> spellingsOf(llvm::StringRef name) {
  if (isCIdentifier(name))
    return {name.str(), "struct " + name.str(), "union " + name.str(), "enum " + name.str()};
  const auto [keyword, rest] = name.split(' ');
  if (isCIdentifier(keyword) && isCIdentifier(rest.rtrim("* "))) return {name.str()};
  return {};
}

std::string nameInC(const std::string& externName, ast::Name name) {
  return externName.empty() ? std::string(name) : externName;
}

}  // namespace

void ProgramHeaders::addFile(const ast::File& file) {
  for (const ast::Module* module : file.modules) addStatement(*module, /*isInBranch=*/false);
  hasAnswers_ = false;
}

void ProgramHeaders::addHeader(const Path& path, const std::string& name, bool isInBranch) {
  std::error_code unreadable;
  // Chapel also looks in the working folder.
  const bool isFromHere =
      !std::filesystem::exists(path, unreadable) && std::filesystem::exists(name, unreadable);
  const Path absolute = std::filesystem::absolute(isFromHere ? Path(name) : path).lexically_normal();
  if (!paths_.insert(absolute).second) return;
  const bool isOwn = std::filesystem::exists(absolute, unreadable);
  const std::string spelled = isOwn ? absolute.string() : name;
  if (spelled.find_first_of(isOwn ? "\"\n" : ">\n") != std::string::npos)
    throw Failure("C cannot include '" + spelled + "', for a character in its path");
  // A `require` may stand in a branch that is not taken.
  const std::string line =
      isOwn ? "#include \"" + spelled + "\"\n"
            : llvm::formatv("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", spelled).str();
  // Chapel reads headers as C++ when it compiles for a GPU. The functions of one link by their names.
  const CTools::Language language = isOwn ? tools_.languageOf(declarations_ + line) : CTools::Language::C;
  if (language == CTools::Language::Neither && isInBranch) {
    paths_.erase(absolute);
    return;
  }
  if (language == CTools::Language::Cxx) {
    cxxHeaders_.insert(name);
  } else {
    declarations_ += line;
  }
  names_.push_back(name);
  if (!isOwn) others_.insert(name);
  isAnythingRequired_ = true;
  hasAnswers_ = false;
}

void ProgramHeaders::addComputedHeaders() {
  for (const llvm::StringRef path : requirements_) {
    if (!path.ends_with(".h")) continue;
    llvm::StringRef name = path;
    for (const std::string& folder : folders_) {
      if (path.starts_with(folder + "/")) name = path.drop_front(folder.size() + 1);
    }
    addHeader(path.str(), name.str());
  }
}

void ProgramHeaders::addRequirement(const ast::Require& statement, bool isInBranch) {
  isAnythingRequired_ = true;
  const std::string& path = sources_.file(statement.span.file).path;
  folders_.insert(Path(path).parent_path());
  for (const ast::Expr* file : statement.files) {
    const auto* name = file->as<ast::String>();
    if (name != nullptr && name->value.ends_with(".h"))
      addHeader(Path(path).parent_path() / name->value, name->value, isInBranch);
  }
  if (!statement.code.valid()) return;
  declarations_ += llvm::formatv("#line {0} {1}\n{2}\n", sources_.position(statement.code).line,
                                 quotedLiteral(path), sources_.text(statement.code));
  blockEnds_[&statement] = declarations_.size();
  tools_.addFolderOfHeaders(std::filesystem::absolute(path).parent_path());
}

void ProgramHeaders::addStatement(const ast::Stmt& statement, bool isInBranch) {
  if (const auto* require = statement.as<ast::Require>()) addRequirement(*require, isInBranch);
  if (const auto* record = statement.as<ast::Aggregate>(); record != nullptr && record->isExtern) {
    std::set<std::string>& members = wantedTypes_[nameInC(record->externName, record->name)];
    for (const ast::Stmt* member : record->members) {
      const auto* fields = member->as<ast::Variables>();
      if (fields == nullptr) continue;
      for (const ast::Declarator& field : fields->declarators)
        members.insert(nameInC(fields->externName, field.pattern.name));
    }
  }
  if (const auto* variables = statement.as<ast::Variables>(); variables != nullptr && variables->isExtern) {
    for (const ast::Declarator& declarator : variables->declarators) {
      const std::string name = nameInC(variables->externName, declarator.pattern.name);
      if (variables->intent == ast::Intent::Type) {
        wantedTypes_[name];
      } else if (isCIdentifier(name)) {
        wantedConstants_.insert(name);
      }
    }
  }
  isInBranch |= statement.kind == ast::StmtKind::If || statement.kind == ast::StmtKind::Select;
  ast::forEachChild(
      statement, [](const ast::Expr&) {}, [&](const ast::Stmt& child) { addStatement(child, isInBranch); });
}

void ProgramHeaders::ask() {
  addComputedHeaders();
  if (std::exchange(hasAnswers_, true)) return;
  Questions questions;
  for (const std::string& name : others_)
    questions.add("\n#if __has_include(<" + name + ">)\n1\n#endif\n", [=, this](const Numbers& numbers) {
      if (numbers[0] == 0) absent_.insert(name);
    });
  for (const auto& [name, members] : wantedTypes_) {
    for (const std::string& spelling : spellingsOf(name)) {
      // A function or a variable may have the name of a struct, and only a type can be a cast.
      questions.add("TOY_DESCRIBE((*(__typeof__(" + spelling + "*))0))", [=, this](const Numbers& numbers) {
        types_.try_emplace(name, typeFrom(numbers, spelling));
      });
      for (const std::string& member : members) {
        questions.add(
            llvm::formatv(
                "TOY_DESCRIBE(((__typeof__({0})*)0)->{1}), {{__builtin_offsetof(__typeof__({0}), {1})}",
                spelling, member),
            [=, this](const Numbers& numbers) {
              const auto whole = types_.find(name);
              if (whole != types_.end() && whole->second.spelling == spelling)
                whole->second.members.try_emplace(member, typeFrom(numbers, {}));
            });
      }
    }
    // A type whose struct is never defined serves only behind pointers.
    if (isCIdentifier(name) && members.empty()) {
      questions.add("sizeof(" + name + "*)",
                    [=, this](const Numbers&) { types_.try_emplace(name, CType{.spelling = name}); });
    }
  }
  for (const std::string& name : wantedConstants_) {
    questions.add(llvm::formatv("TOY_KIND(({0})), (long long)({0}), 0, {{.real = ({0})}", name),
                  [=, this](const Numbers& numbers) {
                    const auto kind = static_cast<CType::Kind>(numbers[0]);
                    constants_.try_emplace(name, kind == CType::Kind::Real, kind == CType::Kind::Unsigned,
                                           numbers[1], std::bit_cast<double>(numbers[3]));
                  });
  }
  questions.ask(tools_, declarations_);
}

const CType* ProgramHeaders::findType(std::string_view name) {
  if (!wantedTypes_.contains(name)) return nullptr;
  ask();
  const auto found = types_.find(name);
  if (found == types_.end() && !cxxHeaders_.empty()) {
    throw Failure("the header '" + *cxxHeaders_.begin() + "', which may give the layout of '" +
                  std::string(name) + "', is C++; declare that type in a header of C");
  }
  if (found == types_.end() && !absent_.empty()) {
    throw Failure("cannot find the header '" + *absent_.begin() + "', which may give the layout of '" +
                  std::string(name) + "'; name its folder with -I");
  }
  return found != types_.end() ? &found->second : nullptr;
}

const sema::CConstant* ProgramHeaders::findConstant(std::string_view name) {
  if (!wantedConstants_.contains(name)) return nullptr;
  ask();
  const auto found = constants_.find(name);
  return found != constants_.end() ? &found->second : nullptr;
}

}  // namespace toyc::driver
