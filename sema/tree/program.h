#pragma once

#include <llvm/ADT/DenseMap.h>

#include <deque>
#include <map>
#include <memory>

#include "sema/tree/nodes.h"

namespace toyc::sema::tree {

/// What one use or declaration of a name means, in one instantiation.
struct Reference {
  Span use;
  Span definition = {};
  /// As it would be declared, such as `const n: int(64)`. Empty for a proc, whose declaration says it.
  std::string description = {};
  /// Of its value, or of the call's result; may be null.
  const ir::Type* type = nullptr;
  /// Each member's name has an entry with only this: the type that it was sought in.
  const ir::Type* receiver = nullptr;
};

struct Function {
  /// Its name, parameters and result. Lowering fills in the body.
  ir::Function* declaration = nullptr;
  Block body;
};

/// The object that holds a resumable iterator's state begins with these fields.
enum CursorField : uint8_t { kCursorState = 1, kCursorIsClosing, kCursorError, kCursorElement };
/// The state of one that has run to its end.
inline constexpr int64_t kCursorDone = -1;

/// An iterator that runs an element at a time. `start` holds its code, with a Suspend at each yield, until
/// linking moves that to `advance`.
struct Resumable {
  ir::Function* start = nullptr;
  ir::Function* advance = nullptr;
  ir::Class* state = nullptr;
  /// The object, as the code names it.
  ir::Variable* self = nullptr;
};

/// A resolved program. Its types, variables and expressions belong to `output`, which it is lowered into.
class Program {
 public:
  explicit Program(ir::Program& target) : output(target) {}

  ir::Program& output;
  /// The entry first, and each nested proc after the one around it.
  std::deque<Function> functions;
  std::vector<ir::Class*> classes;
  const ir::Class* rootClass = nullptr;
  std::vector<Resumable> resumables;
  /// Halts with an error that nothing handles; set if there can be one.
  ir::Function* uncaught = nullptr;
  /// The type of a place that holds an error or nil; set if anything throws.
  const ir::Type* errorType = nullptr;
  /// For the program's own files, and only if `Input::keepsReferences`. A name that stands in a type, or
  /// whose value is a param, has one although it leaves no node.
  std::vector<Reference> references;

  /// The names of each enum's constants, for a debugger.
  std::map<const ir::Type*, std::vector<std::string_view>> enumerators;

  /// Makes this and its `output` empty again.
  void clear() {
    ir::Program& target = output;
    std::destroy_at(this);
    std::destroy_at(&target);
    std::construct_at(this, *std::construct_at(&target));
  }

  /// Gives the function an empty body, if it has none yet.
  Block& define(ir::Function* declaration) {
    Function*& function = byDeclaration_[declaration];
    if (function == nullptr) function = &functions.emplace_back(Function{declaration});
    return function->body;
  }

  /// Null for a function that is not defined.
  const Block* bodyOf(const ir::Function* declaration) const {
    const Function* function = byDeclaration_.lookup(declaration);
    return function != nullptr ? &function->body : nullptr;
  }

  template <class Data>
  NodeOf<Data>* make(Span span, Data data) {
    auto* node = static_cast<NodeOf<Data>*>(nodes_.emplace_back(std::make_unique<NodeOf<Data>>()).get());
    node->kind = kindOf(&data);
    node->span = span;
    node->data = std::move(data);
    return node;
  }

 private:
  llvm::DenseMap<const ir::Function*, Function*> byDeclaration_;
  std::vector<std::unique_ptr<Node>> nodes_;
};

}  // namespace toyc::sema::tree
