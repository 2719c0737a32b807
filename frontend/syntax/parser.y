// The grammar. Types are expressions, and precedence follows Chapel's specification.

%require "3.8"
%language "c++"
%expect 0
%locations
%define api.namespace {toyc::syntax}
%define api.parser.class {Parser}
%define api.location.type {toyc::Span}
%define api.value.type {toyc::syntax::SemanticValue}
%define api.value.automove
%define parse.error custom
%define parse.lac full

%param {TokenStream& tokens}
%parse-param {Tree& tree} {ExpressionBuilder& expr} {StatementBuilder& stmt} {const ast::Node*& result}

%code requires {
#include "frontend/syntax/expression_builder.h"
#include "frontend/syntax/semantic_value.h"
#include "frontend/syntax/statement_builder.h"

namespace toyc::syntax {
class TokenStream;
}
}

%code {
#include "frontend/diagnostic_codes.h"
#include "frontend/syntax/token_stream.h"

// An empty rule has no location, and does not widen the rule that it is part of.
#define YYLLOC_DEFAULT(current, parts, count) \
  (current) = Span{};                         \
  for (int part = 1; part <= (count); ++part) (current) = join((current), YYRHSLOC(parts, part))

namespace toyc::syntax {
using namespace ast;

static int yylex(Parser::value_type* /*value*/, Span* span, TokenStream& tokens) {
  const Token& token = tokens.next();
  *span = token.span;
  return token.kind;
}

template <class T, class Item>
static std::vector<T> append(std::vector<T> list, Item&& item) {
  list.push_back(std::forward<Item>(item));
  return list;
}
}  // namespace toyc::syntax
}

%token END 0 "end of file"
%token GOAL_FILE GOAL_OUTLINE GOAL_BODY GOAL_EXPRESSION
%token NAME "name" QUERY INTEGER REAL IMAGINARY STRING BOOLEAN
%token MANAGEMENT MODIFIER LINKAGE EXTERN_BLOCK LAST_RESORT UPDATE EQUALITY COMPARISON SHIFT DIVISION
%token INVALID_CHARACTER INVALID_COMMENT INVALID_ENCODING INVALID_EXTERN_BLOCK INVALID_NUMBER INVALID_STRING
%token PROC_TYPE  // `proc` after a colon: a following block is not its body
%token SERIAL_ALWAYS LOCAL_ALWAYS  // the keyword before its body: a following brace begins no domain
%token ALIGN "align" AS "as" ATOMIC "atomic" BEGIN_TASK "begin" BREAK "break" BY "by" CATCH "catch"
       CLASS "class" COBEGIN "cobegin" COFORALL "coforall" CONST "const" CONTINUE "continue" DEFER "defer"
       DELETE "delete" DMAPPED "dmapped" DO "do" ELSE "else" ENUM "enum" EXCEPT "except" FOR "for" FORALL "forall"
       FOREACH "foreach" IF "if" IMPORT "import" IN "in" INIT_THIS "init this" INOUT "inout" ITER "iter"
       LABEL "label" LIFETIME "lifetime" LOCAL "local" MODULE "module" NEW "new" NIL "nil" ON "on" ONLY "only"
       OPERATOR "operator" OTHERWISE "otherwise" OUT "out" PARAM "param" PROC "proc" RECORD "record"
       REDUCE "reduce" REF "ref" REQUIRE "require" RETURN "return" SCAN "scan" SELECT "select" SYNC "sync"
       THEN "then" THROW "throw" THROWS "throws" TRY "try" TYPE "type" USE "use" VAR "var" WHEN "when"
       WHERE "where" WHILE "while" WITH "with" YIELD "yield" ZIP "zip"
       FORWARDING "forwarding" INCLUDE "include" LET "let" MANAGE "manage" SERIAL "serial" UNION "union"
       IMPLEMENTS "implements" INTERFACE "interface" SPARSE "sparse subdomain"
%token ASSIGN "=" PLUS "+" MINUS "-" STAR "*" POWER "**" BIT_AND "&" BIT_OR "|" BIT_XOR "^" BIT_NOT "~"
       AND "&&" OR "||" BANG "!" QUESTION "?" COUNT "#" AT "@" COLON ":" SEMICOLON ";" COMMA "," DOT "."
       RANGE ".." OPEN_RANGE "..<" ELLIPSIS "..." LEFT_PAREN "(" RIGHT_PAREN ")" LEFT_BRACKET "["
       RIGHT_BRACKET "]" LEFT_BRACE "{" RIGHT_BRACE "}" ARROW "=>"

