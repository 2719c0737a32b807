%option reentrant prefix="toycScanner" extra-type="toyc::Span*" 8bit never-interactive nodefault warn
%option full ecs noyywrap noinput nounput noyy_top_state stack

%top{
#include "frontend/syntax/tokens.h"
}

%{
using enum toyc::syntax::TokenKind;

// yyextra is the span of the current token. It grows across matches outside the INITIAL state, so that a
// comment or a block of C is one piece.
#define YY_DECL static toyc::syntax::TokenKind scanToken(yyscan_t yyscanner)
#define YY_USER_ACTION                                    \
  if (YY_START == INITIAL) yyextra->begin = yyextra->end; \
  yyextra->end += static_cast<uint32_t>(yyleng);
#define yyterminate() return END
%}

%x IN_COMMENT IN_C_CODE

space     [ \t\r\n\f]
name      [A-Za-z_][A-Za-z0-9_$]*
digits    [0-9][0-9_]*
hexes     [0-9A-Fa-f][0-9A-Fa-f_]*
integer   {digits}|0[xX]{hexes}|0[bB][01][01_]*|0[oO][0-7][0-7_]*
exponent  [eE][+-]?{digits}
power     [pP][+-]?{digits}
decimal   {digits}?"."{digits}{exponent}?|{digits}"."?{exponent}
hexreal   0[xX]({hexes}?"."{hexes}{power}?|{hexes}"."?{power})
escape    \\(.|\r?\n)
indouble  ([^"\\\n]|{escape})*
insingle  ([^'\\\n]|{escape})*
long      \"\"\"(\"{0,2}[^"])*\"\"\"|'''('{0,2}[^'])*'''
string    [bc]?(\"{indouble}\"|'{insingle}'|{long})

%%

{space}+                          ;
"//"[^\r\n]*                      ;
"pragma"{space}*"\"last resort\"" return LAST_RESORT;
"pragma"{space}*{string}          ;

<INITIAL,IN_COMMENT>"/*"          yy_push_state(IN_COMMENT, yyscanner);
<IN_COMMENT>"*/"                  yy_pop_state(yyscanner);
<IN_COMMENT>[^*/]+|.              ;
<IN_COMMENT><<EOF>>               { BEGIN(INITIAL); return INVALID_COMMENT; }

"extern"{space}*"{"               |
<IN_C_CODE>"{"                    yy_push_state(IN_C_CODE, yyscanner);
<IN_C_CODE>"}"                    { yy_pop_state(yyscanner); if (YY_START == INITIAL) return EXTERN_BLOCK; }
<IN_C_CODE>\"{indouble}\"|'{insingle}'|"//"[^\n]*|"/*"([^*]|"*"+[^*/])*"*"+"/" ;
<IN_C_CODE>[^{}"'/]+|.            ;
<IN_C_CODE><<EOF>>                { BEGIN(INITIAL); return INVALID_EXTERN_BLOCK; }

"align"                           return ALIGN;
"as"                              return AS;
"atomic"                          return ATOMIC;
"begin"                           return BEGIN_TASK;
"borrowed"|"owned"|"shared"|"unmanaged" return MANAGEMENT;
"break"                           return BREAK;
"by"                              return BY;
"catch"                           return CATCH;
"class"                           return CLASS;
"cobegin"                         return COBEGIN;
"coforall"                        return COFORALL;
"config"|"inline"|"override"|"private"|"prototype"|"public" return MODIFIER;
"const"                           return CONST;
"continue"                        return CONTINUE;
"defer"                           return DEFER;
"delete"                          return DELETE;
"dmapped"                         return DMAPPED;
"do"                              return DO;
"else"                            return ELSE;
"enum"                            return ENUM;
"except"                          return EXCEPT;
"export"|"extern"                 return LINKAGE;
"false"|"true"                    return BOOLEAN;
"for"                             return FOR;
"forall"                          return FORALL;
"foreach"                         return FOREACH;
"forwarding"                      return FORWARDING;
"if"                              return IF;
"implements"                      return IMPLEMENTS;
"import"                          return IMPORT;
"in"                              return IN;
"include"                         return INCLUDE;
"init"{space}+"this"              return INIT_THIS;
"inout"                           return INOUT;
"interface"                       return INTERFACE;
"iter"                            return ITER;
"label"                           return LABEL;
"let"                             return LET;
"lifetime"                        return LIFETIME;
"local"                           return LOCAL;
"manage"                          return MANAGE;
"module"                          return MODULE;
"new"                             return NEW;
"nil"                             return NIL;
"on"                              return ON;
"only"                            return ONLY;
"operator"                        return OPERATOR;
"otherwise"                       return OTHERWISE;
"out"                             return OUT;
"param"                           return PARAM;
"proc"                            return PROC;
"record"                          return RECORD;
"reduce"                          return REDUCE;
"ref"                             return REF;
"require"                         return REQUIRE;
"return"                          return RETURN;
"scan"                            return SCAN;
"select"                          return SELECT;
"serial"                          return SERIAL;
"sparse"{space}+"subdomain"       return SPARSE;
"sync"                            return SYNC;
"then"                            return THEN;
"throw"                           return THROW;
"throws"                          return THROWS;
"try"|"try!"                      return TRY;
"type"                            return TYPE;
"union"                           return UNION;
"use"                             return USE;
"var"                             return VAR;
"when"                            return WHEN;
"where"                           return WHERE;
"while"                           return WHILE;
"with"                            return WITH;
"yield"                           return YIELD;
"zip"                             return ZIP;

{name}                            return NAME;
"?"{name}                         return QUERY;
{integer}                         return INTEGER;
{decimal}|{hexreal}               return REAL;
({integer}|{decimal}|{hexreal})i  return IMAGINARY;
{string}                          return STRING;

"="                               return ASSIGN;
"=>"                              return ARROW;
([-+*/%&|^]|"**"|"&&"|"||"|"<<"|">>"|"reduce")"="|"<=>" return UPDATE;
"=="|"!="                         return EQUALITY;
"<"|"<="|">"|">="                 return COMPARISON;
"<<"|">>"                         return SHIFT;
"/"|"%"                           return DIVISION;
"+"                               return PLUS;
"-"                               return MINUS;
"*"                               return STAR;
"**"                              return POWER;
"&"                               return BIT_AND;
"|"                               return BIT_OR;
"^"                               return BIT_XOR;
"~"                               return BIT_NOT;
"&&"                              return AND;
"||"                              return OR;
"!"                               return BANG;
"?"                               return QUESTION;
"#"                               return COUNT;
"@"                               return AT;
":"                               return COLON;
";"                               return SEMICOLON;
","                               return COMMA;
"."                               return DOT;
".."                              return RANGE;
"..<"                             return OPEN_RANGE;
"..."                             return ELLIPSIS;
"("                               return LEFT_PAREN;
")"                               return RIGHT_PAREN;
"["                               return LEFT_BRACKET;
"]"                               return RIGHT_BRACKET;
"{"                               return LEFT_BRACE;
"}"                               return RIGHT_BRACE;

({digits}|{decimal}){name}        return INVALID_NUMBER;
[bc]?(\"{indouble}|'{insingle}|\"\"\"|''') return INVALID_STRING;
\0|\xff\xfe|\xfe\xff              return INVALID_ENCODING;
[\x80-\xff]+|.                    return INVALID_CHARACTER;

%%

std::vector<toyc::syntax::Token> toyc::syntax::scan(const SourceFile& source, Span part) {
  Span span{source.id, part.begin, part.begin};
  yyscan_t scanner = nullptr;
  yylex_init_extra(&span, &scanner);
  yy_scan_bytes(source.text.data() + part.begin, static_cast<int>(part.end - part.begin), scanner);

  std::vector<Token> tokens;
  for (TokenKind kind = scanToken(scanner); kind != END; kind = scanToken(scanner)) tokens.push_back({kind, span});
  yylex_destroy(scanner);

  const uint32_t end = tokens.empty() ? 0 : tokens.back().span.end;
  tokens.push_back({END, {source.id, end, end}});
  return tokens;
}
