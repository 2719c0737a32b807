#pragma once

#include "driver/lsp/scopes.h"
#include "driver/lsp/tokens.h"
#include "driver/lsp/view.h"

namespace toyc::driver {

/// What the words of a file, as it is now, mean: by the compiler's resolution where a word was there to be
/// resolved, and otherwise by its scope, or by the type of what stands before its dot.
class Names {
 public:
  struct Meaning {
    Declarations declarations;
    /// The word is a member of an unknown type, so these are only what it might be.
    bool isGuess = false;
  };

  Names(const Analysis& analysis, const View::File& file)
      : tokens(*file.document), analysis_(analysis), file_(file) {}

  const Tokens tokens;

  /// Empty if the word has been edited.
  std::optional<uint32_t> analysedOffsetOf(int token) const;
  /// Empty if the word has been edited, or was never resolved.
  llvm::ArrayRef<Analysis::Reference> referencesAt(int token) const;
  Meaning meaningOf(int token) const;
  /// What may follow this `.`; empty if the type before it is not known.
  std::optional<Declarations> membersAfter(int dot) const;
  /// The name of that type, as a method's declaration would give it; or empty.
  ast::Name typeBefore(int dot) const { return nameOf(subjectEndingAt(dot - 1)); }
  /// The procs that this `(` may call, or the type that it makes.
  Declarations calleesOf(int bracket) const;
  Scopes scopesAt(uint32_t offset) const { return {analysis_, file_.id, file_.edits.nearBackward(offset)}; }

 private:
  /// What is known of an expression: its type, or how that is written, or the module that it names.
  struct Subject {
    const ir::Type* type = nullptr;
    const ast::Expr* written = nullptr;
    ast::Name typeName = {};
    const Declaration* module = nullptr;
  };

  static ast::Name nameOf(const Subject& subject);
  Subject subjectEndingAt(int token) const;
  Subject subjectOfWord(int token) const;
  Meaning meaningOfMember(int token) const;
  std::optional<Meaning> meaningOfLabel(int token) const;

  const Analysis& analysis_;
  const View::File& file_;
};

}  // namespace toyc::driver
