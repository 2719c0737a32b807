#include "driver/lsp/names.h"
#include "driver/lsp/questions.h"
#include "frontend/json_text.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace toyc::driver {

using llvm::json::Object;
using llvm::json::Value;

namespace {

/// For a proc that does not say what it returns: a comment with what these calls gave. Else empty.
std::string resultOf(const Declaration& declaration, llvm::ArrayRef<Analysis::Reference> calls) {
  const ast::ProcDecl* proc = declaration.proc();
  if (proc == nullptr || proc->returnType != nullptr || proc->procKind != ast::ProcKind::Proc) return {};
  std::set<std::string> types;
  for (const Analysis::Reference& call : calls) {
    if (call.definition == proc->nameSpan && call.type != nullptr && !call.type->is(ir::TypeKind::Void))
      types.insert(call.type->name);
  }
  return types.empty() ? "" : "  // gives " + llvm::join(types, ", or ");
}

}  // namespace

Value hoverAt(const Cursor& cursor, bool needsTypes) {
  constexpr size_t kMostLines = 12;
  const Analysis& analysis = cursor.view.analysis();
  const Names names(analysis, cursor.file);
  const std::optional<int> word = names.tokens.wordAt(cursor.offset);
  if (!word) return nullptr;
  const Declarations declarations = names.meaningOf(*word).declarations;
  const llvm::ArrayRef<Analysis::Reference> references = names.referencesAt(*word);
  if (needsTypes && references.empty()) return nullptr;

  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> lines;
  const bool isNamedType = !declarations.empty() && declarations.front()->isType();
  for (const Analysis::Reference& reference : references) {
    if (!reference.description.empty() && !isNamedType) lines.insert(reference.description);
  }
  for (const Declaration* declaration : lines.empty() ? declarations : Declarations()) {
    const Analysis::Reference* other = declaration->isType() ? nullptr : analysis.referenceTo(*declaration);
    std::string head = headOf(*declaration, analysis.sources());
    if (other != nullptr && !other->description.empty()) head = other->description;
    lines.insert(head + resultOf(*declaration, references.empty()
                                                   ? llvm::ArrayRef(other, other != nullptr ? 1 : 0)
                                                   : references));
  }
  if (lines.empty()) return nullptr;
  std::string text = "```toy\n" + llvm::join(lines.getArrayRef().take_front(kMostLines), "\n") + "\n```";
  const std::string comment =
      declarations.empty() ? "" : commentOn(*declarations.front(), analysis.sources());
  if (!comment.empty()) text += "\n" + comment;
  return Object{{"range", names.tokens.rangeOf(*word)},
                {"contents", Object{{"kind", "markdown"}, {"value", jsonText(text)}}}};
}

Value definitionsAt(const Cursor& cursor) {
  const Names names(cursor.view.analysis(), cursor.file);
  const std::optional<int> word = names.tokens.wordAt(cursor.offset);
  if (!word) return nullptr;
  llvm::json::Array locations;
  for (const Declaration* declaration : names.meaningOf(*word).declarations) {
    if (std::optional<Value> location = cursor.view.locationOf(declaration->nameSpan))
      locations.push_back(std::move(*location));
  }
  return locations.empty() ? Value(nullptr) : Value(std::move(locations));
}

}  // namespace toyc::driver
