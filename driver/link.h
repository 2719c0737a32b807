#pragma once

#include "driver/c/c_tools.h"
#include "driver/installation.h"

namespace toyc::driver {

struct LinkInputs {
  /// Objects, archives and shared libraries.
  Arguments files;
  Arguments flags;
};

/// Links a program with the runtime. An output is replaced whole or not at all.
class Linker {
 public:
  Linker(const Installation& installation, const Invocation& invocation, CTools& tools)
      : installation_(installation), invocation_(invocation), tools_(tools) {}

  void linkExecutable(const LinkInputs& inputs, const Path& output) const;
  /// Makes a `.a` or a `.so` that shows `symbols` alone, so that each library has a runtime of its own.
  /// Returns what else its users must link.
  Arguments linkLibrary(const LinkInputs& inputs, const std::vector<std::string>& symbols,
                        const Path& output) const;

 private:
  void link(const LinkInputs& inputs, const Arguments& kind, const Path& output) const;
  Arguments archive(const LinkInputs& inputs, const std::vector<std::string>& symbols,
                    const Path& output) const;
  Path runtime() const;
  Arguments systemLibraries() const;

  const Installation& installation_;
  const Invocation& invocation_;
  CTools& tools_;
};

}  // namespace toyc::driver
