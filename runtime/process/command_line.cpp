#include "runtime/process/command_line.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

namespace toy {
namespace {

struct Error {
  std::string message;
};

std::span<const abi::Config> configsOf(const abi::Program& program) {
  return {program.configs, static_cast<size_t>(program.configCount)};
}

std::string qualifiedName(const abi::Config& config) {
  return std::string(config.module) + '.' + config.name;
}

std::string readFile(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  std::string text;
  if (file != nullptr) {
    for (int c = 0; (c = std::fgetc(file)) != EOF;) text += static_cast<char>(c);
  }
  const int reason = file == nullptr || std::ferror(file) != 0 ? errno : 0;
  if (file != nullptr) std::fclose(file);
  if (reason != 0) throw Error{"cannot read '" + path + "': " + std::strerror(reason)};
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Splits at white space, except within quotes or around `=`, and drops `#` comments.
std::vector<std::string> splitSettings(std::string_view text) {
  std::vector<std::string> settings;
  bool startsSetting = true;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == quote) {
        quote = 0;
      } else {
        settings.back() += c;
      }
    } else if (c == '#') {
      i = std::min(text.find('\n', i), text.size()) - 1;
    } else if (std::isspace(static_cast<unsigned char>(c)) != 0) {
      const size_t before = text.find_last_not_of(" \t", i);
      startsSetting = before == std::string_view::npos || text[before] != '=';
    } else {
      if (settings.empty() || (startsSetting && c != '=')) settings.emplace_back();
      startsSetting = false;
      if (c == '"' || c == '\'') {
        quote = c;
      } else {
        settings.back() += c;
      }
    }
  }
  return settings;
}

class Parser {
 public:
  Parser(const abi::Program& program, std::span<const char* const> words, CommandLine& result)
      : program_(program), words_(words), result_(result) {}

  void parse() {
    while (!words_.empty()) {
      const std::string word = take("");
      if (word == "--" && program_.takesArguments != 0) {
        result_.arguments.insert(result_.arguments.end(), words_.begin(), words_.end());
        return;
      }
      if (parseOption(word)) continue;
      if (program_.takesArguments != 0) {
        result_.arguments.push_back(word);
      } else if (word == "--help" || word == "-h") {
        result_.wantsHelp = true;
      } else if (word.starts_with("--") || word.starts_with("-s")) {
        throw Error{"this program has no config named '" + word.substr(2, word.find('=') - 2) + "'"};
      } else {
        throw Error{"unexpected argument '" + word + "'"};
      }
    }
  }

 private:
  std::string take(const std::string& option) {
    if (words_.empty()) throw Error{"'" + option + "' needs a value"};
    return std::exchange(words_, words_.subspan(1)).front();
  }

  bool parseOption(const std::string& word) {
    if (word.starts_with("-nl")) {
      return setBuiltIn("numLocales", word == "-nl" ? take(word) : word.substr(3));
    }
    if (word.starts_with("--") || (word.starts_with("-s") && word != "-s")) return set(word.substr(2), true);
    if (program_.takesArguments != 0) return false;
    if (word == "-s") {
      setKnown(take(word));
    } else if (word.starts_with("-f")) {
      for (const std::string& setting : splitSettings(readFile(word == "-f" ? take(word) : word.substr(2))))
        setKnown(setting);
    } else {
      return false;
    }
    return true;
  }

  void setKnown(const std::string& setting) {
    if (!set(setting, false))
      throw Error{"this program has no config named '" + setting.substr(0, setting.find('=')) + "'"};
  }

  /// False if `setting` names no config.
  bool set(const std::string& setting, bool valueMayFollow) {
    const size_t equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    const abi::Config* config = find(name);
    if (config == nullptr && setting == "numLocales" && valueMayFollow)
      return setBuiltIn(name, take("--" + name));
    if (config == nullptr) return equals != std::string::npos && setBuiltIn(name, setting.substr(equals + 1));
    std::optional<std::string>& value = result_.values[config - program_.configs];
    if (equals != std::string::npos) {
      value = setting.substr(equals + 1);
    } else if (config->isBool != 0) {
      value = "true";
    } else if (valueMayFollow) {
      value = take("--" + name);
    } else {
      throw Error{"'" + name + "' needs a value"};
    }
    return true;
  }

  /// The configs that every Chapel program has.
  bool setBuiltIn(std::string_view name, const std::string& value) {
    if (name == "numLocales") {
      const auto [end, error] =
          std::from_chars(value.data(), value.data() + value.size(), result_.locales.emplace());
      if (error != std::errc() || *end != '\0' || result_.locales < 1)
        throw Error{"the number of locales must be 1 or more, not '" + value + "'"};
      return true;
    }
    if (name != "dataParTasksPerLocale") return false;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), result_.loopTasks);
    if (error != std::errc() || *end != '\0' || result_.loopTasks < 0)
      throw Error{"'dataParTasksPerLocale' needs a number of tasks, not '" + value + "'"};
    return true;
  }

  const abi::Config* find(const std::string& name) const {
    const abi::Config* found = nullptr;
    for (const abi::Config& config : configsOf(program_)) {
      if (name != config.name && name != qualifiedName(config)) continue;
      if (found != nullptr)
        throw Error{"'" + name + "' is ambiguous: write --" + qualifiedName(*found) + " or --" +
                    qualifiedName(config)};
      found = &config;
    }
    return found;
  }

  const abi::Program& program_;
  std::span<const char* const> words_;
  CommandLine& result_;
};

}  // namespace

CommandLine parseCommandLine(const abi::Program& program, std::span<const char* const> words) {
  CommandLine result;
  result.values.resize(program.configCount);
  result.arguments.emplace_back(words.front());
  try {
    Parser(program, words.subspan(1), result).parse();
  } catch (Error& error) {
    result.error = std::move(error.message);
  }
  return result;
}

std::string helpText(const abi::Program& program, const std::string& programName) {
  std::string text = "usage: " + programName +
                     " [OPTION...]\n\n"
                     "  --NAME=VALUE, --NAME VALUE, -sNAME=VALUE  set a config; --NAME alone sets a bool\n"
                     "  -f FILE                                   read NAME=VALUE settings from a file\n"
                     "  -nl N, --numLocales=N                     run as N processes, with MPI\n"
                     "  --dataParTasksPerLocale=N                 use at most N cores in parallel loops\n"
                     "  -h, --help                                show this text\n";
  std::string_view module;
  for (const abi::Config& config : configsOf(program)) {
    if (std::exchange(module, config.module) != config.module)
      text += std::string("\nconfigs of module ") + config.module + ":\n";
    text += std::string("  ") + config.name + ": " + config.type + '\n';
  }
  return text;
}

}  // namespace toy
