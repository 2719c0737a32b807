#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostics.h"
#include "frontend/source.h"

namespace toyc {

/// How deep a syntax tree may be. Later phases recurse over it, and rely on this bound.
inline constexpr unsigned kMaxTreeDepth = 2000;

/// Parses a source file. After an error, the tree lacks the statements that could not be parsed.
ast::File parseFile(const SourceFile& source, Diagnostics& diagnostics);

/// The same without most procs' bodies. A program uses few of the library's.
ast::File parseOutline(const SourceFile& source, Diagnostics& diagnostics);

/// Completes a proc of such a file, if that has not been done. `owner` keeps the nodes.
void parseBody(const ast::ProcDecl& proc, const SourceFile& source, ast::File& owner,
               Diagnostics& diagnostics);

/// Where each token is, whatever the syntax. Comments are not tokens.
std::vector<Span> scanTokens(const SourceFile& source);

/// Parses a source that holds one expression, whose nodes `owner` keeps. Returns null after an error.
const ast::Expr* parseExpression(const SourceFile& source, ast::File& owner, Diagnostics& diagnostics);

}  // namespace toyc