// Loosest first. SHORTEST marks a rule that gives way to any longer one, LONGEST one that takes every
// operator after it.
%precedence SHORTEST
%precedence "else" "{" "do" "throws"
%precedence LONGEST
%left "by" "#" "align"
%left "||"
%left "&&"
%left EQUALITY "implements"
%left COMPARISON
%left ".." "..<"
%left "+" "-"
%left "|"
%left "^"
%left "&"
%left SHIFT
%precedence SIGN
%left "*" DIVISION
%precedence NOT
%precedence REDUCTION
%left "dmapped"
%right "**"
%left ":"
%precedence DECORATOR
%precedence "!" "?"
%precedence BARE_DECORATOR
%precedence "(" "[" "."

%type <as<ast::Expr*>()> expr primary target type opt_expr opt_type opt_initializer new_type proc_expr
%type <as<ast::Expr*>()> linkage_name linkage_part
%type <as<Expressions>()> exprs list pairs opt_parents
%type <as<Suffix>()> suffix
%type <as<ast::Argument>()> argument
%type <as<Arguments>()> arguments argument_list
%type <as<ast::Stmt*>()> statement unbraced declaration loop
%type <as<Statements>()> statements
%type <as<ast::Block*>()> block body as_block opt_else
%type <as<ast::If*>()> if_head
%type <as<ast::Variables*>()> variables
%type <as<ast::ProcDecl*>()> proc_head proc_name signature proc_type
%type <as<ast::Pattern>()> pattern
%type <as<std::vector<ast::Pattern>>()> patterns
%type <as<ast::Declarator>()> declarator
%type <as<std::vector<ast::Declarator>>()> declarators
%type <as<ast::Formal>()> formal
%type <as<Formals>()> formals formal_list
%type <as<ast::Intent>()> variable_intent formal_intent binding_intent intent
%type <as<ast::ProcKind>()> proc_kind
%type <as<ast::LoopKind>()> loop_kind
%type <as<ast::LoopHeader>()> loop_header bracket_header iteration
%type <as<ast::TaskIntent>()> task_intent
%type <as<TaskIntents>()> task_intents with opt_with
%type <as<ast::Attribute>()> attribute
%type <as<Path>()> path
%type <as<ast::UseClause>()> use_clause import_clause
%type <as<UseClauses>()> use_clauses import_clauses
%type <as<ast::Rename>()> rename
%type <as<Renames>()> renames
%type <as<std::vector<ast::Enumerator>>()> enumerators
%type <as<std::vector<ast::When>>()> cases
%type <as<std::vector<ast::Catch>>()> catches
%type <as<ast::Catch>()> catch_filter
%type <as<bool>()> opt_throws
%type <as<ast::Manager>()> manager
%type <as<std::vector<ast::Manager>>()> managers
%type <as<Rows>()> rows
%type <as<Constraints>()> constraints
%type <as<Span>()> lifetimes lifetime

%%

goal
  : GOAL_FILE statements dangling_attribute                 { stmt.finishFile($2); }
  | GOAL_OUTLINE statements                                 { stmt.finishFile($2); }
  | GOAL_BODY as_block                                      { result = $2; }
  | GOAL_EXPRESSION expr                                    { result = $2; }

// Statements

statements
  : %empty                                                  {}
  | statements statement                                    { $$ = stmt.appended($1, $2); }
  | statements error                                        { $$ = $1; tokens.skipStatement(@2); yyclearin; yyerrok; }

dangling_attribute
  : %empty
  | attribute                                               { stmt.reportDangling($1); }

block
  : "{" statements dangling_attribute "}"                   { $$ = stmt.block(@$, $2); }

as_block
  : statement                                               { $$ = stmt.asBlock($1); }

body
  : block                                                   { $$ = $1; }
  | "do" as_block                                           { $$ = $2; }

statement
  : block                                                   { $$ = $1; }
  | unbraced                                                { $$ = $1; }

