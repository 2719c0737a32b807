#include "sema/resolve/interface/overrides.h"

#include <algorithm>

#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/names.h"

namespace toyc::sema {
namespace {

bool mayOverride(Name name) {
  return name != "init" && name != "init=" && name != "deinit" && name != "postinit" && name != "serialize" &&
         name != "writeThis";
}

bool isGenericMethod(const Composite& composite, const ast::ProcDecl& method) {
  return !composite.arguments.empty() || std::ranges::any_of(method.formals, [](const ast::Formal& formal) {
    return formal.intent == Intent::Type || formal.intent == Intent::Param;
  });
}

/// The inherited method that this one has the formals of, or null.
const Proc* hiddenBy(Context& context, const ast::ProcDecl& method, const Procs& inherited) {
  if (!method.hasParentheses) return nullptr;
  const auto areAlike = [&](const ast::Formal& a, const ast::Formal& b) {
    if (a.pattern.name != b.pattern.name) return false;
    return a.type == nullptr || b.type == nullptr
               ? a.type == b.type
               : context.sources.text(a.type->span) == context.sources.text(b.type->span);
  };
  const auto found = std::ranges::find_if(inherited, [&](const Proc* other) {
    return other->owner != nullptr &&
           std::ranges::equal(other->declaration->formals, method.formals, areAlike);
  });
  return found != inherited.end() ? *found : nullptr;
}

void reportMissingOverride(Context& context, const ast::ProcDecl& method) {
  report(context,
         {&code::kInvalidOverride,
          method.nameSpan,
          concat("'", method.name, "' replaces a method of a superclass, but is not marked 'override'"),
          {},
          "write 'override proc'",
          {{{method.span.file, method.span.begin, method.span.begin}, "override "}}});
}

void forEachMethod(Context& context, const Composite& composite,
                   llvm::function_ref<void(const Proc& method, const Procs& inherited)> visit) {
  for (const auto& [name, methods] : composite.aggregate->methods) {
    if (!mayOverride(name)) continue;
    const Procs inherited = methodsFor(context, Value::of(composite.parent->type), name);
    for (const Proc* method : methods) visit(*method, inherited);
  }
}

}  // namespace

void checkOverrides(Context& context, const Composite& composite) {
  forEachMethod(context, composite, [&](const Proc& method, const Procs& inherited) {
    const ast::ProcDecl& own = *method.declaration;
    const auto isNamesake = [&](const Proc* other) {
      return other->declaration->formals.size() <= own.formals.size();
    };
    if (own.isOverride && std::ranges::none_of(inherited, isNamesake)) {
      report(context, {&code::kInvalidOverride, own.nameSpan,
                       concat("'", own.name, "' is marked 'override', but no superclass has such a method")});
    }
    const Proc* hidden = hiddenBy(context, own, inherited);
    if (hidden == nullptr) return;
    if (!own.isOverride && !isGenericMethod(composite, own)) reportMissingOverride(context, own);
    if (own.isOverride && hidden->declaration->throws && !own.throws && !hidden->scope->module->isLibrary)
      report(context, {&code::kInvalidOverride,
                       own.nameSpan,
                       concat("'", own.name, "' overrides a method that throws, but does not throw"),
                       {{hidden->declaration->nameSpan, "that is declared here"}},
                       "declare it 'throws'"});
  });
}

void checkGenericOverrides(Context& context) {
  for (size_t i = 0; i < context.arena.composites.size(); ++i) {
    const Composite& composite = context.arena.composites[i];
    if (composite.parent == nullptr || composite.progress == Progress::NotStarted) continue;
    forEachMethod(context, composite, [&](const Proc& method, const Procs& inherited) {
      if (method.declaration->isOverride || !isGenericMethod(composite, *method.declaration)) return;
      const Proc* hidden = hiddenBy(context, *method.declaration, inherited);
      if (hidden != nullptr && !(hidden->instances.empty() && method.instances.empty()))
        reportMissingOverride(context, *method.declaration);
    });
  }
}

}  // namespace toyc::sema
