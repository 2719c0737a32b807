#include "driver/exports/c_interface.h"

#include <map>
#include <set>

#include "driver/c/c_tools.h"
#include "driver/c/wrappers.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

using ast::Intent;
using ir::TypeKind;
using llvm::formatv;

/// Ends the writing of one export.
struct Unspellable {
  std::string type;
};

/// The words of C and C++ that the language leaves free, and the names in the functions written here.
std::string unreserved(std::string_view name) {
  static const std::set<std::string_view> kReserved = {
      "and",      "asm",      "auto",   "case",      "char",     "default", "double",   "explicit", "float",
      "friend",   "goto",     "long",   "namespace", "not",      "or",      "register", "restrict", "result",
      "self",     "short",    "signed", "sizeof",    "static",   "struct",  "switch",   "template", "typedef",
      "typename", "unsigned", "using",  "virtual",   "volatile", "xor"};
  return identifierFrom(name) + (kReserved.contains(name) ? "_" : "");
}

/// Spells types, and declares each once.
class TypeWriter {
 public:
  TypeWriter(std::span<const ast::File* const> files, CInterface& interface) : interface_(interface) {
    for (const ast::File* file : files)
      llvm::for_each(file->modules, [&](const ast::Module* each) { findEnums(*each); });
  }

  /// Of a type whose bytes mean the same to C.
  std::string plain(const ir::Type* type) {
    interface_.needsHeaders |= !type->cName.empty();
    if (type->is(TypeKind::Pointer)) return pointerTo(type->element);
    if (std::string spelling = spellingInC(type); !spelling.empty()) return spelling;
    if (const auto known = names_.find(type); known != names_.end()) return known->second;
    if (!type->is(TypeKind::Enum) &&
        (!type->isAggregate() || type->is(TypeKind::Array) || type->fields.empty()))
      throw Unspellable{"'" + type->name + "'"};
    const std::string name = (type->is(TypeKind::Tuple) ? "tuple_" : "") + identifierFrom(type->name);
    std::string text = type->is(TypeKind::Enum) ? enumeration(*type, name) : structure(*type, name);
    // Its name says all that it holds, so several libraries may declare it.
    if (type->is(TypeKind::Tuple) || type->name.starts_with("complex"))
      text = formatv("#ifndef TOYC_HAS_{0}\n#define TOYC_HAS_{0}\n{1}#endif\n", name, text);
    interface_.declarations += text + "\n";
    return names_[type] = name;
  }

  std::string handle(const std::string& className) {
    const std::string name = identifierFrom(className);
    if (handles_.insert(name).second) interface_.declarations += formatv("typedef struct {0} {0};\n\n", name);
    return name + "*";
  }

 private:
  void findEnums(const ast::Module& module) {
    for (const ast::Stmt* statement : module.statements) {
      if (const auto* inner = statement->as<ast::Module>()) findEnums(*inner);
      if (const auto* declaration = statement->as<ast::Enum>()) enums_[declaration->name] = declaration;
    }
  }

  std::string pointerTo(const ir::Type* element) {
    if (element->is(TypeKind::Int) && element->bits == 8 && element->isSigned) return "char*";
    if (!open_.insert(element).second) return "void*";
    std::string spelling = "void";
    try {
      spelling = plain(element);
    } catch (const Unspellable&) {
      spelling = "void";
    }
    open_.erase(element);
    return spelling + "*";
  }

  std::string enumeration(const ir::Type& type, const std::string& name) {
    std::string text = "typedef int32_t " + name + ";\n";
    const auto found = enums_.find(type.name);
    if (found == enums_.end()) return text;
    const auto constant = [&](const ast::Enumerator& each) { return name + "_" + identifierFrom(each.name); };
    return text + "enum { " + llvm::join(llvm::map_range(found->second->enumerators, constant), ", ") +
           " };\n";
  }

  std::string structure(const ir::Type& type, const std::string& name) {
    open_.insert(&type);
    std::string text = "typedef struct {\n";
    for (const auto [position, field] : llvm::enumerate(type.fields)) {
      const std::string member =
          isCIdentifier(field.name) ? unreserved(field.name) : "_" + std::to_string(position);
      text += field.type->isFixedArray()
                  ? formatv("  {0} {1}[{2}];\n", plain(field.type->element), member, field.type->fixedSize())
                        .str()
                  : formatv("  {0} {1};\n", plain(field.type), member).str();
    }
    open_.erase(&type);
    return text + "} " + name + ";\n";
  }

