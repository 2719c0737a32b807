#include "codegen/unit.h"

#include <llvm/IR/MDBuilder.h>

#include "codegen/debug_info.h"
#include "codegen/frame.h"
#include "gpu_lower/model/own_globals.h"
#include "gpu_lower/nodes/passes.h"
#include "ir/printer.h"
#include "runtime/abi.h"
#include "runtime/nodes/nodes_abi.h"

namespace toyc::codegen {

using ir::TypeKind;

namespace {

/// Puts one of the user's procs in the table by which a stack overflow is explained.
void listProc(llvm::Function& function, const ir::Function& source, const Sources& sources) {
  if (source.name.empty() || sources.isLibrary(source.span)) return;
  const std::string text = sources.file(source.span.file).path + ":" +
                           std::to_string(sources.position(source.span).line) + '\0' + source.name;
  llvm::LLVMContext& context = function.getContext();
  function.setMetadata(llvm::LLVMContext::MD_pcsections,
                       llvm::MDBuilder(context).createPCSections(
                           {{TOY_PROCS_SECTION, {llvm::ConstantDataArray::getString(context, text)}}}));
}

}  // namespace

Unit::Unit(Shared& common, Side side, llvm::Module& module)
    : shared(common), target(makeTarget(side)), debug(makeDebugInfo(module, common, side)), module_(module) {}

Unit::~Unit() = default;

llvm::Type* Unit::valueType(const ir::Type* type) {
  switch (type->kind) {
    case TypeKind::Bool:
      return llvm::Type::getInt1Ty(context());
    case TypeKind::Int:
    case TypeKind::Enum:
    case TypeKind::Class:
    case TypeKind::Nil:
      return llvm::Type::getIntNTy(context(), 8 * ir::layoutOf(type).size);
    case TypeKind::Real:
      return type->bits == 32 ? llvm::Type::getFloatTy(context()) : llvm::Type::getDoubleTy(context());
    case TypeKind::String:
    case TypeKind::Pointer:
      return llvm::PointerType::getUnqual(context());
    case TypeKind::Atomic:
      return valueType(type->element);
    default:
      return llvm::Type::getVoidTy(context());
  }
}

llvm::Type* Unit::storageType(const ir::Type* type) {
  llvm::Type* byte = llvm::Type::getInt8Ty(context());
  if (type->isAggregate()) return llvm::ArrayType::get(byte, shape(type).size);
  llvm::Type* value = valueType(type);
  return value->isIntegerTy(1) || value->isVoidTy() ? byte : value;
}

Shape Unit::shapeOf(const std::vector<ir::Field>& fields) {
  Shape whole = {.scalars = 0};
  for (const ir::Field& field : fields) {
    const Shape& part = shape(field.type);
    whole.offsets.push_back(static_cast<int64_t>(llvm::alignTo(whole.size, part.alignment)));
    whole.size = whole.offsets.back() + part.size;
    whole.alignment = std::max(whole.alignment, part.alignment);
    whole.scalars += part.scalars;
  }
  whole.size = static_cast<int64_t>(llvm::alignTo(whole.size, whole.alignment));
  return whole;
}

const Shape& Unit::shape(const ir::Type* type) {
  if (const auto known = shapes_.find(type); known != shapes_.end()) return known->second;
  if (type->isAggregate() && !type->isFixedArray() && type->cName.empty())
    return shapes_[type] = shapeOf(type->fields);
  const ir::Layout layout = ir::layoutOf(type);
  if (!type->cName.empty()) {
    Shape given = {.size = layout.size, .alignment = llvm::Align(layout.alignment), .scalars = 0};
    for (const ir::Field& field : type->fields) {
      given.offsets.push_back(field.offset);
      given.scalars += shape(field.type).scalars;
    }
    return shapes_[type] = given;
  }
  const int64_t scalars = type->isFixedArray() ? type->fixedSize() * shape(type->element).scalars : 1;
  return shapes_[type] = {
             .size = layout.size, .alignment = llvm::Align(layout.alignment), .scalars = scalars};
}

const Shape& Unit::shape(const ir::Class* declaration) {
  const auto known = shapes_.find(declaration);
  return known != shapes_.end() ? known->second : shapes_[declaration] = shapeOf(declaration->fields);
}

llvm::Function* Unit::declareProc(const ir::Function& source) {
  std::vector<llvm::Type*> types;
  if (target->isDevice()) types = DeviceThread::parameterTypes(context());
  std::vector<llvm::AttributeSet> attributes(types.size());
  const auto addPlace = [&](const ir::Type* type, bool isPrivate) {
    llvm::AttrBuilder known(context());
    if (isPrivate) known.addAttribute(llvm::Attribute::NoAlias).addDereferenceableAttr(shape(type).size);
    // A descriptor is never a past-the-end element or the target of a null C pointer, so its loads may move.
    if (type->isHeapArray() || source.isPart) known.addDereferenceableAttr(shape(type).size);
    types.push_back(llvm::PointerType::getUnqual(context()));
    attributes.push_back(llvm::AttributeSet::get(context(), known.addAlignmentAttr(shape(type).alignment)));
  };
  if (source.result->isAggregate()) addPlace(source.result, true);
  for (const ir::Variable* parameter : source.parameters) {
    if (parameter->isReference || parameter->type->isAggregate()) {
      addPlace(parameter->type, !parameter->isReference);
    } else {
      types.push_back(valueType(parameter->type));
      attributes.emplace_back();
    }
  }
  auto* function = llvm::Function::Create(llvm::FunctionType::get(valueType(source.result), types, false),
                                          llvm::Function::InternalLinkage, ir::nameOf(&source), module_);
  function->setAttributes(llvm::AttributeList::get(context(), {}, {}, attributes));
  if (source.isInline) function->addFnAttr(llvm::Attribute::InlineHint);
  if (source.isPart) {
    function->addFnAttr(llvm::Attribute::NoInline);
    // These let a loop keep the record's fields in registers.
    const unsigned values = function->arg_size() - source.parameters.size();
    function->addParamAttr(values, llvm::Attribute::NoAlias);
    function->addParamAttr(values, llvm::Attribute::Writable);
  }
  return function;
}

llvm::Function* Unit::function(const ir::Function* source) {
  llvm::Function*& function = functions_[source];
  if (function != nullptr) return function;
  function = source->isKernel ? target->declareKernel(*this, *source) : declareProc(*source);
  function->setDoesNotThrow();
  if (target->side() == Side::Gpu) {
    function->setConvergent();
  } else {
    // A large frame must touch the guard page, for an overflow to be reported as one.
    function->addFnAttr("probe-stack", "inline-asm");
    if (debug != nullptr) function->setUWTableKind(llvm::UWTableKind::Default);
  }
  if (!target->isDevice() && !source->isKernel) listProc(*function, *source, shared.sources);
  if (target->isDevice() || !source->isKernel) pending_.push_back(source);
  return function;
}

const ir::Function* Unit::nextToEmit() {
  if (pending_.empty()) return nullptr;
  const ir::Function* next = pending_.front();
  pending_.pop_front();
  return next;
}

llvm::GlobalVariable* Unit::global(const ir::Variable* variable) {
  llvm::GlobalVariable*& global = globals_[variable];
  if (global != nullptr) return global;
  if (target->isDevice()) fail("internal: a kernel uses the global " + ir::nameOf(variable));
  llvm::Type* type = storageType(variable->type);
  global = new llvm::GlobalVariable(module_, type, false, llvm::GlobalValue::InternalLinkage,
                                    llvm::Constant::getNullValue(type), ir::nameOf(variable));
  global->setAlignment(shape(variable->type).alignment);
  if (variable->name == lower::kOwnGlobalName) return global;
  if (lower::spansNodes(shared.program)) global->setSection(toy::abi::kSharedGlobalsSection);
  if (debug != nullptr) debug->describeGlobal(*variable, *global);
  return global;
}

llvm::GlobalVariable* Unit::kernelRecord(const ir::Function* kernel) {
  llvm::GlobalVariable*& record = globals_[kernel];
  if (record == nullptr) {
    record = new llvm::GlobalVariable(module_, llvm::Type::getInt8Ty(context()), true,
                                      llvm::GlobalValue::InternalLinkage, nullptr, "kernel");
    record->setAlignment(llvm::Align(alignof(toy::abi::Kernel)));
  }
  return record;
}

llvm::MDNode* Unit::aliasTag(llvm::StringRef scalar, int64_t container) {
  llvm::MDNode*& tag = aliasTags_[{scalar, container}];
  if (tag != nullptr) return tag;
  llvm::MDBuilder metadata(context());
  llvm::MDNode* node = metadata.createTBAAScalarTypeNode(scalar, metadata.createTBAARoot("toy"));
  if (container != Address::kAnywhere)
    node = metadata.createTBAAScalarTypeNode((scalar + " in " + llvm::Twine(container)).str(), node);
  return tag = metadata.createTBAAStructTagNode(node, node, 0);
}

void Unit::fail(std::string message) {
  if (failure_.empty()) failure_ = std::move(message);
}

void Unit::fail(Span span, const std::string& message) {
  if (!span.valid()) return fail(message);
  fail(shared.sources.file(span.file).path + ":" + std::to_string(shared.sources.position(span).line) + ": " +
       message);
}

}  // namespace toyc::codegen
