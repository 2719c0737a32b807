#include "driver/command_line.h"

#include <gmock/gmock.h>

#include "driver/errors.h"
#include "driver/process.h"

namespace toyc::driver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Invocation parse(std::string_view line) { return parseCommandLine(splitArguments(line)); }

TEST(CommandLine, TakesValuesJoinedOrApart) {
  const Invocation invocation = parse(
      "-sn=5 -s verbose --set m=2 -Mlib -M more a.toy b.o --gpu-block-size=64 --ldflags '-no-pie -lz' -lm -o "
      "out");
  EXPECT_EQ(invocation.command, Command::Compile);
  EXPECT_THAT(invocation.operands, ElementsAre("a.toy", "b.o"));
  EXPECT_THAT(invocation.settings, ElementsAre(Pair("m", "2"), Pair("n", "5"), Pair("verbose", "true")));
  EXPECT_THAT(invocation.modulePath, ElementsAre("lib", "more"));
  EXPECT_THAT(invocation.linkFlags, ElementsAre("-no-pie", "-lz", "-lm"));
  EXPECT_EQ(invocation.lowering.blockSize, 64U);
  EXPECT_EQ(invocation.output, "out");
}

TEST(CommandLine, RunPassesOnWhatFollowsTheFiles) {
  const Invocation invocation = parse("run --fast a.toy b.c --n=5 --help other.toy");
  EXPECT_FALSE(invocation.checks);
  EXPECT_THAT(invocation.operands, ElementsAre("a.toy", "b.c"));
  EXPECT_THAT(invocation.programArguments, ElementsAre("--n=5", "--help", "other.toy"));
  EXPECT_THAT(parse("run a.toy -- b.toy").programArguments, ElementsAre("b.toy"));
}

TEST(CommandLine, TestPassesOnCompilerFlags) {
  EXPECT_THAT(parse("test -j2 --gpu-arch sm_90 --update --fast dir").compilerFlags,
              ElementsAre("--gpu-arch", "sm_90", "--fast"));
}

TEST(CommandLine, SaysWhatIsWrong) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "no .toy or .chpl file"},
           {"chek a.toy", "did you mean 'check'?"},
           {"--reprot-gpu a.toy", "did you mean '--report-gpu'?"},
           {"a.toy -o", "'-o' needs a value"},
           {"--fast=1 a.toy", "takes no value"},
           {"--emit=asm a.toy", "found 'asm'"},
           {"--gpu-block-size=2048 a.toy", "from 1 to 1024"},
           {"--gpu-arch=sm_60 a.toy", "sm_70 or a later"},
           {"--update a.toy", "does not apply"},
           {"run --emit=ir a.toy", "do not apply"},
           {"test", "needs files or folders"},
       }) {
    const char* line = text;
    EXPECT_THAT([&] { parse(line); }, testing::ThrowsMessage<UsageError>(HasSubstr(message))) << line;
  }
}

}  // namespace
}  // namespace toyc::driver