unbraced
  : ";"                                                     { $$ = stmt.block(@$, {}); }
  | target ";"                                              { $$ = stmt.evaluate(@$, $1); }
  | target assignment expr ";"                              { $$ = stmt.assign(@$, $1, @2, $3); }
  | declaration                                             { $$ = $1; }
  | attribute statement                                     { $$ = stmt.attributed(@$, $1, $2); }
  | loop                                                    { $$ = $1; }
  | "label" NAME loop                                       { $$ = stmt.labelled(@2, $3); }
  | if_head "then" as_block opt_else                        { $$ = stmt.branches(@$, $1, $3, $4); }
  | if_head block opt_else                                  { $$ = stmt.branches(@$, $1, $2, $3); }
  | "select" expr "{" cases "}"                             { $$ = stmt.select(@$, $2, $4); }
  | "break" opt_name ";"                                    { $$ = tree.make(@$, &Break::label, tree.text(@2)); }
  | "continue" opt_name ";"                                 { $$ = tree.make(@$, &Continue::label, tree.text(@2)); }
  | "return" opt_expr ";"                                   { $$ = tree.make(@$, &Return::value, $2); }
  | "yield" expr ";"                                        { $$ = tree.make(@$, &Yield::value, $2); }
  | "throw" expr ";"                                        { $$ = tree.make(@$, &Throw::error, $2); }
  | "delete" exprs ";"                                      { $$ = tree.make(@$, &Delete::objects, $2); }
  | "require" exprs ";"                                     { $$ = tree.make(@$, &Require::files, $2); }
  | EXTERN_BLOCK                                            { $$ = stmt.externBlock(@$); }
  | "defer" as_block                                        { $$ = tree.make(@$, &Defer::body, $2); }
  | "init this" ";"                                         { $$ = tree.make<InitThis>(@$); }
  | LOCAL_ALWAYS body                                       { $$ = $2; }
  | "local" expr body                                       { $$ = stmt.local(@$, $2, $3); }
  | SERIAL_ALWAYS body                                      { $$ = stmt.serial(@$, nullptr, $2); }
  | target "implements" expr ";"                            { $$ = stmt.implements(@$, $1, $3); }
  | "implements" NAME "(" list ")" ";"                      { $$ = stmt.implements(@$, expr.oneOrTuple(@4, $4), expr.identifier(@2)); }
  | "serial" expr body                                 { $$ = stmt.serial(@$, $2, $3); }
  | "manage" managers body                                  { $$ = stmt.manage(@$, $2, $3); }
  | "on" expr body                                          { $$ = stmt.on(@$, $2, $3); }
  | "on" expr variables                                     { $$ = stmt.placed(@$, $2, $3); }
  | "begin" opt_with as_block                               { $$ = stmt.task(@$, TaskKind::Begin, $2, $3); }
  | "cobegin" opt_with block                                { $$ = stmt.task(@$, TaskKind::Cobegin, $2, $3); }
  | "sync" as_block                                         { $$ = stmt.task(@$, TaskKind::Sync, {}, $2); }
  | "try" block catches                                     { $$ = stmt.tryBlock(@$, @1, $2, $3); }
  | "try" unbraced                                          { $$ = stmt.tryStatement(@$, @1, $2); }

// What an expression statement or an assignment starts with.
target
  : primary                                                 { $$ = $1; }
  | MANAGEMENT                                              { $$ = expr.identifier(@$); }
  | target suffix                                           { $$ = expr.suffixed(@$, $1, $2); }

assignment : "=" | UPDATE
opt_name   : %empty | NAME

attribute
  : "@" path %prec SHORTEST                                 { $$ = stmt.attribute(@$, $2, {}); }
  | "@" path "(" arguments ")"                              { $$ = stmt.attribute(@$, $2, $4); }
  | LAST_RESORT                                             { $$ = stmt.attribute(@$, {"chpl", "lastResort"}, {}); }

if_head
  : "if" expr                                               { $$ = stmt.ifHead(@$, {}, $2); }
  | "if" var_or_const NAME "=" expr                         { $$ = stmt.ifHead(@$, tree.named(@3), $5); }

var_or_const : "var" | "const"

managers
  : manager                                                 { $$ = {$1}; }
  | managers "," manager                                    { $$ = append($1, $3); }

