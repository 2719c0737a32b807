// Branches, serial loops and jumps.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "frontend/walk.h"
#include "sema/resolve/interface/arrays.h"
#include "sema/resolve/interface/construction.h"
#include "sema/resolve/interface/conversions.h"
#include "sema/resolve/interface/expressions.h"
#include "sema/resolve/interface/names.h"
#include "sema/resolve/interface/ownership.h"
#include "sema/resolve/interface/sequences.h"
#include "sema/resolve/interface/statements.h"

namespace toyc::sema {
namespace {

constexpr int64_t kMaxUnrolledIterations = 65536;
constexpr int64_t kMaxExpansions = 250000;

/// What has been initialized on one path.
struct Path {
  std::vector<Symbol::State> states;
  std::vector<const Symbol*> initialized;
  FieldProgress fields;
  bool hasLeft = false;
};

Path currentPath(const Frame& frame, size_t tracked) {
  Path path{.initialized = frame.initialized, .hasLeft = frame.hasLeft};
  for (size_t i = 0; i < tracked; ++i) path.states.push_back(frame.tracked[i]->state);
  if (frame.construction != nullptr) path.fields = *frame.construction;
  return path;
}

void follow(Frame& frame, const Path& path) {
  frame.tracked.resize(path.states.size());
  for (size_t i = 0; i < path.states.size(); ++i) frame.tracked[i]->state = path.states[i];
  if (frame.construction != nullptr) static_cast<FieldProgress&>(*frame.construction) = path.fields;
  frame.initialized = path.initialized;
  frame.hasLeft = path.hasLeft;
}

Path join(const Path& first, const Path& second) {
  if (first.hasLeft || second.hasLeft) return first.hasLeft ? second : first;
  Path joined = first.fields.nextField >= second.fields.nextField && first.fields.hasParent ? first : second;
  for (size_t i = 0; i < joined.states.size(); ++i) {
    const bool isPending =
        first.states[i] == Symbol::State::Pending || second.states[i] == Symbol::State::Pending;
    joined.states[i] = isPending ? Symbol::State::Pending : std::min(first.states[i], second.states[i]);
  }
  return joined;
}

/// Variables end in one order, the reverse of that in which they are initialized.
void checkSameOrder(Context& context, Path first, Path second) {
  if (first.hasLeft || second.hasLeft) return;
  std::erase_if(first.initialized,
                [&](const Symbol* each) { return !llvm::is_contained(second.initialized, each); });
  std::erase_if(second.initialized,
                [&](const Symbol* each) { return !llvm::is_contained(first.initialized, each); });
  const auto [one, other] = std::ranges::mismatch(first.initialized, second.initialized);
  if (one != first.initialized.end() && other != second.initialized.end())
    fail(context, code::kUninitialized, {},
         concat("these branches initialize '", (*one)->name, "' and '", (*other)->name,
                "' in different orders"));
}

/// A bool whose temporaries are gone by the time it is tested.
Value analyzeCondition(Context& context, const ast::Expr& expr) {
  Value condition;
  const size_t pending = context.frame->cleanups.size();
  scoped(context, [&] {
    condition = asCondition(context, analyzeRead(context, expr));
    if (context.frame->cleanups.size() != pending) condition.expr = context.build().snapshot(condition.expr);
  });
  return condition;
}

void selectFrom(Context& context, const ast::Select& statement, const Value& value, size_t index) {
  const auto& cases = statement.cases;
  while (index < cases.size() && cases[index].values.empty()) ++index;
  if (index == cases.size()) {
    const auto fallback =
        std::find_if(cases.begin(), cases.end(), [](const ast::When& each) { return each.values.empty(); });
    if (fallback != cases.end()) analyzeBlock(context, *fallback->body);
    return;
  }
  const ir::Expr* matches = context.build().boolean(false);
  bool isParam = true;
  for (const ast::Expr* candidate : cases[index].values) {
    const SaveAndRestore at(context.build().span, candidate->span);
    const Value test = asCondition(context, binary(context, "==", value, analyzeRead(context, *candidate)));
    isParam &= test.isParam;
    matches = context.build().binary(Op::Or, matches, test.expr);
  }
  const auto taken = [&] { analyzeBlock(context, *cases[index].body); };
  const auto rest = [&] { selectFrom(context, statement, value, index + 1); };
  if (!isParam) return emitBranches(context, matches, taken, rest);
  if (matches->isConstant(1)) return taken();
  rest();
}

/// The values of `low..high`, with any `by` and `#`, where all of it is params.
std::vector<const ir::Expr*> paramIndices(Context& context, const ast::Expr& expr,
                                          std::optional<int64_t> count) {
  tree::Builder& build = context.build();
  std::vector<const ir::Expr*> indices;
  if (const auto* operation = expr.as<ast::Binary>();
      operation != nullptr && (operation->op == "by" || operation->op == "#")) {
    const int64_t amount = paramInteger(context, analyze(context, *operation->right));
    if (amount == INT64_MIN || (operation->op == "by" && amount == 0))
      fail(context, code::kInvalidOperands, operation->right->span,
           concat("a param range cannot take '", operation->op, " ", amount, "'"));
    auto all =
        paramIndices(context, *operation->left, operation->op == "#" ? std::optional(amount) : std::nullopt);
    if (amount < 0) std::ranges::reverse(all);
    if (operation->op == "#" && std::ssize(all) < std::abs(amount))
      fail(context, code::kInvalidOperands, operation->right->span,
           concat("this range has only ", std::ssize(all), " indices"));
    if (operation->op == "#") all.resize(std::abs(amount));
    if (operation->op == "#" && amount < 0) std::ranges::reverse(all);
    for (size_t i = 0; i < all.size(); i += operation->op == "by" ? std::abs(amount) : 1)
      indices.push_back(all[i]);
    return indices;
  }
  Value range = analyze(context, expr);
  const auto* written = expr.as<ast::Range>();
  for (const ast::Expr* bound :
       {written != nullptr ? written->low : nullptr, written != nullptr ? written->high : nullptr}) {
    if (bound != nullptr) probe(context, [&] { requireParam(context, analyze(context, *bound)); });
  }
  if (range.is(TypeKind::Range) && !range.type->hasLow && !range.type->isStrided && range.type->hasHigh &&
      count.value_or(0) < 0) {
    const ir::Expr* high = build.field(range.expr, ir::kRangeHigh);
    range = makeRange(context, Value::data(build.add(high, build.constant(*count + 1, high->type))),
                      Value::data(high), false);
  }
  if (!range.is(TypeKind::Range) || range.type->isStrided || !ir::isLiteral(range.expr) ||
      !range.type->hasLow || (!range.type->hasHigh && count.value_or(-1) < 0)) {
    fail(context, code::kNotParam, expr.span, "a 'for param' loop needs a range whose bounds are params");
  }
  const int64_t size = range.type->hasHigh ? rangeSize(context, range.expr)->integer : *count;
  if (size < 0 || size > kMaxUnrolledIterations)
    fail(context, code::kCompileLimit, expr.span,
         concat("a 'for param' loop can have at most ", kMaxUnrolledIterations, " iterations"));
  for (int64_t i = 0; i < size; ++i)
    indices.push_back(
        build.convert(build.add(firstIndex(context, range.expr), build.constant(i)), range.type->index));
  return indices;
}

void analyzeLoopBody(Context& context, Name label, const ast::Block& body, Exit end) {
  withExit(context, [&](Exit next) {
    const SaveAndRestore loops(context.frame->loops);
    context.frame->loops.push_back({label, end, next});
    analyzeBlock(context, body);
  });
}

}  // namespace

void withExit(Context& context, llvm::function_ref<void(Exit)> body) {
  Frame& frame = *context.frame;
  const Exit exit{context.program.makeLabel(), frame.cleanups.size(), frame.tasks};
  const size_t start = frame.build.block->size();
  scoped(context, [&] { body(exit); });
  if (frame.usedLabels.erase(exit.label) == 0) return;
  frame.build.append(tree::Region{frame.build.takeFrom(start), exit.label});
  frame.hasLeft = false;
}

void noteJump(Context& context, Exit exit) {
  if (exit.tasks != context.frame->tasks)
    fail(context, code::kMisplaced, {}, "this cannot leave the task that the loop's iterator runs it in");
  noteExit(context, exit.cleanups);
  context.frame->usedLabels.insert(exit.label);
}

void jump(Context& context, Exit exit) {
  noteJump(context, exit);
  context.build().append(tree::Jump{exit.label});
  context.frame->hasLeft = true;
}

void emitBranches(Context& context, const ir::Expr* condition, ir::Emit then, ir::Emit otherwise) {
  Frame& frame = *context.frame;
  const Path before = currentPath(frame, frame.tracked.size());
  const bool builds = frame.construction != nullptr && frame.construction->block == frame.build.block;
  std::vector<tree::Block> blocks;
  std::vector<Path> paths;

  for (const ir::Emit& branch : {then, otherwise}) {
    follow(frame, before);
    blocks.push_back(nested(context, [&] {
      if (builds) frame.construction->block = frame.build.block;
      if (branch) branch();
      paths.push_back(currentPath(frame, before.states.size()));
    }));
  }
  if (builds) frame.construction->block = frame.build.block;
  if (!paths[0].hasLeft && !paths[1].hasLeft && paths[0].fields.isComplete != paths[1].fields.isComplete)
    fail(context, code::kUninitialized, {},
         "only one branch here has 'init this' or calls another initializer", "do so in both, or after them");
  checkSameOrder(context, paths[0], paths[1]);
  const Path after = join(paths[0], paths[1]);
  for (size_t i = 0; builds && after.fields.hasParent && i < paths.size(); ++i) {
    if (paths[i].hasLeft) continue;
    follow(frame, paths[i]);
    const SaveAndRestore inBranch(frame.build.block, &blocks[i]);
    completeConstruction(context, after.fields.nextField);
  }
  follow(frame, after);
  frame.build.append(tree::If{condition, std::move(blocks[0]), std::move(blocks[1])});
}

void analyzeIf(Context& context, const ast::If& statement) {
  const auto otherwise = [&] {
    if (statement.otherwise != nullptr) analyzeBlock(context, *statement.otherwise);
  };
  if (!statement.binding.name.empty()) {
    const Value nilable = stabilize(context, asData(context, analyzeRead(context, *statement.condition)));
    const auto then = [&] {
      const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
      bindNames(context, context.frame->scope, statement.binding, unary(context, "postfix!", nilable));
      analyzeBlock(context, *statement.then);
    };
    return emitBranches(context, asCondition(context, nilable).expr, then, otherwise);
  }
  const Value condition = analyzeCondition(context, *statement.condition);
  const auto then = [&] { analyzeBlock(context, *statement.then); };
  if (!condition.isParam) return emitBranches(context, condition.expr, then, otherwise);
  if (condition.expr->integer != 0) return then();
  otherwise();
}

void analyzeSelect(Context& context, const ast::Select& statement) {
  Value value = analyzeRead(context, *statement.value);
  if (!value.isType()) {
    value = stabilize(context, asData(context, value));
    if (isPlain(context, value.type)) value.expr = context.build().snapshot(value.expr);
  }
  selectFrom(context, statement, value, 0);
}

namespace {

/// `isOuter` if it is inside no other loop, or names the loop.
bool mayContinue(const ast::Stmt& statement, Name label, bool isOuter = true) {
  if (const auto* next = statement.as<ast::Continue>())
    return next->label.empty() ? isOuter : next->label == label;
  isOuter &= statement.kind != ast::StmtKind::Loop && statement.kind != ast::StmtKind::While;
  bool found = false;
  ast::forEachChild(
      statement, [](const ast::Expr&) {},
      [&](const ast::Stmt& child) { found = found || mayContinue(child, label, isOuter); });
  return found;
}

void requireNotSkipped(Context& context, const ast::Expr& condition, Span skipped) {
  for (const Mention& mention : context.names.bindings(condition.span).mentionsIn(condition.span)) {
    const auto symbol = context.frame->scope->symbols.find(mention.name);
    if (symbol == context.frame->scope->symbols.end() || !isWithin(symbol->second->span, skipped) ||
        !symbol->second->value.is(ValueKind::Data) || symbol->second->value.isParam)
      continue;
    fail(context, {&code::kUninitialized,
                   mention.span,
                   concat("a 'continue' may skip the declaration of '", mention.name, "'"),
                   {{symbol->second->span, "it is declared here"}},
                   "declare it before the 'continue'"});
  }
}

/// The test of a `do` loop sees the variables of the body that no `continue` can skip.
void analyzeRound(Context& context, const ast::While& loop, Exit end) {
  const SaveAndRestore outside(context.frame->scope);
  const auto test = [&] {
    const bool binds = !loop.binding.name.empty();
    const Value value = binds ? stabilize(context, asData(context, analyzeRead(context, *loop.condition)))
                              : analyzeCondition(context, *loop.condition);
    emitIf(context, context.build().unary(Op::Not, asCondition(context, value).expr),
           [&] { jump(context, end); });
    if (!binds) return;
    context.frame->scope = makeScope(context, context.frame->scope);
    bindNames(context, context.frame->scope, loop.binding,
              readOnce(context, unary(context, "postfix!", value)));
  };
  const auto run = [&](llvm::ArrayRef<const ast::Stmt*> statements, Exit next) {
    const SaveAndRestore loops(context.frame->loops);
    context.frame->loops.push_back({loop.label, end, next});
    analyzeStatements(context, statements);
  };
  const llvm::ArrayRef<const ast::Stmt*> all = loop.body->statements;
  if (!loop.testsLast) {
    test();
    return withExit(context, [&](Exit next) { inScopeOf(context, *loop.body, [&] { run(all, next); }); });
  }
  const auto first = all.take_until([&](const ast::Stmt* each) { return mayContinue(*each, loop.label); });
  const auto rest = all.drop_front(first.size());
  inScopeOf(context, *loop.body, [&] {
    run(first, {});
    withExit(context, [&](Exit next) { run(rest, next); });
    if (context.frame->hasLeft) return;
    if (!rest.empty())
      requireNotSkipped(context, *loop.condition,
                        {loop.span.file, rest.front()->span.begin, rest.back()->span.end});
    test();
  });
}

}  // namespace

void analyzeWhile(Context& context, const ast::While& loop) {
  tree::Builder& build = context.build();
  const uint32_t own = build.loop([&](uint32_t label) {
    const Exit end{label, context.frame->cleanups.size(), context.frame->tasks};
    build.splice(nested(context, [&] { analyzeRound(context, loop, end); }));
  });
  context.frame->hasLeft = context.frame->usedLabels.erase(own) == 0;
}

void analyzeIteration(Context& context, const ast::Loop& loop, const Value& element, Exit end) {
  if (++context.expansions > kMaxExpansions) {
    fail(context, code::kCompileLimit, loop.header.span,
         concat("the program's loops expand to more than ", kMaxExpansions, " copies of their bodies"),
         "nest fewer 'for param' loops, or loops over iterators with several 'yield' statements");
  }
  const SaveAndRestore inside(context.frame->scope, makeScope(context, context.frame->scope));
  context.frame->scope->repeats = true;
  bindNames(context, context.frame->scope, loop.header.index, element);
  analyzeLoopBody(context, loop.label, *loop.body, end);
}

void analyzeSerialLoop(Context& context, const ast::Loop& loop) {
  Sequence sequence = iterate(context, analyzeIterand(context, *loop.header.iterand));
  // A `forall` that must run in order still means the parallel iterator.
  if (loop.header.kind == ast::LoopKind::Forall)
    sequence = parallelVersion(context, sequence).value_or(sequence);
  withExit(context, [&](Exit end) {
    forEachInOrder(context, sequence,
                   [&](const Value& element) { analyzeIteration(context, loop, element, end); });
  });
}

void analyzeParamLoop(Context& context, const ast::Loop& loop) {
  const auto indices = paramIndices(context, *loop.header.iterand, std::nullopt);
  const size_t errors = context.abandoned;
  withExit(context, [&](Exit end) {
    for (size_t i = 0; i < indices.size() && !context.frame->hasLeft && context.abandoned == errors; ++i)
      analyzeIteration(context, loop, Value::param(indices[i]), end);
  });
}

void analyzeJump(Context& context, Name label, bool isBreak) {
  const auto& loops = context.frame->loops;
  const auto loop = std::find_if(loops.rbegin(), loops.rend(),
                                 [&](const LoopExits& each) { return label.empty() || each.name == label; });
  const Name keyword = isBreak ? "'break'" : "'continue'";
  const Name enclosure = context.frame->enclosure;
  if (loop != loops.rend() && (!isBreak || loop->end.label != 0))
    return jump(context, isBreak ? loop->end : loop->next);
  if (!enclosure.empty()) fail(context, code::kMisplaced, {}, concat(keyword, " cannot leave ", enclosure));
  fail(context, code::kMisplaced, {},
       label.empty() ? concat(keyword, " is only allowed in a loop")
                     : concat("no enclosing loop has the label '", label, "'"));
}

}  // namespace toyc::sema
