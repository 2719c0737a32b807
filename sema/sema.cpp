#include "sema/sema.h"

#include "sema/link/linking.h"
#include "sema/lower/lower.h"
#include "sema/resolve/resolve.h"

namespace toyc::sema {

void analyze(const Input& input, const Sources& sources, Diagnostics& diagnostics, tree::Program& resolved) {
  resolveProgram(input, sources, diagnostics, resolved);
  if (diagnostics.hasErrors()) return;
  const ir::Function* suspend = lower::lowerProgram(resolved);

  ir::Program& program = resolved.output;
  link::checkInitializationOrder(program, diagnostics);
  const std::vector<ir::Variable*> globals =
      link::passOuterVariables(program, sources, input.keepsNames, diagnostics);
  if (diagnostics.hasErrors()) return;
  // An iterator's state holds its outer variables too, so this comes after they have become parameters.
  link::makeResumable(program, resolved.resumables, suspend);
  link::inferConstants(program);
  link::makeGlobals(program, globals);
}

}  // namespace toyc::sema