manager
  : expr                                                    { $$ = {$1}; }
  | expr "as" NAME                                          { $$ = {$1, Intent::Default, tree.named(@3)}; }
  | expr "as" variable_intent NAME                          { $$ = {$1, $3, tree.named(@4)}; }

opt_else
  : %empty %prec SHORTEST                                   { $$ = nullptr; }
  | "else" as_block                                         { $$ = $2; }

cases
  : %empty                                                  {}
  | cases "when" exprs body                                 { $$ = append($1, When{$3, $4}); }
  | cases "otherwise" as_block                              { $$ = append($1, When{{}, $3}); }
  | cases "otherwise" "do" as_block                         { $$ = append($1, When{{}, $4}); }

catches
  : %empty                                                  {}
  | catches "catch" catch_filter block                      { $$ = append($1, stmt.handler($3, $4)); }

catch_filter
  : %empty                                                  {}
  | NAME opt_type                                           { $$ = {tree.named(@1), $2}; }
  | "(" NAME opt_type ")"                                   { $$ = {tree.named(@2), $3}; }

// Loops

loop
  : "while" expr body                                       { $$ = stmt.whileLoop(@$, $2, $3, false); }
  | "while" var_or_const NAME "=" expr body                 { $$ = stmt.whileLoop(@$, $5, $6, false, tree.named(@3)); }
  | "do" as_block "while" expr ";"                          { $$ = stmt.whileLoop(@$, $4, $2, true); }
  | loop_header body                                        { $$ = stmt.loop(@$, $1, $2); }
  | bracket_header as_block                                 { $$ = stmt.loop(@$, $1, $2); }
  | "[" list "]" as_block                                   { $$ = stmt.loop(@$, expr.over(join(@1, @3), $2), $4); }

loop_header
  : loop_kind iteration opt_with                            { $$ = expr.header(@$, $1, $2, $3); }
  | loop_kind expr opt_with                                 { $$ = expr.header(@$, $1, expr.over(@2, {$2}), $3); }

bracket_header
  : "[" iteration opt_with "]"                              { $$ = expr.header(@$, LoopKind::Bracket, $2, $3); }
  | "[" list with "]"                                       { $$ = expr.header(@$, LoopKind::Bracket, expr.over(@2, $2), $3); }

iteration
  : expr "in" expr                                          { $$ = expr.iteration($1, $3); }

loop_kind
  : "for"                                                   { $$ = LoopKind::For; }
  | "for" "param"                                           { $$ = LoopKind::ForParam; }
  | "foreach"                                               { $$ = LoopKind::Foreach; }
  | "forall"                                                { $$ = LoopKind::Forall; }
  | "coforall"                                              { $$ = LoopKind::Coforall; }

opt_with
  : %empty                                                  {}
  | with                                                    { $$ = $1; }

with
  : "with" "(" task_intents opt_comma ")"                   { $$ = $3; }

task_intents
  : task_intent                                             { $$ = {$1}; }
  | task_intents "," task_intent                            { $$ = append($1, $3); }

task_intent
  : intent NAME opt_type opt_initializer                    { $$ = {@$, $1, tree.text(@2), {}, $3, $4}; }
  | "var" NAME opt_type opt_initializer                     { $$ = {@$, Intent::Var, tree.text(@2), {}, $3, $4}; }
  | reduction "reduce" NAME                                 { $$ = {@$, Intent::Reduce, tree.text(@3), tree.text(@1)}; }
  | NAME "(" expr ")" "reduce" NAME                         { $$ = {@$, Intent::Reduce, tree.text(@6), tree.text(@1), $3}; }

// Declarations

