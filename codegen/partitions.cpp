#include "codegen/partitions.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace toyc::codegen {
namespace {

// Sizes count instructions before any optimization.

constexpr size_t kLeastPartSize = 12000;
constexpr size_t kMostParts = 32;
/// A function that is this small, with all that it would bring along, is copied to each part that calls it.
constexpr size_t kCopiedSize = 1200;
constexpr size_t kNoPart = SIZE_MAX;

struct Node {
  llvm::GlobalValue* value = nullptr;
  size_t size = 0;
  llvm::SmallSetVector<size_t, 4> uses = {};
  /// With the copied functions that it reaches; 0 until that is known.
  size_t sizeWithCopies = 0;
  bool isCopied = false;
  /// Of one that is not copied.
  size_t part = kNoPart;
  bool isShared = false;
};

class Cutter {
 public:
  explicit Cutter(llvm::Module& module) {
    for (llvm::GlobalValue& value : module.global_values()) {
      numbers_[&value] = nodes_.size();
      const auto* function = llvm::dyn_cast<llvm::Function>(&value);
      total_ +=
          nodes_.emplace_back(Node{&value, function != nullptr ? function->getInstructionCount() : 0}).size;
    }
  }

  std::vector<llvm::BitVector> cut() {
    if (total_ < 2 * kLeastPartSize) return {llvm::BitVector()};
    for (Node& node : nodes_) findUses(node);
    for (Node& node : nodes_) weigh(node);
    for (const auto [number, node] : llvm::enumerate(nodes_)) {
      if (!node.value->hasLocalLinkage()) place(number);
    }
    if (parts_.size() > 1) share();
    return std::move(parts_);
  }

 private:
  void findUses(Node& node) {
    if (auto* function = llvm::dyn_cast<llvm::Function>(node.value)) {
      for (const llvm::Instruction& instruction : llvm::instructions(function))
        addOperands(instruction, node);
    } else {
      addOperands(*node.value, node);
    }
  }

  void addOperands(const llvm::User& user, Node& node) {
    for (const llvm::Value* operand : user.operand_values()) {
      if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(operand)) {
        if (!global->isDeclaration()) node.uses.insert(numbers_.at(global));
      } else if (const auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) {
        addOperands(*constant, node);
      }
    }
  }

  void weigh(Node& node) {
    if (node.sizeWithCopies != 0) return;
    node.sizeWithCopies = node.size + 1;
    for (const size_t used : node.uses) {
      weigh(nodes_[used]);
      if (nodes_[used].isCopied) node.sizeWithCopies += nodes_[used].sizeWithCopies;
    }
    // A private constant with no addresses in it has no identity, and its contents help the optimizer.
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(node.value);
    node.isCopied = variable != nullptr
                        ? variable->isConstant() && variable->hasPrivateLinkage() && node.uses.empty()
                        : node.value->hasLocalLinkage() && node.sizeWithCopies <= kCopiedSize;
  }

  /// Puts a definition, and then all that it leads to, in the last part or in a new one.
  void place(size_t number) {
    Node& node = nodes_[number];
    if (node.part != kNoPart || node.value->isDeclaration()) return;
    if (parts_.empty() || (node.size > 0 && lastSize_ >= std::max(kLeastPartSize, total_ / kMostParts))) {
      parts_.emplace_back(nodes_.size());
      lastSize_ = 0;
    }
    const size_t part = node.part = parts_.size() - 1;
    std::vector<size_t> reached;
    define(number, reached);
    for (const size_t used : reached) {
      place(used);
      nodes_[used].isShared |= nodes_[used].part != part;
    }
  }

  void define(size_t number, std::vector<size_t>& reached) {
    parts_.back().set(number);
    lastSize_ += nodes_[number].size;
    for (const size_t used : nodes_[number].uses) {
      if (!nodes_[used].isCopied) {
        reached.push_back(used);
      } else if (!parts_.back().test(used)) {
        define(used, reached);
      }
    }
  }

  void share() {
    for (const auto [number, node] : llvm::enumerate(nodes_)) {
      if (!node.isShared || !node.value->hasLocalLinkage()) continue;
      // To a linker, what follows an `@` is a version.
      std::string name = ("toy." + llvm::Twine(number) + "." + node.value->getName()).str();
      std::ranges::replace(name, '@', '_');
      node.value->setName(name);
      node.value->setLinkage(llvm::GlobalValue::ExternalLinkage);
      node.value->setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
  }

  std::vector<Node> nodes_;
  llvm::DenseMap<const llvm::GlobalValue*, size_t> numbers_;
  size_t total_ = 0;
  std::vector<llvm::BitVector> parts_;
  size_t lastSize_ = 0;
};

}  // namespace

Partitions::Partitions(llvm::Module& module) : definitions_(Cutter(module).cut()) {
  llvm::raw_svector_ostream stream(bitcode_);
  if (count() > 1) llvm::WriteBitcodeToFile(module, stream);
}

llvm::Expected<std::unique_ptr<llvm::Module>> Partitions::load(size_t part,
                                                               llvm::LLVMContext& context) const {
  auto module = llvm::getLazyBitcodeModule({bitcode_, "toy"}, context);
  if (!module) return module;
  for (const auto [number, value] : llvm::enumerate((*module)->global_values())) {
    if (definitions_[part].test(number) || value.isDeclaration()) continue;
    if (auto* function = llvm::dyn_cast<llvm::Function>(&value)) {
      function->deleteBody();
    } else {
      llvm::cast<llvm::GlobalVariable>(value).setInitializer(nullptr);
      value.setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
  }
  if (llvm::Error error = (*module)->materializeAll()) return error;
  // Most declarations are for other parts, and several passes would look at each.
  for (llvm::GlobalValue& value : llvm::make_early_inc_range((*module)->global_values())) {
    if (value.isDeclaration() && value.use_empty()) value.eraseFromParent();
  }
  return module;
}

}  // namespace toyc::codegen