  CInterface& interface_;
  std::map<ast::Name, const ast::Enum*> enums_;
  std::map<const ir::Type*, std::string> names_;
  std::set<std::string> handles_;
  /// A record may point to its own kind.
  std::set<const ir::Type*> open_;
};

struct Signature {
  std::vector<std::string> formals;
  std::vector<std::string> names;
  /// The initializer of each `toy_value`.
  std::vector<std::string> values;
  std::string result = "void";
};

class FunctionWriter {
 public:
  FunctionWriter(std::span<const ast::File* const> files, const std::string& library, CInterface& interface)
      : types_(files, interface), library_(library), interface_(interface) {}

  void add(const Export& exported, const Reach& reach) {
    Signature signature;
    if (exported.takesObject()) addObject(signature, exported.className, "self");
    for (const auto [position, formal] : llvm::enumerate(exported.formals)) {
      if (formal.isArray || (formal.isUntyped && formal.likelyRank > 0)) {
        addFormal(signature, "const toy_array*", unreserved(formal.name),
                  "{TOY_VALUE_ARRAY, .data = (void*)$}");
      } else if (formal.type.empty()) {
        throw Unspellable{"the generic formal '" + formal.name + "'"};
      } else {
        addValue(signature, formal, position, reach.argumentTypes.at(position));
      }
    }
    if (reach.resultType != nullptr) signature.result = spellResult(reach.resultType);
    if (reach.resultType != nullptr && reach.resultType->is(TypeKind::Class))
      addRelease(reach.resultType->declaration->name);
    const std::string key =
        exported.kind == Export::Kind::Initializer
            ? exported.className + "_new" + llvm::StringRef(exported.key).split(".init").second.str()
            : exported.key;
    define(identifierFrom(key), signature, exported.number, reach.changesLocale);
  }