declaration
  : variables                                               { $$ = $1; }
  | proc_head body                                          { $$ = stmt.define(@$, $1, $2); }
  | proc_head ";"                                           { $$ = stmt.define(@$, $1, nullptr); }
  | aggregate_kind NAME opt_parents block                   { $$ = stmt.aggregate(@$, @1, @2, $3, $4); }
  | "interface" NAME block                                  { $$ = stmt.aggregate(@$, @1, @2, {}, $3); }
  | "interface" NAME "(" list ")" block                     { $$ = stmt.aggregate(@$, @1, @2, $4, $6); }
  | "union" NAME opt_parents block                          { $$ = stmt.aggregate(@$, @1, @2, $3, $4); }
  | "forwarding" variables                                  { $$ = stmt.modified(@$, @1, $2); }
  | "forwarding" expr ";"                                   { $$ = stmt.forwarding(@$, $2, {}); }
  | "forwarding" expr use_filter renames ";"                { $$ = stmt.forwarding(@$, $2, stmt.filtered({}, @3, $4)); }
  | "include" modifiers "module" NAME ";"                   { $$ = stmt.included(@$, @2, @4); }
  | "enum" NAME "{" enumerators opt_comma "}"               { $$ = stmt.enumeration(@$, @2, $4); }
  | "module" NAME block                                     { $$ = stmt.module(@$, @2, $3); }
  | "use" use_clauses ";"                                   { $$ = stmt.use(@$, $2, false); }
  | "use" use_clause use_filter ";"                         { $$ = stmt.use(@$, {stmt.filtered($2, @3, {})}, false); }
  | "use" use_clause use_filter renames ";"                 { $$ = stmt.use(@$, {stmt.filtered($2, @3, $4)}, false); }
  | "import" import_clauses ";"                             { $$ = stmt.use(@$, $2, true); }
  | MODIFIER declaration                                    { $$ = stmt.modified(@$, @1, $2); }
  | LINKAGE declaration                                     { $$ = stmt.modified(@$, @1, $2); }
  | LINKAGE linkage_name declaration                        { $$ = stmt.renamed($2, stmt.modified(@$, @1, $3)); }

linkage_name
  : linkage_part                                            { $$ = $1; }
  | linkage_name "+" linkage_part                           { $$ = expr.binary(@$, $1, @2, $3); }

linkage_part
  : STRING                                                  { $$ = expr.string(@$); }
  | NAME                                                    { $$ = expr.identifier(@$); }
  | "(" expr ")"                                            { $$ = expr.parenthesized($2); }
  | linkage_part suffix                                     { $$ = expr.suffixed(@$, $1, $2); }

variables
  : variable_intent declarators ";"                         { $$ = stmt.variables(@$, $1, $2); }

modifiers : %empty | modifiers MODIFIER

variable_intent
  : "var"                                                   { $$ = Intent::Var; }
  | binding_intent                                          { $$ = $1; }

binding_intent
  : "const"                                                 { $$ = Intent::Const; }
  | "ref"                                                   { $$ = Intent::Ref; }
  | "const" "ref"                                           { $$ = Intent::ConstRef; }
  | "param"                                                 { $$ = Intent::Param; }
  | "type"                                                  { $$ = Intent::Type; }

intent
  : binding_intent                                          { $$ = $1; }
  | "in"                                                    { $$ = Intent::In; }
  | "const" "in"                                            { $$ = Intent::ConstIn; }
  | "out"                                                   { $$ = Intent::Out; }
  | "inout"                                                 { $$ = Intent::InOut; }

formal_intent
  : %empty                                                  { $$ = Intent::Default; }
  | intent                                                  { $$ = $1; }

declarators
  : declarator                                              { $$ = {$1}; }
  | declarators "," declarator                              { $$ = append($1, $3); }

declarator
  : pattern opt_type opt_initializer                        { $$ = {$1, $2, $3}; }

pattern
  : NAME                                                    { $$ = tree.named(@$); }
  | "(" patterns opt_comma ")"                              { $$ = tree.tuplePattern(@$, $2); }

patterns
  : pattern                                                 { $$ = {$1}; }
  | patterns "," pattern                                    { $$ = append($1, $3); }

type
  : expr %prec LONGEST                                      { $$ = expr.asType($1); }

opt_type
  : %empty %prec SHORTEST                                   { $$ = nullptr; }
  | ":" type                                                { $$ = $2; }

opt_initializer
  : %empty                                                  { $$ = nullptr; }
  | "=" expr                                                { $$ = $2; }

proc_head
  : proc_name formal_intent opt_type opt_throws constraints {
      $$ = stmt.result($1, $2, $3, $4, $5);
      $$->deferredBody = tokens.skipBody();
    }

proc_name
  : proc_kind formal_intent callable formals                { $$ = stmt.proc(@$, $1, $2, nullptr, @3, $4); }
  | proc_kind formal_intent primary "." callable formals    { $$ = stmt.proc(@$, $1, $2, $3, @5, $6); }
  | proc_kind formal_intent "enum" "." callable formals     { $$ = stmt.proc(@$, $1, $2, expr.identifier(@3), @5, $6); }

