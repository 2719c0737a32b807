#include "sema/resolve/interface/unknown_names.h"

#include <llvm/ADT/StringRef.h>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/names.h"
#include "sema/vocabulary.h"

namespace toyc::sema {
namespace {

constexpr std::string_view kLackingHelp = "the manual's page on Chapel lists what toyc lacks";

/// Empty if none is close.
Name nearestName(Name name, const std::vector<Name>& known) {
  Name best;
  size_t least = std::min(name.size() / 3 + 2, name.size());
  for (const Name candidate : known) {
    if (candidate.starts_with('_') || candidate == name) continue;
    const size_t distance = llvm::StringRef(name).edit_distance_insensitive(candidate);
    // Little of such a name would be left, unless letters have only changed places.
    if (2 * distance > name.size() && !std::ranges::is_permutation(name, candidate)) continue;
    if (distance < least || (distance == least && !best.empty() && candidate < best)) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

/// A name from another language is no slip of the fingers, unless the program has one that differs from it
/// only in case.
void advise(Diagnostic& diagnostic, Name name, const std::optional<Translation>& translation,
            const std::vector<Name>& known) {
  Name replacement = nearestName(name, known);
  diagnostic.help = suggestion(name, known);
  if (translation && !llvm::StringRef(name).equals_insensitive(replacement)) {
    diagnostic.help = translation->help;
    replacement = translation->replacement;
  }
  if (!replacement.empty() && diagnostic.span.end - diagnostic.span.begin == name.size())
    diagnostic.fixes.push_back({diagnostic.span, std::string(replacement)});
}

/// The standard module that shows this name, or empty. The commonest are asked first, since others pass on
/// their names.
Name homeOf(Context& context, Name name) {
  std::vector<Name> modules = {"Math", "Time", "GPU", "IO", "CTypes", "Random", "List", "Map", "Sort"};
  llvm::append_range(modules, context.input.listLibraryModules());
  for (const Name candidate : modules) {
    Module* module = loadLibraryModule(context, candidate);
    if (module != nullptr && showsName(context, module, name)) return candidate;
  }
  return {};
}

}  // namespace

std::string suggestion(Name name, const std::vector<Name>& known) {
  const Name best = nearestName(name, known);
  return best.empty() ? "" : concat("did you mean '", best, "'?");
}

void failForUnknownName(Context& context, Name name, Span span, const std::vector<Name>& known) {
  if (context.silence > 0) throw Abandon();
  Diagnostic diagnostic{
      .code = &code::kUnknownName, .span = span, .message = concat("'", name, "' is not declared")};
  const std::optional<Translation> translation = translateName(name);
  // A short name is more likely a variable that was never declared.
  const bool maybeLibrarys = !translation && (name.size() > 1 || name == "e");
  if (!context.input.findLibraryModule(name) && isChapelModule(name))
    failForUnknownModule(context, name, span);
  if (const Name home = maybeLibrarys ? homeOf(context, name) : Name(); !home.empty()) {
    diagnostic.help = concat("'", name, "' is in the module ", home, ": add 'use ", home, ";'");
  } else if (isChapelModule(name)) {
    diagnostic.help = concat("'", name, "' is a module: add 'import ", name, ";'");
  } else if (isChapelName(name)) {
    diagnostic.message = concat("'", name, "' is a part of Chapel that toyc does not have");
    diagnostic.help = kLackingHelp;
  } else {
    advise(diagnostic, name, translation, known);
  }
  fail(context, std::move(diagnostic));
}

void failForUnknownMember(Context& context, const Value& object, Name name, Span span,
                          const std::vector<Name>& known) {
  Diagnostic diagnostic{.code = &code::kUnknownMember,
                        .span = span,
                        .message = concat(describe(object), " has no member '", name, "'")};
  const Composite* composite = object.type != nullptr ? compositeOf(context, object.type) : nullptr;
  const bool isUsers =
      composite != nullptr && !context.sources.isLibrary(composite->aggregate->declaration->span);
  advise(diagnostic, name, isUsers ? std::nullopt : translateMember(name), known);
  fail(context, std::move(diagnostic));
}

void failForUnknownModule(Context& context, Name name, Span span) {
  if (isChapelModule(name)) {
    fail(
        context, code::kUnknownModule, span,
        concat("'", name, "' is a module of Chapel's library that toyc does not have"),
        concat(kLackingHelp, "; if it is your own, put ", name, ".toy beside the program or in a -M folder"));
  }
  Diagnostic diagnostic{
      .code = &code::kUnknownModule, .span = span, .message = concat("cannot find the module '", name, "'")};
  advise(diagnostic, name, translateModule(name), context.input.listLibraryModules());
  diagnostic.help += concat(diagnostic.help.empty()          ? ""
                            : diagnostic.help.ends_with('?') ? " "
                                                             : "; ",
                            "toyc looks for ", name, ".toy or ", name,
                            ".chpl beside the program, in each -M folder and in its library");
  fail(context, std::move(diagnostic));
}

}  // namespace toyc::sema
