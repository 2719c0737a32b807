#pragma once

#include "driver/exports/reach.h"

namespace toyc::driver {

/// The C functions for a program's exports.
struct CInterface {
  /// Types and prototypes. They follow toyc.h.
  std::string declarations;
  /// They follow the declarations and toyc_call.h.
  std::string definitions;
  std::vector<std::string> symbols;
  /// The declarations name types of the program's own headers.
  bool needsHeaders = false;
  /// The procs that C cannot call, each with the reason. Members of classes are just left out.
  std::vector<std::pair<const Export*, std::string>> refused;
};

/// `library` is the library's name as an identifier, or empty in an executable, where a failure ends the
/// program and so there is no status.
CInterface writeCInterface(std::span<const Export> exports, std::span<const Reach> reaches,
                           std::span<const ast::File* const> files, const std::string& library);

/// `name`, with each character that C does not allow replaced.
std::string identifierFrom(std::string_view name);

}  // namespace toyc::driver
