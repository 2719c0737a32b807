#include "runtime/process/command_line.h"

#include <gmock/gmock.h>

#include <fstream>

namespace toy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr abi::Config kConfigs[] = {{"Main", "n", "int", 0},
                                    {"Main", "fast", "bool", 1},
                                    {"Main", "name", "string", 0},
                                    {"Other", "name", "string", 0}};
constexpr auto kUnset = std::nullopt;

CommandLine parse(std::vector<const char*> words, bool takesArguments = false) {
  words.insert(words.begin(), "program");
  return parseCommandLine({.configs = kConfigs, .configCount = 4, .takesArguments = takesArguments ? 1 : 0},
                          words);
}

TEST(CommandLine, AcceptsEverySyntax) {
  for (const auto& words :
       {std::vector{"--n=-5"}, {"--n", "-5"}, {"-sn=-5"}, {"-s", "n=-5"}, {"-nl", "1", "--Main.n=-5"}})
    EXPECT_THAT(parse(words).values, ElementsAre("-5", kUnset, kUnset, kUnset));
  EXPECT_THAT(parse({"--fast", "--Other.name=a=b", "--Main.name="}).values,
              ElementsAre(kUnset, "true", "", "a=b"));
}

TEST(CommandLine, ReadsSettingsFromAFile) {
  const std::string path = testing::TempDir() + "toy_settings";
  std::ofstream(path) << "\xEF\xBB\xBFn = 5 # comment\r\nfast\r\nMain.name=\"a # b\"";
  EXPECT_THAT(parse({"-f", path.c_str()}).values, ElementsAre("5", "true", "a # b", kUnset));
  std::remove(path.c_str());
}

TEST(CommandLine, SaysWhatIsWrong) {
  EXPECT_THAT(parse({"--m=1"}).error, HasSubstr("no config named 'm'"));
  EXPECT_THAT(parse({"--n"}).error, HasSubstr("'--n' needs a value"));
  EXPECT_THAT(parse({"--name=x"}).error, HasSubstr("--Main.name or --Other.name"));
  EXPECT_THAT(parse({"word"}).error, HasSubstr("unexpected argument 'word'"));
  EXPECT_THAT(parse({"-f", "no/such/file"}).error, HasSubstr("cannot read 'no/such/file'"));
}

TEST(CommandLine, MainGetsWhatNamesNoConfig) {
  const CommandLine line = parse({"a", "--n=1", "--help", "-s", "--other", "--", "--n=2"}, true);
  EXPECT_THAT(line.arguments, ElementsAre("program", "a", "--help", "-s", "--other", "--n=2"));
  EXPECT_EQ(line.values[0], "1");
  EXPECT_FALSE(line.wantsHelp);
}

TEST(CommandLine, HelpListsConfigsByModule) {
  EXPECT_TRUE(parse({"--help"}).wantsHelp);
  EXPECT_THAT(helpText({.configs = kConfigs, .configCount = 4}, "p"),
              HasSubstr("module Other:\n  name: string\n"));
}

}  // namespace
}  // namespace toy
