#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Names that mean something elsewhere: in C, in Python, or in a part of Chapel that toyc lacks. These are
/// asked only about a name that was not found.
namespace toyc::sema {

struct Translation {
  std::string help;
  /// What can stand in the name's place with no other change; empty if nothing can.
  std::string_view replacement;
};

std::optional<Translation> translateName(std::string_view name);
std::optional<Translation> translateMember(std::string_view name);
std::optional<Translation> translateModule(std::string_view name);

/// Whether every Chapel program sees this name.
bool isChapelName(std::string_view name);
/// Whether Chapel has a standard or package module of this name.
bool isChapelModule(std::string_view name);

}  // namespace toyc::sema
