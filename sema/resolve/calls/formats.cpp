#include "sema/resolve/interface/formats.h"

#include <llvm/ADT/StringRef.h>

#include <span>

#include "runtime/text/conversion.h"

namespace toyc::sema {
namespace {

using toy::Conversion;

std::string helpForConversion(std::string_view rest) {
  const size_t letter = rest.find_first_not_of("%0123456789.+- #lhz");
  const std::string_view sizes = rest.substr(0, rest.find_first_not_of("%0123456789.+-"));
  switch (letter < rest.size() ? rest[letter] : '%') {
    case 'd':
    case 'i':
    case 'u':
      return concat("for an integer, write '", sizes, "i'");
    case 'f':
      return concat("for a real with a fixed point, write '", sizes, "dr'");
    case 'e':
      return concat("for a real with an exponent, write '", sizes, "er'");
    case 'g':
      return concat("for a real, write '", sizes, "r'");
    case 'x':
      return concat("for an integer in hexadecimal, write '", sizes, "xi'");
    default:
      return "'%i' takes an integer, '%r' a real, '%s' a string and '%?' anything; '%%' is a percent sign";
  }
}

void checkArguments(Context& context, const Value& format, std::span<const Argument> arguments, bool reads) {
  const auto refuse = [&](Span span, std::string message, std::string help = {}) {
    fail(context, code::kInvalidFormat, span, std::move(message), std::move(help));
  };
  size_t taken = 0;
  std::string_view rest = format.expr->text;
  for (size_t start = 0; (start = rest.find('%')) != std::string_view::npos;) {
    rest.remove_prefix(start);
    if (rest.starts_with("%%")) {
      rest.remove_prefix(2);
      continue;
    }
    const std::optional<Conversion> conversion = toy::parseConversion(rest);
    if (!conversion)
      return refuse(format.span, toy::describeUnknownConversion(rest), helpForConversion(rest));
    for (const bool takesOne :
         {conversion->takesWidth, conversion->takesPrecision, conversion->takesQuote, true})
      taken += takesOne ? 1 : 0;
    if (taken > arguments.size())
      refuse(format.span, concat("the format has no argument for '", conversion->text, "'"));
    const Value& value = arguments[taken - 1].value;
    if (!reads && toy::isOneOf(conversion->kind, "niurmz") &&
        (value.is(TypeKind::String) || value.is(TypeKind::Array))) {
      refuse(value.span, concat("'", conversion->text, "' takes a number, but this is ", describe(value)),
             "'%s' takes a string, and '%?' anything");
    }
    rest.remove_prefix(conversion->text.size());
  }
  if (taken < arguments.size())
    refuse(arguments[taken].value.span, "the format has no conversion for this argument");
}

}  // namespace

void checkFormat(Context& context, const Proc& callee, const Call& call) {
  const ast::ProcDecl& declaration = *callee.declaration;
  const bool isReceiver = declaration.name == "format";
  const bool reads = declaration.name == "readf";
  if ((!isReceiver && !reads && declaration.name != "writef") ||
      !context.sources.isLibrary(declaration.span) || context.sources.isLibrary(context.span()) ||
      context.silence > 0)
    return;
  if (declaration.throws && context.frame->handler.slot != nullptr) return;
  const std::span<const Argument> arguments = call.arguments;
  if (!isReceiver && arguments.empty()) return;
  const Value& format = isReceiver ? call.receiver : arguments.front().value;
  if (!format.isParam || format.expr->op != Op::StringLiteral) return;
  // The library parses a format that has regular expressions.
  if (reads && (llvm::StringRef(format.expr->text).contains("%/") ||
                llvm::StringRef(format.expr->text).contains("{/")))
    return;
  checkArguments(context, format, arguments.subspan(isReceiver ? 0 : 1), reads);
}

}  // namespace toyc::sema