  void addLife() {
    prototypes_ += formatv(R"(/* Optional: sets configs as a command line does, and runs the modules' code. */
toy_status {0}_library_init(int argc, char** argv);
/* Runs what a program runs at its end. Later calls fail. */
toy_status {0}_library_finalize(void);
/* Why this thread's last call failed, or null if it did not. */
const char* {0}_library_error(void);

#ifndef TOYC_HAS_CHAPEL_NAMES
#define TOYC_HAS_CHAPEL_NAMES
static inline void chpl_library_init(int argc, char** argv) {{ {0}_library_init(argc, argv); }
static inline void chpl_library_finalize(void) {{ {0}_library_finalize(); }
#endif
#define chpl__init_{0}(line, file) ((void)0)

/* Each try_NAME returns a status. Where it would fail, NAME prints the message and returns zero. */

)",
                           library_);
    interface_.definitions += formatv(R"(
toy_status {0}_library_init(int argc, char** argv) {{ return toy_library_start(argc, argv); }
toy_status {0}_library_finalize(void) {{ return toy_library_finish(); }
const char* {0}_library_error(void) {{ return toy_library_error(); }
)",
                                      library_);
    for (const char* part : {"init", "finalize", "error"})
      interface_.symbols.push_back(library_ + "_library_" + part);
  }

  const std::string& prototypes() const { return prototypes_; }

 private:
  static void addFormal(Signature& signature, const std::string& type, const std::string& name,
                        llvm::StringRef value) {
    signature.formals.push_back(type + " " + name);
    signature.names.push_back(name);
    signature.values.push_back(llvm::join(llvm::split(value, '$'), name));
  }

  void addObject(Signature& signature, const std::string& className, const std::string& name) {
    addFormal(signature, types_.handle(className), name,
              "{$ ? TOY_VALUE_OBJECT : TOY_VALUE_NONE, (int64_t)$}");
  }

  void addValue(Signature& signature, const ExportedFormal& formal, size_t position, const ir::Type* type) {
    const std::string name =
        formal.name.empty() ? "formal" + std::to_string(position) : unreserved(formal.name);
    if (type->is(TypeKind::Class)) return addObject(signature, type->declaration->name, name);
    if (type->is(TypeKind::String)) {
      return addFormal(
          signature, "const char*", name,
          "{$ ? TOY_VALUE_STRING : TOY_VALUE_NONE, $ ? __builtin_strlen($) : 0, .data = (void*)$}");
    }
    const std::string spelling =
        (llvm::StringRef(formal.type).starts_with("c_ptrConst") ? "const " : "") + types_.plain(type);
    if (formal.intent != Intent::Ref && formal.intent != Intent::Out && formal.intent != Intent::InOut &&
        formal.intent != Intent::ConstRef)
      return addFormal(signature, spelling, name, "{TOY_VALUE_RAW, .data = &$}");
    addFormal(signature, spelling + (formal.intent == Intent::ConstRef ? " const*" : "*"), name,
              "{$ ? TOY_VALUE_RAW : TOY_VALUE_NONE, .data = (void*)$}");
  }

  std::string spellResult(const ir::Type* type) {
    if (type->is(TypeKind::Class)) return types_.handle(type->declaration->name);
    if (type->is(TypeKind::String)) return "char*";
    if (!type->is(TypeKind::Array)) return types_.plain(type);
    types_.plain(type->element);
    return "toy_array";
  }

  void addRelease(const std::string& className) {
    if (library_.empty() || !released_.insert(className).second) return;
    Signature signature;
    addObject(signature, className, "self");
    define(identifierFrom(className) + "_free", signature, 0, false);
  }

  void define(const std::string& name, Signature signature, size_t entry, bool changesLocale) {
    const bool hasResult = signature.result != "void";
    const auto list = [](const std::vector<std::string>& parts) {
      return parts.empty() ? "void" : llvm::join(parts, ", ");
    };
    const std::string plain = formatv("{0} {1}({2})", signature.result, name, list(signature.formals));
    if (hasResult) signature.formals.push_back(signature.result + "* result");
    if (hasResult) signature.names.emplace_back("&result");
    const std::string checked = formatv("toy_status try_{0}({1})", name, list(signature.formals));
    interface_.definitions += formatv(
        "{0}{1} {{\n  const toy_value toy_values[] = {{{2}};\n"
        "  toy_call toy_request = {{toy_values, {3}, -1, {4}, .wants_raw = true, toy_receive_for_c, {5}};\n"
        "  return toy_library_call({6}, &toy_request);\n}\n",
        library_.empty() ? "static " : "", checked, llvm::join(signature.values, ", "),
        signature.values.size(), changesLocale ? 1 : 0, hasResult ? "result" : "0", entry);
    interface_.definitions +=
        formatv("{0} {{\n  {1}\n  if (try_{2}({3}) != TOY_OK) toy_library_print_error();\n  {4}\n}\n", plain,
                hasResult ? signature.result + " result = {0};" : "", name, llvm::join(signature.names, ", "),
                hasResult ? "return result;" : "");
    if (library_.empty()) return;
    prototypes_ += plain + ";\n" + checked + ";\n\n";
    llvm::append_values(interface_.symbols, name, "try_" + name);
  }

  TypeWriter types_;
  const std::string& library_;
  CInterface& interface_;
  std::string prototypes_;
  std::set<std::string> released_;
};

}  // namespace

std::string identifierFrom(std::string_view name) {
  std::string identifier = !name.empty() && llvm::isDigit(name[0]) ? "_" : "";
  for (const char each : name) {
    if (llvm::isAlnum(each) || each == '_') {
      identifier += each;
    } else if (each != '(' && each != ')' && each != ' ') {
      identifier += '_';
    }
  }
  return identifier;
}

CInterface writeCInterface(std::span<const Export> exports, std::span<const Reach> reaches,
                           std::span<const ast::File* const> files, const std::string& library) {
  CInterface interface;
  FunctionWriter functions(files, library, interface);
  if (!library.empty()) functions.addLife();
  for (const auto [exported, reach] : llvm::zip(exports, reaches)) {
    try {
      if (reach.argumentTypes.size() == exported.formals.size() && !exported.instances.empty())
        functions.add(exported, reach);
    } catch (const Unspellable& fault) {
      if (exported.kind == Export::Kind::Proc) interface.refused.emplace_back(&exported, fault.type);
    }
  }
  interface.declarations += functions.prototypes();
  return interface;
}

}  // namespace toyc::driver
