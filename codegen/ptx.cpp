#include "codegen/ptx.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/VersionTuple.h>

#include <algorithm>
#include <array>

namespace toyc::codegen {
namespace {

llvm::Expected<std::string> readFile(llvm::StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) return llvm::createFileError(path, file.getError());
  return (*file)->getBuffer().str();
}

/// The number in a directive of the header, such as the 90 of `.target sm_90`.
llvm::VersionTuple numberAfter(llvm::StringRef directive, llvm::StringRef ptx) {
  llvm::VersionTuple number;
  number.tryParse(
      ptx.split(directive).second.take_while([](char each) { return llvm::isDigit(each) || each == '.'; }));
  return number;
}

}  // namespace

llvm::Expected<std::string> assemble(const std::string& ptx, const Options& options) {
  if (options.ptxasPath.empty()) return llvm::createStringError("--gpu-arch needs the CUDA Toolkit's ptxas");
  std::array<llvm::SmallString<128>, 3> paths;
  std::array<llvm::FileRemover, 3> removers;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (const std::error_code error = llvm::sys::fs::createTemporaryFile("toyc", "", paths[i]))
      return llvm::createStringError("cannot create a temporary file: " + error.message());
    removers[i].setFile(paths[i]);
  }
  const auto& [input, output, log] = paths;
  if (const std::error_code error = llvm::sys::writeFileWithEncoding(input, ptx))
    return llvm::createFileError(input, error);
  std::vector<llvm::StringRef> command = {
      options.ptxasPath, "--gpu-name", options.gpuArch, input, "-o", output};
  if (options.debugInfo) command.emplace_back("--generate-line-info");
  std::string failure;
  if (llvm::sys::ExecuteAndWait(options.ptxasPath, command, std::nullopt,
                                {std::nullopt, log.str(), log.str()}, 0, 0, &failure) == 0)
    return readFile(output);
  llvm::Expected<std::string> messages = readFile(log);
  if (!messages) return messages.takeError();
  return llvm::createStringError("cannot assemble the kernels for " + options.gpuArch + ": " + failure +
                                 llvm::StringRef(*messages).trim());
}

std::string withDeviceCode(std::string ptx, const CLinkage& linkage) {
  if (linkage.deviceCode.empty()) return ptx;
  constexpr llvm::StringLiteral kEndOfHeader = "\n.address_size 64\n";
  std::string result;
  for (const llvm::StringRef directive : {"\n.version ", "\n.target sm_"}) {
    result += directive;
    result +=
        std::max(numberAfter(directive, ptx), numberAfter(directive, linkage.deviceCode[0])).getAsString();
  }
  result += kEndOfHeader;
  for (const llvm::StringRef module : linkage.deviceCode) result += module.split(kEndOfHeader).second;
  llvm::StringRef rest = llvm::StringRef(ptx).split(kEndOfHeader).second;
  for (size_t start = 0; (start = rest.find("\n.extern .func")) != llvm::StringRef::npos;) {
    const llvm::StringRef declaration = rest.slice(start, rest.find(';', start) + 1);
    const bool isDefined = llvm::any_of(linkage.deviceFunctions, [&](const std::string& name) {
      return declaration.contains(" " + name + "\n") || declaration.contains(" " + name + "(");
    });
    result += rest.take_front(isDefined ? start : start + declaration.size());
    rest = rest.drop_front(start + declaration.size());
  }
  return result.append(rest);
}

}  // namespace toyc::codegen
