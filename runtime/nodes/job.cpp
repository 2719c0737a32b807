#include "runtime/nodes/job.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "runtime/nodes/address_space.h"
#include "runtime/nodes/post.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/process/threads.h"
#include "runtime/services.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

constexpr int kUsageStatus = 2;
/// Set for the children of a node, which inherit its launcher's variables but are no part of its job.
constexpr const char* kInsideJob = "TOY_INSIDE_JOB";

constinit Mpi* mpi = nullptr;
constinit std::atomic<bool> isPostOpen = false;

struct Launcher {
  /// The variables that hold the number of ranks: in all, and on this machine.
  const char* size;
  const char* sharing;
  std::optional<MpiFamily> family;
};

constexpr std::array<Launcher, 3> kLaunchers = {{
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", MpiFamily::OpenMpi},
    {"PMI_SIZE", "MPI_LOCALNRANKS", MpiFamily::Mpich},
    {"SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", std::nullopt},
}};

/// The number that the variable starts with, or 0.
int32_t numberIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<int32_t>(std::strtol(value, nullptr, 10)) : 0;
}

const Launcher* findLauncher() {
  if (std::getenv(kInsideJob) != nullptr) return nullptr;
  for (const Launcher& launcher : kLaunchers) {
    if (numberIn(launcher.size) > 0) return &launcher;
  }
  return nullptr;
}

/// `toyc run` has removed it. The launcher, which this process becomes, then holds it open for its ranks.
std::string pathOfExecutable() {
  constexpr const char* kOwn = "/proc/self/exe";
  const std::filesystem::path path = std::filesystem::read_symlink(kOwn);
  if (access(path.c_str(), X_OK) == 0) return path;
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(open(kOwn, O_RDONLY));
}

[[noreturn]] void startLauncher(int32_t count, char** argv) {
  // Open MPI 4 and 5 would refuse what any other program may do: to have more processes than cores, and to
  // run as root. They would also pin all the threads of a locale to one core, and comment on its exit status.
  constexpr std::array<std::array<const char*, 2>, 7> kDefaults = {{
      {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
      {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
      {"OMPI_MCA_orte_execute_quiet", "1"},
  }};
  for (const auto& [name, value] : kDefaults) setenv(name, value, 0);
  unsetenv(kInsideJob);
  const char* chosen = std::getenv("TOY_MPIEXEC");
  std::vector<std::string> words = {chosen != nullptr && *chosen != '\0' ? chosen : "mpiexec", "-n",
                                    std::to_string(count), pathOfExecutable()};
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  while (arguments.back() != nullptr) arguments.push_back(*++argv);
  execvp(arguments[0], arguments.data());
  abortWithSystemError("several locales need MPI (install Open MPI or MPICH): cannot run '" + words[0] + "'");
}

/// Ranks that are not pinned would each start a thread for every core of their machine.
void shareCores(int32_t ranks) {
  const auto cores = static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN));
  cpu_set_t allowed;
  if (ranks <= 1 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  const int32_t share = std::clamp(cores / ranks, 1, CPU_COUNT(&allowed));
  setenv("CHPL_RT_NUM_THREADS_PER_LOCALE", std::to_string(share).c_str(), 0);
}

/// A node that has failed may have left others waiting, inside MPI too.
[[noreturn]] void leaveMpi(int status) {
  constexpr unsigned kPatienceSeconds = 5;
  std::fflush(nullptr);
  alarm(kPatienceSeconds);
  closePost();
  prepareForExit();
  // MPICH 5 takes leave of its launcher in an exit handler, without which that kills the other ranks. `exit`
  // also destroys what its thread keeps, which here may be the very stack.
  const auto leave = [](void* given) -> void* { std::exit(*static_cast<int*>(given)); };
  if (pthread_t thread{}; pthread_create(&thread, nullptr, leave, &status) == 0)
    pthread_join(thread, nullptr);
  _exit(status);
}

void quit(Message& /*order*/) { leaveMpi(0); }

void print(Message& question) {
  Message answer = answerTo(question);
  std::FILE* stream = question.take<bool>() ? stderr : stdout;
  const std::span<const std::byte> text = question.takeBytes();
  const bool succeeded = std::fflush(stdout) == 0 &&
                         std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
                         std::fflush(stream) == 0;
  answer.put(succeeded ? 0 : errno);
  send(question.sender, std::move(answer));
}

/// The receiving thread may be needed by a task that has claimed the failure first.
void receiveFailure(Message& message) {
  const int status = message.take<int>();
  const std::string place = message.takeText();
  const std::string text =
      message.takeText() + "\nnote: this was on locale " + std::to_string(message.sender);
  std::thread([=] {
    claimFailure();
    abortProgramAt(place, text, status);
  }).detach();
}

}  // namespace

void joinJob(std::optional<int32_t> wanted, char** argv) {
  const Launcher* launcher = findLauncher();
  if (wanted == 1 || (!wanted && (launcher == nullptr || numberIn(launcher->size) == 1))) return;
  if (launcher == nullptr || (launcher->family == std::nullopt && numberIn(launcher->size) == 1))
    startLauncher(wanted.value_or(1), argv);
  const int32_t started = numberIn(launcher->size);
  if (wanted.value_or(started) != started) {
    abortProgram("the command line asks for " + std::to_string(wanted.value_or(0)) +
                     " locales, but the launcher has started " + std::to_string(started),
                 kUsageStatus);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  shareCores(numberIn(launcher->sharing));
  mpi = new Mpi(launcher->family);
  if (mpi->size() != started)
    abortProgram("the MPI library is not the launcher's: name the right one in TOY_MPI_LIBRARY");
  setenv(kInsideJob, "1", 1);
  thisNode = mpi->rank();
  nodeCount = mpi->size();
  reserveZones();
  // Other nodes use this one's memory at any time, as a running thread would. On the others, the main thread
  // stands for that.
  if (thisNode == 0) addActiveThreads(1);
}

void beginServing() {
  if (nodeCount == 1) return;
  isPostOpen = true;
  openPost(*mpi);
  while (thisNode != 0) pause();
}

void endJob(int status) {
  if (!isPostOpen.exchange(false)) return;
  for (int32_t node = 1; node < nodeCount; ++node) send(node, messageFor(quit));
  leaveMpi(status);
}

int printOnFirstNode(bool isError, std::string_view text) {
  Question question(print);
  question.message.put(isError);
  question.message.putText(text);
  question.ask(0);
  return question.awaitAnswer().take<int>();
}

void failOnFirstNode(std::string_view place, std::string_view text, int status) {
  if (!isPostOpen) return;
  Message message = messageFor(receiveFailure);
  message.put(status);
  message.putText(place);
  message.putText(text);
  send(0, std::move(message));
  // This may be the thread that would otherwise receive the order to quit.
  for (;;) awaitMail({});
}

}  // namespace toy
