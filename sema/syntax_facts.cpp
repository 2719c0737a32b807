#include "sema/syntax_facts.h"

#include <algorithm>

namespace toyc::sema {
namespace {

size_t countWithin(const std::vector<uint32_t>& offsets, Span span) {
  if (span.end <= span.begin) return 0;
  return std::lower_bound(offsets.begin(), offsets.end(), span.end) -
         std::lower_bound(offsets.begin(), offsets.end(), span.begin);
}

}  // namespace

void SyntaxFacts::add(const ast::File& file) {
  File& entry = files_[file.id];
  entry.syntax = &file;
  const auto noteAssigned = [&](const ast::Expr* target) {
    if (const auto* identifier = target->as<ast::Identifier>()) assigned_.insert(identifier->name);
  };
  for (const auto& node : file.nodes) {
    const auto note = [&](Fact fact) { entry.facts[fact].push_back(node->span.begin); };
    const auto* stmt = dynamic_cast<const ast::Stmt*>(node.get());
    if (const auto* assignment = stmt != nullptr ? stmt->as<ast::Assign>() : nullptr) {
      noteAssigned(assignment->target);
      if (assignment->op == "<=>") noteAssigned(assignment->value);
    }
    if (stmt == nullptr) {
      if (dynamic_cast<const ast::Query*>(node.get()) != nullptr) note(Fact::Query);
    } else if (const auto* proc = stmt->as<ast::ProcDecl>()) {
      if (proc->isOverride) overrides_[proc->name] = true;
    } else if (const auto* use = stmt->as<ast::Use>()) {
      entry.uses.push_back(use);
    } else if (const auto* exit = stmt->as<ast::Return>()) {
      if (exit->value != nullptr) note(Fact::ValueReturn);
    } else if (stmt->kind == ast::StmtKind::On || !stmt->attributes.empty()) {
      note(Fact::GpuCode);
    } else if (const auto* loop = stmt->as<ast::Loop>()) {
      const ast::LoopKind kind = loop->header.kind;
      if (kind == ast::LoopKind::Foreach || kind == ast::LoopKind::Forall || kind == ast::LoopKind::Bracket)
        note(Fact::ParallelLoop);
    }
  }
  for (auto& [fact, offsets] : entry.facts) std::sort(offsets.begin(), offsets.end());
}

bool SyntaxFacts::contains(Span span, Fact fact) const {
  const auto file = files_.find(span.file);
  if (file == files_.end()) return false;
  const auto offsets = file->second.facts.find(fact);
  return offsets != file->second.facts.end() && countWithin(offsets->second, span) != 0;
}

size_t SyntaxFacts::mentions(Span span, ast::Name name) const {
  const File& file = files_.at(span.file);
  if (file.names.empty()) {
    for (const auto& node : file.syntax->nodes) {
      if (const auto* identifier = dynamic_cast<const ast::Identifier*>(node.get()))
        file.names[identifier->name].push_back(node->span.begin);
    }
    for (auto& [key, offsets] : file.names) std::sort(offsets.begin(), offsets.end());
  }
  const auto offsets = file.names.find(name);
  return offsets == file.names.end() ? 0 : countWithin(offsets->second, span);
}

std::vector<const ast::Use*> SyntaxFacts::uses(Span span) const {
  std::vector<const ast::Use*> found;
  for (const ast::Use* use : files_.at(span.file).uses) {
    if (use->span.begin >= span.begin && use->span.begin < span.end) found.push_back(use);
  }
  return found;
}

}  // namespace toyc::sema
