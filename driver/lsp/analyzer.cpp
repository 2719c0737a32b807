#include "driver/lsp/analyzer.h"

#include "sema/input.h"

namespace toyc::driver {
namespace {

constexpr std::chrono::milliseconds kUnnoticedWait(30);

/// Ends an analysis that is out of date while a request waits for the next.
struct Superseded {};

}  // namespace

Analyzer::Analyzer(const Installation& installation, Workspace& workspace, Invocation flags,
                   Listener listener)
    : installation_(installation),
      workspace_(workspace),
      flags_(std::move(flags)),
      listener_(std::move(listener)),
      thread_(std::optional(sema::kStackBytes), [this] { work(); }) {}

Analyzer::~Analyzer() {
  std::unique_lock lock(mutex_);
  isStopping_ = true;
  changed_.notify_all();
  lock.unlock();
  thread_.join();
}

void Analyzer::refresh(const Path& file) {
  const std::lock_guard lock(mutex_);
  ++version_;
  changedAt_ = std::chrono::steady_clock::now();
  if (!file.empty()) focus_ = file;
  changed_.notify_all();
}

std::vector<Analyzer::Program> Analyzer::programsOf(const Path& file, Patience patience) {
  std::unique_lock lock(mutex_);
  if (!plan_.contains(file)) {
    guest_ = focus_ = file;
    ++version_;
    changed_.notify_all();
  }
  const auto known = [&] {
    std::vector<Program> programs;
    const auto planned = plan_.find(file);
    for (size_t i = 0; planned != plan_.end() && i < planned->second.size(); ++i) {
      const auto found = programs_.find(planned->second[i].main());
      if (found != programs_.end() && found->second.latest->idOf(file) != 0)
        programs.push_back(found->second);
    }
    return programs;
  };
  const auto isReady = [&] {
    if (finished_ == version_) return true;
    const auto planned = plan_.find(file);
    return planned_ == version_ && planned != plan_.end() && !planned->second.empty() &&
           llvm::all_of(llvm::ArrayRef(planned->second).take_front(patience == Patience::All ? SIZE_MAX : 1),
                        [&](const ProgramSources& sources) { return isCurrent(sources); });
  };
  // Counted from the change, so that a request which asks several times waits only once.
  if (patience == Patience::Brief && !known().empty())
    changed_.wait_until(lock, changedAt_ + kUnnoticedWait, isReady);
  if (patience > Patience::Brief || known().empty()) {
    isAwaited_ = true;
    changed_.wait(lock, isReady);
    isAwaited_ = false;
  }
  return known();
}

bool Analyzer::hasSeenProgramsOf(const Path& file) {
  const auto outline = [](ProgramSources sources) {
    for (auto& [path, document] : sources.documents) document = nullptr;
    return sources;
  };
  return llvm::equal(findPrograms(workspace_, file, flags_), programsOf(file, Patience::None),
                     [&](const ProgramSources& now, const Program& seen) {
                       return outline(now) == outline(seen.latest->program());
                     });
}

bool Analyzer::isCurrent(const ProgramSources& sources) const {
  const auto found = programs_.find(sources.main());
  return found != programs_.end() && found->second.latest->program() == sources;
}

void Analyzer::work() {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, [&] { return isStopping_ || finished_ != version_; }), !isStopping_) {
    const uint64_t version = version_;
    const Path focus = focus_;
    std::set<Path> files = workspace_.openFiles();
    if (!guest_.empty()) files.insert(guest_);
    lock.unlock();
    update(version, files, focus);
    lock.lock();
    finished_ = version;
    changed_.notify_all();
  }
}

void Analyzer::update(uint64_t version, const std::set<Path>& files, const Path& focus) {
  Plan plan;
  std::set<Path> mains;
  // Each file's first program comes before any file's second.
  std::multimap<std::pair<size_t, bool>, const ProgramSources*> order;
  for (const Path& file : files) {
    for (const auto [rank, sources] : llvm::enumerate(plan[file] = findPrograms(workspace_, file, flags_))) {
      order.emplace(std::pair(rank, file != focus), &sources);
      mains.insert(sources.main());
    }
  }
  std::unique_lock lock(mutex_);
  plan_ = std::move(plan);
  planned_ = version;
  std::erase_if(programs_, [&](const auto& entry) { return !mains.contains(entry.first); });
  changed_.notify_all();
  bool hasReported = false;
  for (const auto& [rank, sources] : order) {
    if (version_ != version || isStopping_) return;
    if (isCurrent(*sources)) continue;
    lock.unlock();
    try {
      const Program replaced = analyze(*sources, version);
      report();
    } catch (const Superseded&) {
      return;
    }
    hasReported = true;
    lock.lock();
  }
  lock.unlock();
  if (!hasReported) report();
}

Analyzer::Program Analyzer::analyze(const ProgramSources& sources, uint64_t version) {
  // With nobody waiting it goes on, or steady typing would keep any analysis from ending.
  const auto checkpoint = [&] {
    const std::lock_guard lock(mutex_);
    if (isStopping_ || (isAwaited_ && version_ != version)) throw Superseded{};
  };
  Program replaced;
  try {
    const auto analysis = std::make_shared<const Analysis>(installation_, sources, checkpoint);
    const std::lock_guard lock(mutex_);
    Program& program = programs_[sources.main()];
    replaced = std::exchange(program, {analysis, analysis->isComplete() ? analysis : program.complete});
    changed_.notify_all();
  } catch (const std::exception& error) {
    listener_.onFailure(error.what());
  }
  return replaced;
}

void Analyzer::report() {
  std::vector<const Analysis*> analyses;
  const std::set<Path> open = workspace_.openFiles();
  for (const auto& [main, program] : programs_) {
    const auto& documents = program.latest->program().documents;
    if (llvm::any_of(open, [&](const Path& file) { return documents.contains(file); }))
      analyses.push_back(program.latest.get());
  }
  listener_.onAnalysis(analyses);
}

}  // namespace toyc::driver