proc_kind
  : "proc"                                                  { $$ = ProcKind::Proc; }
  | "iter"                                                  { $$ = ProcKind::Iterator; }
  | "operator"                                              { $$ = ProcKind::Operator; }

callable : NAME | NAME "=" | operator
operator : "+" | "-" | "*" | DIVISION | "**" | "&" | "|" | "^" | "~" | "!" | SHIFT | EQUALITY | COMPARISON
         | ":" | "#" | "by" | "align" | assignment

formals
  : %empty                                                  {}
  | "(" ")"                                                 { $$.emplace(); }
  | "(" formal_list opt_comma ")"                           { $$ = $2; }

formal_list
  : formal                                                  { $$ = std::vector{$1}; }
  | formal_list "," formal                                  { $$ = append(*$1, $3); }

formal
  : formal_intent pattern opt_type opt_initializer          { $$ = {@$, $1, $2, $3, $4}; }
  | formal_intent pattern opt_type "..." opt_expr           { $$ = {@$, $1, $2, $3, nullptr, true, $5}; }
  | formal_intent NAME "(" arguments ")"                    { $$ = {@$, $1, {@$, "_"}, expr.applied(@2, join(@3, @5), $4)}; }

opt_throws
  : %empty %prec SHORTEST                                   { $$ = false; }
  | "throws"                                                { $$ = true; }

constraints
  : %empty                                                  {}
  | constraints "where" expr                                { $$ = $1; $$.where = $3; }
  | constraints "lifetime" lifetimes                        { $$ = $1; $$.lender = $3; }

// The name after `return`, if any. The other clauses only restrict callers, and are dropped.
lifetimes
  : lifetime
  | lifetimes "," lifetime                                  { $$ = $1; if (const Span last = $3; last.valid()) $$ = last; }

lifetime
  : "return" NAME                                           { $$ = @2; }
  | NAME "=" NAME                                           {}
  | NAME COMPARISON NAME                                    {}
  | NAME EQUALITY NAME                                      {}

aggregate_kind : "class" | "record"

opt_parents
  : %empty                                                  {}
  | ":" exprs                                               { $$ = $2; }

enumerators
  : NAME opt_initializer                                    { $$ = {{@1, tree.text(@1), $2}}; }
  | enumerators "," NAME opt_initializer                    { $$ = append($1, Enumerator{@3, tree.text(@3), $4}); }

path
  : NAME                                                    { $$ = {tree.text(@1)}; }
  | path "." NAME                                           { $$ = append($1, tree.text(@3)); }

use_clauses
  : use_clause                                              { $$ = {$1}; }
  | use_clauses "," use_clause                              { $$ = append($1, $3); }

use_clause
  : path                                                    { $$ = {@$, $1}; }
  | path "as" NAME                                          { $$ = {@$, $1, tree.text(@3)}; }

use_filter : "only" | "except"

import_clauses
  : import_clause                                           { $$ = {$1}; }
  | import_clauses "," import_clause                        { $$ = append($1, $3); }

import_clause
  : use_clause                                              { $$ = $1; }
  | path "." operator                                       { $$ = {@$, $1, {}, UseClause::Filter::Only, {{@3, tree.text(@3)}}}; }
  | path "." "{" renames "}"                                { $$ = {@$, $1, {}, UseClause::Filter::Only, $4}; }

renames
  : rename                                                  { $$ = {$1}; }
  | renames "," rename                                      { $$ = append($1, $3); }

rename
  : NAME                                                    { $$ = {@$, tree.text(@1)}; }
  | operator                                                { $$ = {@$, tree.text(@1)}; }
  | NAME "as" NAME                                          { $$ = {@$, tree.text(@1), tree.text(@3)}; }

// Expressions

