#include "driver/exports/entries.h"

#include <algorithm>

#include "driver/c/c_tools.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc::driver {
namespace {

using ast::Intent;
using llvm::formatv;

constexpr std::string_view kRegistrar = "_registerEntries";

/// Writes the part of an entry that makes the call for one instance.
class InstanceWriter {
 public:
  InstanceWriter(const Export& exported, const Instance& instance) : exported_(exported) {
    if (exported.takesObject())
      declarations_ =
          formatv("const _object = _take(borrowed {0}, _argument(0, \"this\")); ", exported.className);
    for (const auto [position, formal, argument] : llvm::enumerate(exported.formals, instance)) {
      name_ = valueName(position);
      given_ = formatv("_argument({0}, {1})", position + (exported.takesObject() ? 1 : 0),
                       quotedLiteral(formal.name));
      if (argument.rank > 0) {
        addArray(formal, argument);
      } else if (formal.isArray || (formal.type.empty() && argument.type.empty())) {
        conditions_.push_back("_isAbsent(" + given_ + ")");
        values_ += "const " + name_ + " = " + formal.defaultValue + "; ";
      } else {
        addValue(formal, argument);
      }
      arguments_.push_back(formal.name.empty() ? name_ : formal.name + " = " + name_);
    }
  }

  std::string text(const std::string& place, bool isLibrary) const {
    std::string call = exported_.returnsValue ? "_giveResult(" + callText() + "); " : callText() + "; ";
    call += afterwards_;
    if (exported_.declaration != nullptr && exported_.declaration->throws)
      call = formatv("try {{ {0}} catch _error {{ _giveError(_error, {1}); } ", call, quotedLiteral(place));
    const std::string open = exported_.takesObject() ? "_localeOfCall(_object)" : "_localeOfCall()";
    return formatv("if {0} {{ {1}{2} {{ {3}{4}} return; } ",
                   conditions_.empty() ? "_always()" : llvm::join(conditions_, " && "), declarations_,
                   isLibrary ? "on " + open : open + ";", values_, call);
  }

 private:
  void addArray(const ExportedFormal& formal, const ArgumentType& argument) {
    const std::string& type = formal.type.empty() ? argument.type : formal.type;
    const char* unitStep = argument.isStrided ? "false" : "true";
    conditions_.push_back(
        formatv("_suitsArray({0}, {1}, {2})", given_, formal.rank == 0 ? argument.rank : 0, unitStep));
    if (formal.type.empty()) conditions_.push_back(formatv("_hasElements({0}, {1})", type, given_));
    if (!formal.defaultValue.empty()) conditions_.push_back("!_isAbsent(" + given_ + ")");
    declarations_ += formatv("_declareArray({0}, {1}, {2}, {3}); ", type, argument.rank, given_,
                             argument.isWritten ? "true" : "false");
    values_ += formatv(
        "{0}ref {1} = _takeArray({2}, {3}, {4}, {5}); ", argument.isWritten ? "" : "const ", name_, type,
        formal.domain.empty() ? std::to_string(argument.rank) : "_asDomain(" + formal.domain + ")", unitStep,
        given_);
  }

  void addValue(const ExportedFormal& formal, const ArgumentType& argument) {
    const std::string& type = formal.type.empty() ? argument.type : formal.type;
    if (formal.type.empty()) conditions_.push_back(formatv("_suits({0}, {1})", type, given_));
    if (!formal.namesOtherFormal) declarations_ += formatv("_declareParts({0}, {1}); ", type, given_);
    const bool isGivenBack =
        formal.intent == Intent::Ref || formal.intent == Intent::Out || formal.intent == Intent::InOut;
    std::string value = formatv("{0}({1}, {2})", isGivenBack ? "_takePlace" : "_take", type, given_);
    if (!formal.defaultValue.empty())
      value = formatv("if _isAbsent({0}) then _converted({1}, {2}) else {3}", given_, type,
                      formal.defaultValue, value);
    values_ += formatv("var {0} = {1}; ", name_, value);
    if (isGivenBack) afterwards_ += formatv("_giveBack({0}, {1}); ", name_, given_);
  }

  std::string callText() const {
    const bool hasList = exported_.declaration != nullptr ? exported_.declaration->hasParentheses
                                                          : exported_.kind == Export::Kind::Initializer;
    const std::string callee = exported_.kind == Export::Kind::Initializer
                                   ? "new shared " + exported_.className
                               : exported_.takesObject() ? "_object." + exported_.name
                                                         : exported_.name;
    return hasList ? callee + "(" + llvm::join(arguments_, ", ") + ")" : callee;
  }

  const Export& exported_;
  /// Of the formal at hand: its variable, and the expression for what the caller gave.
  std::string name_;
  std::string given_;
  std::vector<std::string> conditions_;
  std::string declarations_;
  std::string values_;
  std::vector<std::string> arguments_;
  std::string afterwards_;
};

std::string registration(size_t number) {
  return formatv("proc {0}{1}() {{ use _Exports; _register({1}, c_ptrTo({2})); } {0}{1}(); ", kRegistrar,
                 number, entryName(number));
}

}  // namespace

void addEntries(std::span<const Export> exports, const Sources& sources, bool isLibrary,
                Amendments& amendments) {
  for (const Export& exported : exports) {
    const Position position = sources.position(exported.nameSpan);
    const std::string place = formatv("{0}:{1}", sources.file(exported.nameSpan.file).path, position.line);
    std::string text = "proc " + entryName(exported.number) + "() { use _Exports; ";
    for (const Instance& instance : exported.instances)
      text += InstanceWriter(exported, instance).text(place, isLibrary);
    text += "_refuseInstance(" + quotedLiteral(exported.key) + "); } " + registration(exported.number);
    amendments.append(*exported.module, text, exported.nameSpan);
  }
}

std::string servingModule() {
  return "use _Exports;\nproc " + entryName(0) + "() { _release(_argument(0, \"this\")); }\n" +
         registration(0) + "\n_serveCalls();\n";
}

void registerEntriesFirst(ir::Program& program) {
  const auto registers = [](const ir::Stmt* stmt) {
    return stmt->kind == ir::StmtKind::Call && stmt->function->name.starts_with(kRegistrar);
  };
  ir::Block& body = program.entry->body;
  ir::Block calls;
  llvm::copy_if(body, std::back_inserter(calls), registers);
  std::erase_if(body, registers);
  body.insert(body.begin(), calls.begin(), calls.end());
}

}  // namespace toyc::driver
