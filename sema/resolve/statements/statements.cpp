#include "sema/resolve/interface/statements.h"

#include <filesystem>

#include "frontend/walk.h"
#include "sema/resolve/interface/aggregates.h"
#include "sema/resolve/interface/calls.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/cursors.h"
#include "sema/resolve/interface/errors.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/irregular.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/objects.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/types.h"

namespace toyc::sema {
namespace {

using ast::LoopKind;
using ast::StmtKind;

const ir::Expr* attributeArgument(Context& context, const ast::Attribute& attribute, int64_t greatest) {
  if (attribute.arguments.size() != 1)
    fail(context, code::kInvalidAttribute, attribute.span,
         concat("@", attribute.name, " takes one argument"));
  return checkedAttribute(context, attribute.name, *attribute.arguments[0].value, greatest);
}

std::optional<LoopAttributes> readAttributes(Context& context, const ast::Stmt& statement) {
  std::optional<LoopAttributes> result;
  for (const ast::Attribute& attribute : statement.attributes) {
    const std::string& name = attribute.name;
    if (name.starts_with("llvm.") || name.starts_with("chpl") || name == "deprecated" || name == "unstable" ||
        (name == "functionStatic" && statement.kind == StmtKind::Variables))
      continue;
    if (!result) result.emplace().span = attribute.span;
    if (name == "assertOnGpu") {
      result->demand = ir::GpuDemand::AssertOnGpu;
    } else if (name == "gpu.assertEligible") {
      result->demand = std::max(result->demand, ir::GpuDemand::AssertEligible);
    } else if (name == "gpu.blockSize") {
      result->blockSize = attributeArgument(context, attribute, kMaxBlockSize);
    } else if (name == "gpu.itersPerThread") {
      result->iterationsPerThread = attributeArgument(context, attribute, INT32_MAX);
    } else {
      fail(context, code::kInvalidAttribute, attribute.span,
           concat("there is no attribute @", name, " for a statement"),
           suggestion(name, {"assertOnGpu", "gpu.assertEligible", "gpu.blockSize", "gpu.itersPerThread"}));
    }
  }
  return result;
}

[[noreturn]] void reportUnusedAttribute(Context& context, const ast::Stmt& statement, Span span) {
  const auto* loop = statement.as<ast::Loop>();
  const Name attribute = context.sources.text(span);
  if (loop == nullptr && statement.kind != StmtKind::While) {
    fail(context, code::kInvalidAttribute, span,
         concat(attribute, " applies to nothing here: this statement has no parallel loop"),
         "put it on a 'foreach' or 'forall' loop, or on a statement that computes an array");
  }
  const Name kind =
      loop != nullptr && loop->header.kind == LoopKind::Coforall ? "a loop of tasks" : "a serial loop";
  fail(context, code::kInvalidAttribute, span,
       concat(attribute, " is on ", kind, ", which never runs on a GPU"),
       "write 'foreach' or 'forall', if the iterations are independent");
}

void discard(Context& context, const Value& value) {
  if (value.is(ValueKind::Procs) && !value.items.empty())
    fail(context, code::kNoMatchingCall, value.span,
         concat("this names the method '", value.name, "', but does not call it"), "add '()'");
  if (!value.is(ValueKind::Sequence)) return;
  const Sequence sequence = iterate(context, value);
  forEachInParallel(context, sequence, {{.origin = sequence.origin}},
                    [&](const Value& element) { discard(context, element); });
}

void deleteAll(Context& context, const Value& value) {
  if (isCollection(value) || (isIrregular(context, value) && isIrregularArray(context, value.type)))
    return forEachInOrder(context, iterate(context, value),
                          [&](const Value& element) { deleteAll(context, element); });
  if (!value.is(TypeKind::Class) || value.type->management != ir::Management::Unmanaged) {
    fail(context, code::kOwnership, value.span,
         concat("only an 'unmanaged' object can be deleted, not ", describe(value)),
         value.is(TypeKind::Class) ? "its owner deletes it" : "");
  }
  releaseObject(context, value.expr);
}

bool declaresProc(const ast::Stmt& statement) {
  bool found = statement.kind == StmtKind::Proc;
  ast::forEachChild(
      statement, [](const ast::Expr&) {},
      [&](const ast::Stmt& child) { found = found || declaresProc(child); });
  return found;
}

void defer(Context& context, const ast::Defer& statement) {
  const Control control{
      .scope = context.frame->scope, .instance = context.frame->instance, .enclosure = "a 'defer'"};
  const auto body = [&] {
    const SaveAndRestore<Control> inside(*context.frame, control);
    analyzeBlock(context, *statement.body);
  };
  tree::Block code = nested(context, [&] {
    if (!declaresProc(*statement.body)) return body();
    // Each exit has its own copy of a cleanup's variables, but a nested proc can know only one.
    const std::string purpose = concat("defer ", std::ssize(context.resolved.functions));
    context.build().call(helper(context, purpose, nullptr, context.types.voidType(), body), {});
  });
  addCleanup(context, {}, {.code = std::move(code)});
}

void require(Context& context, const ast::Require& statement) {
  for (const ast::Expr* file : statement.files) {
    const std::string text(
        requireParam(context, convert(context, analyze(context, *file), context.types.string())).expr->text);
    const std::filesystem::path folder =
        std::filesystem::path(context.sources.file(statement.span.file).path).parent_path();
    context.program.requirements.push_back(text.starts_with("-") ? text : (folder / text).string());
  }
}

void analyzeLoop(Context& context, const ast::Loop& loop) {
  const LoopKind kind = loop.header.kind;
  // The order of an iterator's elements is part of its meaning, unless it drives a parallel loop.
  const bool drivesLoop =
      context.frame->taskSetup != nullptr && context.frame->tasks == 0 && context.frame->position == nullptr;
  const bool isInOrder =
      kind == LoopKind::For || (kind == LoopKind::Foreach && context.frame->generator != nullptr &&
                                context.frame->attributes == nullptr && !drivesLoop);
  if (isInOrder) return analyzeSerialLoop(context, loop);
  if (kind == LoopKind::ForParam) return analyzeParamLoop(context, loop);
  if (mustRunInOrder(context, loop)) return analyzeSerialLoop(context, loop);
  if (kind == LoopKind::Coforall) return analyzeCoforall(context, loop);
  analyzeParallelLoop(context, loop);
}

void analyzeByKind(Context& context, const ast::Stmt& statement) {
  Frame& frame = *context.frame;
  switch (statement.kind) {
    case StmtKind::Block:
      return analyzeBlock(context, statement.cast<ast::Block>());
    case StmtKind::Expression: {
      const ast::Expr& value = *statement.cast<ast::ExprStmt>().value;
      const SaveAndRestore dropped(frame.dropped, value.span);
      return discard(context, analyzeRead(context, value));
    }
    case StmtKind::Assign:
      return analyzeAssignment(context, statement.cast<ast::Assign>());
    case StmtKind::Variables:
      return analyzeVariables(context, statement.cast<ast::Variables>());
    case StmtKind::Proc:
    case StmtKind::Aggregate:
    case StmtKind::Module:
      return;
    case StmtKind::Enum:
      return resolve(context, *context.names.globalOf.at(&statement));
    case StmtKind::Use:
      for (Import& entry : frame.scope->imports) importTarget(context, frame.scope, entry);
      return;
    case StmtKind::Require:
      return require(context, statement.cast<ast::Require>());
    case StmtKind::If:
      return analyzeIf(context, statement.cast<ast::If>());
    case StmtKind::Select:
      return analyzeSelect(context, statement.cast<ast::Select>());
    case StmtKind::While:
      return analyzeWhile(context, statement.cast<ast::While>());
    case StmtKind::Loop:
      return analyzeLoop(context, statement.cast<ast::Loop>());
    case StmtKind::Break:
      return analyzeJump(context, statement.cast<ast::Break>().label, true);
    case StmtKind::Continue:
      return analyzeJump(context, statement.cast<ast::Continue>().label, false);
    case StmtKind::Return:
      return analyzeReturn(context, statement.cast<ast::Return>());
    case StmtKind::Yield:
      if (frame.generator == nullptr)
        fail(context, code::kMisplaced, {}, "'yield' is only allowed in an iterator");
      ++frame.yields;
      return frame.generator->yield(statement.cast<ast::Yield>());
    case StmtKind::Delete:
      for (const ast::Expr* object : statement.cast<ast::Delete>().objects)
        deleteAll(context, analyzeRead(context, *object));
      return;
    case StmtKind::On:
      return emitOn(context, *statement.cast<ast::On>().locale,
                    [&] { analyzeBlock(context, *statement.cast<ast::On>().body); });
    case StmtKind::Task:
      if (mustRunInOrder(context, statement)) return analyzeBlock(context, *statement.cast<ast::Task>().body);
      return analyzeTask(context, statement.cast<ast::Task>());
    case StmtKind::Defer:
      return defer(context, statement.cast<ast::Defer>());
    case StmtKind::Throw:
      return throwError(context, analyze(context, *statement.cast<ast::Throw>().error));
    case StmtKind::Try:
      return analyzeTry(context, statement.cast<ast::Try>());
    case StmtKind::Serial:
      return analyzeSerial(context, statement.cast<ast::Serial>());
    case StmtKind::Manage:
      return analyzeManage(context, statement.cast<ast::Manage>());
    case StmtKind::Implements:
      return checkImplementation(context, analyzeType(context, *statement.cast<ast::Implements>().type),
                                 analyzeType(context, *statement.cast<ast::Implements>().interface));
    case StmtKind::Forwarding:
      fail(context, code::kMisplaced, {}, "'forwarding' is only allowed in a record or class");
    case StmtKind::InitThis:
      if (frame.construction == nullptr)
        fail(context, code::kMisplaced, {}, "'init this' is only allowed in an initializer");
      return finishConstruction(context);
  }
}

/// Whether what the statement leaves to be released lasts until the end of its block.
bool outlastsItself(const ast::Stmt& statement) {
  const auto* guarded = statement.as<ast::Try>();
  return statement.kind == StmtKind::Variables || statement.kind == StmtKind::Defer ||
         (guarded != nullptr && !guarded->isBlock);
}

void analyzeWithAttributes(Context& context, const ast::Stmt& statement) {
  const bool isDeclaration = statement.kind == StmtKind::Proc || statement.kind == StmtKind::Aggregate ||
                             statement.kind == StmtKind::Enum || statement.kind == StmtKind::Module;
  std::optional<LoopAttributes> attributes =
      isDeclaration ? std::nullopt : readAttributes(context, statement);
  const auto* loop = statement.as<ast::Loop>();
  const bool isParallel = loop != nullptr && loop->header.isDataParallel();
  const bool computes = isParallel || statement.kind == StmtKind::Variables ||
                        statement.kind == StmtKind::Assign || statement.kind == StmtKind::Expression ||
                        statement.kind == StmtKind::Return;
  const SaveAndRestore applied(context.frame->attributes, attributes && computes ? &*attributes : nullptr);
  if (outlastsItself(statement)) {
    analyzeByKind(context, statement);
  } else {
    scoped(context, [&] { analyzeByKind(context, statement); });
  }
  if (attributes && !attributes->isUsed) reportUnusedAttribute(context, statement, attributes->span);
}

}  // namespace

void analyzeStatement(Context& context, const ast::Stmt& statement) {
  const SaveAndRestore at(context.build().span, statement.span);
  const SaveAndRestore current(context.frame->statement, statement.span);

  if (!attempt(context, [&] { analyzeWithAttributes(context, statement); })) ++context.abandoned;
}

void inScopeOf(Context& context, const ast::Block& block, ir::Emit body) {
  Scope* scope = makeScope(context, context.frame->scope);
  scope->statements = &block.statements;
  const SaveAndRestore inside(context.frame->scope, scope);
  declareAhead(context, scope, block.statements);
  scoped(context, body);
}

void analyzeStatements(Context& context, llvm::ArrayRef<const ast::Stmt*> statements,
                       llvm::function_ref<void(const ast::Stmt&)> after) {
  for (size_t i = 0; i < statements.size() && !context.frame->hasLeft; ++i) {
    releaseOnceInitialized(context, *statements[i]);
    analyzeStatement(context, *statements[i]);
    const auto* next = i + 1 < statements.size() ? statements[i + 1]->as<ast::Return>() : nullptr;
    if (context.frame->hasLeft && next != nullptr && statements[i]->kind == StmtKind::Expression)
      noteUnreachedReturn(context, *next);
    if (after) after(*statements[i]);
    if (!context.build().block->empty()) context.build().block->back()->endsStatement = true;
  }
}

void analyzeBlock(Context& context, const ast::Block& block,
                  llvm::function_ref<void(const ast::Stmt&)> after) {
  inScopeOf(context, block, [&] { analyzeStatements(context, block.statements, after); });
}

const ir::Expr* checkedAttribute(Context& context, Name attribute, const ast::Expr& argument,
                                 int64_t greatest) {
  tree::Builder& build = context.build();
  const SaveAndRestore at(build.span, argument.span);
  const ir::Expr* value = build.snapshot(asInteger(context, analyze(context, argument)));
  const ir::Expr* isValid =
      build.binary(Op::InRange, build.subtract(value, build.constant(1)), build.constant(greatest));
  const std::string rule = concat("@", attribute, " must be from 1 to ", greatest, ", not ");
  if (isValid->isConstant(0)) fail(context, code::kInvalidAttribute, {}, concat(rule, value->integer));
  build.check(isValid, checkMessage("halt reached - " + rule + "{}", {value}), {value});
  return value;
}

void markCpuOnly(Context& context, Name reason) {
  context.build().append(tree::Primitive{.intrinsic = ir::Intrinsic::CpuOnly,
                                         .text = context.program.keep(std::string(reason))});
}

}  // namespace toyc::sema