expr
  : primary                                                 { $$ = $1; }
  | proc_expr                                               { $$ = $1; }
  | expr suffix                                             { $$ = expr.suffixed(@$, $1, $2); }
  | "?"                                                     { $$ = expr.query(@$); }
  | QUERY                                                   { $$ = expr.query(@$); }
  | aggregate_kind                                          { $$ = expr.identifier(@$); }
  | "enum"                                                  { $$ = expr.identifier(@$); }
  | decorator %prec BARE_DECORATOR                          { $$ = expr.identifier(@$); }
  | decorator expr %prec DECORATOR                          { $$ = expr.decorated(@$, @1, $2); }
  | expr ":" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "**" expr                                          { $$ = expr.binary(@$, $1, @2, $3); }
  | reduction "reduce" expr %prec REDUCTION                 { $$ = expr.reduce(@$, @1, $3, false); }
  | reduction "scan" expr %prec REDUCTION                   { $$ = expr.reduce(@$, @1, $3, true); }
  | expr "dmapped" expr                                     { $$ = expr.distributed(@$, $1, $3); }
  | "!" expr %prec NOT                                      { $$ = expr.unary(@$, tree.text(@1), $2); }
  | "~" expr %prec NOT                                      { $$ = expr.unary(@$, tree.text(@1), $2); }
  | expr "*" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr DIVISION expr                                      { $$ = expr.binary(@$, $1, @2, $3); }
  | "+" expr %prec SIGN                                     { $$ = expr.unary(@$, tree.text(@1), $2); }
  | "-" expr %prec SIGN                                     { $$ = expr.unary(@$, tree.text(@1), $2); }
  | expr SHIFT expr                                         { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "&" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "^" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "|" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "+" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "-" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr ".." expr                                          { $$ = expr.range(@$, $1, $3, false); }
  | expr "..<" expr                                         { $$ = expr.range(@$, $1, $3, true); }
  | expr ".."                                               { $$ = expr.range(@$, $1, nullptr, false); }
  | ".." expr                                               { $$ = expr.range(@$, nullptr, $2, false); }
  | "..<" expr                                              { $$ = expr.range(@$, nullptr, $2, true); }
  | ".."                                                    { $$ = expr.range(@$, nullptr, nullptr, false); }
  | expr COMPARISON expr                                    { $$ = expr.binary(@$, $1, @2, $3); }
  | expr EQUALITY expr                                      { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "implements" expr                                  { $$ = expr.binary(@$, $1, @2, $3); }
  | "implements" NAME "(" list ")"                          { $$ = expr.binary(@$, expr.oneOrTuple(@4, $4), @1, expr.identifier(@2)); }
  | expr "&&" expr                                          { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "||" expr                                          { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "by" expr                                          { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "#" expr                                           { $$ = expr.binary(@$, $1, @2, $3); }
  | expr "align" expr                                       { $$ = expr.binary(@$, $1, @2, $3); }
  | "try" expr %prec LONGEST                                { $$ = expr.tryExpression(@$, @1, $2); }
  | "if" expr "then" expr "else" expr %prec LONGEST         { $$ = expr.conditional(@$, $2, $4, $6); }
  | "if" expr "then" expr %prec SHORTEST                    { $$ = expr.conditional(@$, $2, $4, nullptr); }
  | "let" declarators "in" expr %prec LONGEST               { $$ = expr.let(@$, stmt.variables(@2, Intent::Const, $2), $4); }
  | loop_header "do" expr %prec LONGEST                     { $$ = expr.loop(@$, $1, $3); }
  | bracket_header expr %prec LONGEST                       { $$ = expr.loop(@$, $1, $2); }
  | "[" list "]" expr %prec LONGEST                         { $$ = expr.loop(@$, expr.over(join(@1, @3), $2), $4); }
  | "[" "]" expr %prec LONGEST                              { $$ = expr.loop(@$, expr.over(join(@1, @2), {}), $3); }
  | "[" "]" %prec NOT                                       { $$ = expr.loop(@$, expr.over(@$, {}), nullptr); }
  | "[" list "]" %prec NOT                                  { $$ = tree.make(@$, &ArrayLiteral::elements, $2); }
  | "[" rows "]"                                            { $$ = expr.grid(@$, $2); }
  | "[" rows list "]"                                       { $$ = expr.grid(@$, append($2, $3)); }
  | "{" list "}"                                            { $$ = tree.make(@$, &DomainLiteral::ranges, $2); }
  | "[" pairs opt_comma "]"                                 { $$ = expr.associative(@$, $2); }
  | "sparse subdomain" "(" list ")"                         { $$ = expr.sparse(@$, $3); }

// Keys and values in turn.
pairs
  : expr "=>" expr                                          { $$ = {$1, $3}; }
  | pairs "," expr "=>" expr                                { $$ = append(append($1, $3), $5); }

rows
  : list ";"                                                { $$ = {$1}; }
  | rows ";"                                                { $$ = append($1, Expressions()); }
  | rows list ";"                                           { $$ = append($1, $2); }

primary
  : NAME                                                    { $$ = expr.identifier(@$); }
  | INTEGER                                                 { $$ = expr.integer(@$); }
  | REAL                                                    { $$ = expr.real(@$); }
  | IMAGINARY                                               { $$ = expr.imaginary(@$); }
  | STRING                                                  { $$ = expr.string(@$); }
  | BOOLEAN                                                 { $$ = tree.make(@$, &Bool::value, tree.text(@$) == "true"); }
  | "nil"                                                   { $$ = tree.make<Nil>(@$); }
  | "(" expr ")"                                            { $$ = expr.parenthesized($2); }
  | "(" expr "," ")"                                        { $$ = expr.tuple(@$, $2, {}); }
  | "(" expr "," list ")"                                   { $$ = expr.tuple(@$, $2, $4); }
  | "(" "..." expr ")"                                      { $$ = tree.make(@$, &Expand::tuple, $3); }
  | "zip" "(" list ")"                                      { $$ = tree.make(@$, &Zip::operands, $3); }
  | "new" opt_management new_type opt_nilable "(" arguments ")" { $$ = expr.allocate(@$, @2, $3, @4, $6); }

new_type
  : NAME                                                    { $$ = expr.identifier(@$); }
  | "(" expr ")"                                            { $$ = expr.parenthesized($2); }
  | new_type "." NAME                                       { $$ = expr.suffixed(@$, $1, {Suffix::Kind::Member, @3}); }
  | new_type "[" arguments "]"                              { $$ = expr.suffixed(@$, $1, {Suffix::Kind::Index, @$, $3}); }

opt_management : %empty | MANAGEMENT
opt_nilable    : %empty | "?"
decorator      : MANAGEMENT | "atomic" | "sync"
reduction      : NAME | "+" | "*" | "&" | "|" | "^" | "&&" | "||"

suffix
  : "(" arguments ")"                                       { $$ = {Suffix::Kind::Call, @$, $2}; }
  | "[" arguments "]"                                       { $$ = {Suffix::Kind::Index, @$, $2}; }
  | "." NAME                                                { $$ = {Suffix::Kind::Member, @2}; }
  | "!"                                                     { $$ = {Suffix::Kind::NonNil, @$}; }
  | "?"                                                     { $$ = {Suffix::Kind::Nilable, @$}; }

proc_expr
  : proc_type                                               { $$ = expr.procType(@$, $1); }
  | signature %prec SHORTEST                                { $$ = expr.procType(@$, $1); }
  | signature block                                         { $$ = expr.anonymous(@$, $1, $2); }
  | signature "do" "return" expr %prec LONGEST              { $$ = expr.anonymous(@$, $1, stmt.returning(join(@3, @4), $4)); }

signature
  : "proc" "(" ")" opt_type opt_throws                      { $$ = expr.signature(@$, {}, $4, $5); }
  | "proc" "(" formal_list ")" opt_type opt_throws          { $$ = expr.signature(@$, *$3, $5, $6); }

proc_type
  : PROC_TYPE "(" ")" opt_type opt_throws                   { $$ = expr.signature(@$, {}, $4, $5); }
  | PROC_TYPE "(" formal_list ")" opt_type opt_throws       { $$ = expr.signature(@$, *$3, $5, $6); }

opt_expr
  : %empty                                                  { $$ = nullptr; }
  | expr                                                    { $$ = $1; }

exprs
  : expr                                                    { $$ = {$1}; }
  | exprs "," expr                                          { $$ = append($1, $3); }

list
  : exprs opt_comma                                         { $$ = $1; }

arguments
  : %empty                                                  {}
  | argument_list opt_comma                                 { $$ = $1; }

argument_list
  : argument                                                { $$ = {$1}; }
  | argument_list "," argument                              { $$ = append($1, $3); }

argument
  : expr                                                    { $$ = {{}, $1}; }
  | NAME "=" expr                                           { $$ = {tree.text(@1), $3}; }

opt_comma : %empty | ","
