#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>

#include "driver/lsp/analysis.h"
#include "llvm/Support/thread.h"

namespace toyc::driver {

/// Keeps the programs of the files that matter analysed, on a thread of its own, so that a question can be
/// answered from an earlier analysis while a new one is under way.
class Analyzer {
 public:
  struct Program {
    std::shared_ptr<const Analysis> latest;
    /// The last that had no errors; may be null.
    std::shared_ptr<const Analysis> complete;
  };
  /// These are called on that thread.
  struct Listener {
    /// With the latest analysis of each program that has an open file.
    std::function<void(const std::vector<const Analysis*>&)> onAnalysis;
    std::function<void(const std::string&)> onFailure;
  };
  enum class Patience : uint8_t {
    /// Waits only if there is no analysis at all.
    None,
    /// Waits for the analysis that is under way only as long as goes unnoticed, unless there is no other.
    Brief,
    /// Waits for the file's first program.
    First,
    All,
  };

  Analyzer(const Installation& installation, Workspace& workspace, Invocation flags, Listener listener);
  Analyzer(const Analyzer&) = delete;
  Analyzer& operator=(const Analyzer&) = delete;
  ~Analyzer();

  /// The workspace has changed. `file`, if any, is where the user is working.
  void refresh(const Path& file = {});
  /// The likeliest first. The file need not be open.
  std::vector<Program> programsOf(const Path& file, Patience patience);
  /// Whether `programsOf` has some version of each program that the file is now in, with the same files and
  /// flags.
  bool hasSeenProgramsOf(const Path& file);

 private:
  using Plan = std::map<Path, std::vector<ProgramSources>>;

  void work();
  void update(uint64_t version, const std::set<Path>& files, const Path& focus);
  /// Returns what it replaces, which takes long to free.
  Program analyze(const ProgramSources& sources, uint64_t version);
  void report();
  bool isCurrent(const ProgramSources& sources) const;

  const Installation& installation_;
  Workspace& workspace_;
  const Invocation flags_;
  const Listener listener_;

  /// Guards the rest. Only the thread changes `plan_` and `programs_`, so it reads them freely.
  std::mutex mutex_;
  std::condition_variable changed_;
  /// Counts the changes, and how many of them have been planned for, and finished with.
  uint64_t version_ = 0;
  uint64_t planned_ = 0;
  uint64_t finished_ = 0;
  std::chrono::steady_clock::time_point changedAt_;
  bool isStopping_ = false;
  bool isAwaited_ = false;
  Path focus_;
  /// The last file that was asked about without being open.
  Path guest_;
  Plan plan_;
  /// By main file.
  std::map<Path, Program> programs_;
  llvm::thread thread_;
};

}  // namespace toyc::driver
