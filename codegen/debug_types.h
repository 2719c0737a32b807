#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DIBuilder.h>

#include "codegen/shared.h"
#include "ir/ir.h"

namespace toyc::codegen {

/// Describes types to a debugger, as C would lay them out. `runtime/gdb/toyc.py` shows them as the language
/// does, and knows each kind by the names of its members.
class DebugTypes {
 public:
  DebugTypes(llvm::DIBuilder& builder, llvm::DIScope* scope, const Shared& shared)
      : builder_(builder), scope_(scope), shared_(shared) {}

  /// Null for void.
  llvm::DIType* of(const ir::Type* type);
  /// Describes the objects that references have been said to point to.
  void finish();

 private:
  using Members = std::vector<llvm::Metadata*>;

  llvm::DIType* describe(const ir::Type& type);
  llvm::DIType* describeString();
  llvm::DIType* describeEnum(const ir::Type& type);
  llvm::DIType* describeReference(const ir::Type& type);
  llvm::DIType* objectOf(const ir::Class* declaration);
  llvm::DIType* arrayOf(llvm::DIType* element, llvm::ArrayRef<ir::FixedBound> bounds, uint64_t bits);
  llvm::DICompositeType* structure(llvm::StringRef name, uint64_t bits, const Members& members = {});
  Members membersFor(const std::vector<ir::Field>& fields);
  llvm::DIType* member(llvm::StringRef name, llvm::DIType* type, uint64_t bits, uint64_t offset);

  llvm::DIBuilder& builder_;
  llvm::DIScope* scope_;
  const Shared& shared_;
  llvm::DenseMap<const ir::Type*, llvm::DIType*> types_;
  llvm::DenseMap<const ir::Class*, llvm::DICompositeType*> objects_;
  /// Those whose members are still to be described, since they may lead back to their own type.
  std::vector<std::pair<llvm::DICompositeType*, const std::vector<ir::Field>*>> unfinished_;
};

}  // namespace toyc::codegen
