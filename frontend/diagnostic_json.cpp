#include "frontend/diagnostic_output.h"
#include "frontend/json_text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace toyc {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

std::string serialize(const Value& value) { return llvm::formatv("{0:2}\n", value); }

/// The same four fields serve both formats. The end is exclusive.
Object region(Span span, const Sources& sources) {
  const Position start = sources.position(span);
  const Position end = sources.position(span.file, span.end);
  return Object{{"startLine", start.line},
                {"startColumn", start.column},
                {"endLine", end.line},
                {"endColumn", end.column}};
}

Value jsonLocation(Span span, const Sources& sources) {
  if (!span.valid()) return nullptr;
  Object location = region(span, sources);
  location["file"] = jsonText(sources.file(span.file).path);
  return location;
}

/// The fields that diagnostics and notes have in common.
template <class Message>
Object jsonMessage(const Message& item, const Sources& sources) {
  Object object{{"message", jsonText(item.message)}, {"location", jsonLocation(item.span, sources)}};
  if (item.code != nullptr) object["code"] = jsonText(item.code->name);
  if (!item.help.empty()) object["help"] = jsonText(item.help);
  return object;
}

Object sarifArtifact(Span span, const Sources& sources) {
  const std::string& path = sources.file(span.file).path;
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char byte : path) {
    const bool isPlain = llvm::isAlnum(byte) || llvm::StringRef("/-._~").contains(byte);
    uri += isPlain ? std::string(1, byte) : "%" + llvm::toHex(llvm::StringRef(&byte, 1));
  }
  return Object{{"uri", uri}};
}

Object sarifLocation(Span span, const Sources& sources) {
  if (!span.valid()) return {};
  return Object{{"physicalLocation", Object{{"artifactLocation", sarifArtifact(span, sources)},
                                            {"region", region(span, sources)}}}};
}

Object sarifMessage(const std::string& message, const std::string& help) {
  return Object{{"text", jsonText(help.empty() ? message : message + "\nhelp: " + help)}};
}

Object sarifResult(const Diagnostic& diagnostic, const Sources& sources) {
  Array related;
  for (const Note& note : diagnostic.notes) {
    Object location = sarifLocation(note.span, sources);
    location["id"] = related.size();
    const std::string code = note.code != nullptr ? " [" + std::string(note.code->name) + "]" : "";
    location["message"] = sarifMessage(note.message + code, note.help);
    related.push_back(std::move(location));
  }
  Array changes;
  for (const Fix& fix : diagnostic.fixes) {
    Object replacement{{"deletedRegion", region(fix.span, sources)},
                       {"insertedContent", Object{{"text", jsonText(fix.replacement)}}}};
    changes.push_back(Object{{"artifactLocation", sarifArtifact(fix.span, sources)},
                             {"replacements", Array{std::move(replacement)}}});
  }
  Object result{{"ruleId", jsonText(diagnostic.code->name)},
                {"level", jsonText(nameOf(diagnostic.code->severity))},
                {"message", sarifMessage(diagnostic.message, diagnostic.help)},
                {"relatedLocations", std::move(related)}};
  if (diagnostic.span.valid()) result["locations"] = Array{sarifLocation(diagnostic.span, sources)};
  if (!changes.empty()) result["fixes"] = Array{Object{{"artifactChanges", std::move(changes)}}};
  return result;
}

}  // namespace

std::string renderJson(std::span<const Diagnostic> diagnostics, const Sources& sources) {
  Array all;
  for (const Diagnostic& diagnostic : diagnostics) {
    Array notes;
    for (const Note& note : diagnostic.notes) notes.push_back(jsonMessage(note, sources));
    Array fixes;
    for (const Fix& fix : diagnostic.fixes) {
      fixes.push_back(
          Object{{"location", jsonLocation(fix.span, sources)}, {"replacement", jsonText(fix.replacement)}});
    }
    Object object = jsonMessage(diagnostic, sources);
    object["severity"] = jsonText(nameOf(diagnostic.code->severity));
    object["notes"] = std::move(notes);
    object["fixes"] = std::move(fixes);
    all.push_back(std::move(object));
  }
  return serialize(std::move(all));
}

std::string renderSarif(std::span<const Diagnostic> diagnostics, const Sources& sources,
                        std::string_view toolVersion) {
  Array results;
  for (const Diagnostic& diagnostic : diagnostics) results.push_back(sarifResult(diagnostic, sources));
  Object run{{"tool", Object{{"driver", Object{{"name", "toyc"}, {"version", jsonText(toolVersion)}}}}},
             {"columnKind", "unicodeCodePoints"},
             {"results", std::move(results)}};
  return serialize(Object{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                          {"version", "2.1.0"},
                          {"runs", Array{std::move(run)}}});
}

}  // namespace toyc
