#pragma once

#include <map>

#include "driver/exports/exports.h"

namespace toyc::driver {

using Classes = std::map<ast::Name, const ast::Aggregate*>;

/// Reads one proc's formals, in order.
class FormalReader {
 public:
  FormalReader(const Sources& sources, const Classes& classes) : sources_(sources), classes_(classes) {}

  void addField(ast::Name name) { renamed_[name] = "_object." + std::string(name); }

  ExportedFormal read(const ast::Formal& formal, const ast::Stmt* body);

 private:
  void readDomain(const ast::Expr* domain, const std::string& value, ExportedFormal& result);
  void nameQueries(const ast::Expr& type, const std::string& whole);
  bool isBareClass(const ast::Expr& type) const;
  std::string textOf(const ast::Expr& expr);
  const std::string& source(const ast::Expr& expr) const { return sources_.file(expr.span.file).text; }

  const Sources& sources_;
  const Classes& classes_;
  std::map<ast::Name, std::string> renamed_;
  size_t count_ = 0;
  bool namesOther_ = false;
};

}  // namespace toyc::driver
