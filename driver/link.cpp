#include "driver/link.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Program.h"

namespace toyc::driver {
namespace {

/// Names the sanitizers that the runtime was built with, if any.
constexpr std::string_view kRuntimeFlag = TOYC_RUNTIME_FLAG;  // NOLINT(readability-redundant-string-init)

/// The default linker would take longer than the rest of a small compilation.
std::string flagForFastLinker() {
  for (const std::string linker : {"mold", "lld", "gold"}) {
    if (llvm::sys::findProgramByName("ld." + linker)) return "-fuse-ld=" + linker;
  }
  return {};
}

}  // namespace

Path Linker::runtime() const { return installation_.library("libtoy_runtime.a"); }

Arguments Linker::systemLibraries() const {
  // A static library's users may link with a C compiler.
  Arguments libraries = {"-lstdc++", "-lm", "-lgomp", "-pthread", "-ldl"};
  // A release brings the one that its runtime was built with, since the machine's may be older.
  if (const Path own = installation_.library("libstdc++.a"); std::filesystem::exists(own))
    libraries.insert(libraries.begin(), {own, "-Wl,--exclude-libs,libstdc++.a"});
  return libraries;
}

void Linker::link(const LinkInputs& inputs, const Arguments& kind, const Path& output) const {
  // A device such as /dev/null is written to, not replaced.
  const bool isDevice = std::filesystem::is_other(output);
  const TemporaryPath partial(std::filesystem::absolute(output).parent_path(), ".partial");

  Arguments arguments = cxxCommand();
  llvm::append_values(arguments, invocation_.lowering.debugInfo ? "-g" : "-O2", "-Wl,--gc-sections",
                      "-Wl,--as-needed");
  if (!kRuntimeFlag.empty()) arguments.emplace_back(kRuntimeFlag);
  for (const Arguments& part : {kind, inputs.files, {runtime()}, inputs.flags, systemLibraries()})
    llvm::append_range(arguments, part);
  llvm::append_values(arguments, "-o", isDevice ? output : partial.path());
  tools_.run(arguments, "linking failed", flagForFastLinker());
  if (!isDevice) std::filesystem::rename(partial.path(), output);
}

void Linker::linkExecutable(const LinkInputs& inputs, const Path& output) const { link(inputs, {}, output); }

Arguments Linker::linkLibrary(const LinkInputs& inputs, const std::vector<std::string>& symbols,
                              const Path& output) const {
  if (output.extension() == ".a") return archive(inputs, symbols, output);
  Arguments kind = {
      "-shared",
      "-Wl,-z,defs",
      "-Wl,-z,nodelete",
      "-Xlinker",
      "-soname=" + output.filename().string(),
      "-Xlinker",
      "--version-script=" +
          tools_.temporary(".map", "{ global: " + llvm::join(symbols, "; ") + "; local: *; };\n").string()};
  for (const std::string& symbol : symbols) llvm::append_values(kind, "-u", symbol);
  llvm::append_range(kind, tools_.flagsToTraceLinker());
  link(inputs, kind, output);
  return {};
}

Arguments Linker::archive(const LinkInputs& inputs, const std::vector<std::string>& symbols,
                          const Path& output) const {
  const Path object = tools_.temporary(".o");
  // Groups of sections would be merged with those of another library, or of its user.
  Arguments joining = cxxCommand();
  llvm::append_values(joining, "-r", "-nostdlib", "-Wl,--force-group-allocation", "-o", object);
  Arguments left;
  for (const std::string& file : inputs.files) (file.ends_with(".so") ? left : joining).push_back(file);
  joining.push_back(runtime());
  tools_.run(joining, "linking failed");
  tools_.run({"objcopy",
              "--keep-global-symbols=" + tools_.temporary(".txt", llvm::join(symbols, "\n") + "\n").string(),
              object},
             "linking failed");
  const TemporaryPath partial(std::filesystem::absolute(output).parent_path(), ".partial");
  tools_.run({"ar", "rcs", partial.path(), object}, "making the archive failed");
  std::filesystem::rename(partial.path(), output);
  llvm::append_range(left, inputs.flags);
  llvm::append_range(left, systemLibraries());
  return left;
}

}  // namespace toyc::driver
