#include "driver/lsp/names.h"
#include "driver/lsp/positions.h"
#include "driver/lsp/questions.h"
#include "frontend/json_text.h"
#include "frontend/one_line.h"

namespace toyc::driver {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

struct Formal {
  ast::Name name;
  std::string text;
  bool isVariadic = false;
};

/// Which argument is being written: by its position, or by its name.
struct Argument {
  size_t position = 0;
  ast::Name name;
};

/// A type with no initializer takes its fields.
std::vector<Formal> formalsOf(const Declaration& callee, const Analysis& analysis) {
  const Sources& sources = analysis.sources();
  std::vector<Formal> formals;
  if (callee.proc() != nullptr) {
    for (const ast::Formal& formal : callee.proc()->formals)
      formals.push_back({formal.pattern.name, onOneLine(sources.text(formal.span)), formal.isVariadic});
    return formals;
  }
  Declarations fields = membersOfType(analysis, callee.name);
  std::erase_if(fields, [](const Declaration* member) { return member->proc() != nullptr; });
  std::ranges::stable_partition(fields, [&](const Declaration* field) { return field->parent != &callee; });
  for (const Declaration* field : fields) {
    const auto& declarators = field->statement->cast<ast::Variables>().declarators;
    const bool isType = llvm::any_of(declarators, [&](const auto& each) { return each.type == field->type; });
    const std::string suffix =
        field->type == nullptr ? "" : (isType ? ": " : " = ") + onOneLine(sources.text(field->type->span));
    formals.push_back({field->name, std::string(field->name) + suffix});
  }
  return formals;
}

Argument argumentAt(const Tokens& tokens, int bracket, int last) {
  Argument argument;
  int start = bracket;
  for (int token = bracket + 1; token <= last; ++token) {
    if (tokens[token] != "," || tokens.openBracket(token) != bracket) continue;
    ++argument.position;
    start = token;
  }
  if (start + 2 <= last && tokens[start + 2] == "=") argument.name = tokens[start + 1];
  return argument;
}

/// The count of formals if none takes it.
size_t formalFor(const Argument& argument, const std::vector<Formal>& formals) {
  for (const auto [index, formal] : llvm::enumerate(formals)) {
    if (argument.name.empty() ? index == argument.position || formal.isVariadic
                              : formal.name == argument.name)
      return index;
  }
  return formals.size();
}

Object signatureOf(const Declaration& callee, const std::vector<Formal>& formals, const Sources& sources) {
  std::string label = std::string(callee.name == "init" ? callee.owner : callee.name) + "(";
  Array parameters;
  for (const Formal& formal : formals) {
    if (!parameters.empty()) label += ", ";
    const int begin = countCodeUnits(label);
    label += formal.text;
    parameters.push_back(Object{{"label", Array{begin, countCodeUnits(label)}}});
  }
  label += ")";
  if (callee.proc() != nullptr && callee.type != nullptr)
    label += ": " + onOneLine(sources.text(callee.type->span));
  return Object{{"label", jsonText(label)},
                {"documentation", jsonText(commentOn(callee, sources))},
                {"parameters", std::move(parameters)}};
}

/// The chosen one first.
Declarations overloadsAt(const Names& names, int bracket) {
  Declarations callees = names.calleesOf(bracket);
  const Tokens& tokens = names.tokens;
  if (callees.empty()) return callees;
  const Declarations others = tokens[bracket - 2] == "."
                                  ? names.membersAfter(bracket - 2).value_or(Declarations())
                                  : names.scopesAt(tokens.spanOf(bracket).begin).find(tokens[bracket - 1]);
  for (const Declaration* other : others) {
    if (other->name == tokens[bracket - 1] && other->proc() != nullptr && !llvm::is_contained(callees, other))
      callees.push_back(other);
  }
  return callees;
}

}  // namespace

Value signaturesAt(const Cursor& cursor) {
  const Analysis& analysis = cursor.view.analysis();
  const Names names(analysis, cursor.file);
  const int last = names.tokens.before(cursor.offset);
  std::optional<int> bracket = names.tokens.openBracket(last);
  while (bracket && names.calleesOf(*bracket).empty()) bracket = names.tokens.openBracket(*bracket - 1);
  if (!bracket) return nullptr;

  const Argument argument = argumentAt(names.tokens, *bracket, last);
  Array signatures;
  std::set<std::string> labels;
  // The first that takes the argument, and its formal.
  std::optional<std::pair<size_t, size_t>> active;
  for (const Declaration* callee : overloadsAt(names, *bracket)) {
    const std::vector<Formal> formals = formalsOf(*callee, analysis);
    const size_t formal = formalFor(argument, formals);
    Object signature = signatureOf(*callee, formals, analysis.sources());
    // Some overloads differ only in their `where` clauses.
    if (!labels.insert(signature.getString("label").value_or("").str()).second) continue;
    if (!active && formal < formals.size()) active = {signatures.size(), formal};
    signature["activeParameter"] = formal;
    signatures.push_back(std::move(signature));
  }
  const auto [signature, formal] = active.value_or(std::pair(0, argument.position));
  return Object{
      {"signatures", std::move(signatures)}, {"activeSignature", signature}, {"activeParameter", formal}};
}

}  // namespace toyc::driver
