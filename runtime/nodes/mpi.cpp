#include "runtime/nodes/mpi.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "runtime/process/failure.h"

namespace toy {
namespace {

constexpr int kTag = 0;
constexpr int kAnyTag = -1;
constexpr int kThreadSerialized = 2;
constexpr Mpi::Handle kMpichWorld = 0x4400'0000;
constexpr Mpi::Handle kMpichInt64 = 0x4c00'083a;

/// Larger than either family's `MPI_Status`.
using Status = std::array<int32_t, 8>;

int wordsIn(std::span<const std::byte> bytes) { return static_cast<int>(bytes.size() / kMessageWordBytes); }

std::vector<std::string> libraryNames(std::optional<MpiFamily> family) {
  if (const char* chosen = std::getenv("TOY_MPI_LIBRARY"); chosen != nullptr && *chosen != '\0')
    return {chosen};
  std::vector<std::string> names;
  if (family != MpiFamily::Mpich) names.emplace_back("libmpi.so.40");
  if (family != MpiFamily::OpenMpi) names.insert(names.end(), {"libmpi.so.12", "libmpich.so.12"});
  return names;
}

}  // namespace

template <typename Function>
void Mpi::find(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(library_, name));
  if (function == nullptr) abortProgram(std::string("the MPI library lacks ") + name);
}

void Mpi::load(std::optional<MpiFamily> family) {
  std::string reasons;
  for (const std::string& name : libraryNames(family)) {
    // Open MPI's plug-ins look for its symbols among the global ones.
    library_ = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (library_ != nullptr) return;
    reasons += dlerror() + std::string("; ");
  }
  abortProgram("several locales need MPI, which cannot be loaded: " + reasons +
               "install Open MPI or MPICH, or name its library in TOY_MPI_LIBRARY");
}

Mpi::Mpi(std::optional<MpiFamily> family) {
  load(family);
  world_ = reinterpret_cast<Handle>(dlsym(library_, "ompi_mpi_comm_world"));
  if (world_ != 0) {
    family_ = MpiFamily::OpenMpi;
    word_ = reinterpret_cast<Handle>(dlsym(library_, "ompi_mpi_int64_t"));
  } else {
    world_ = kMpichWorld;
    word_ = kMpichInt64;
  }
  int (*initialize)(int*, char***, int, int*) = nullptr;
  int (*ownRank)(Handle, int*) = nullptr;
  int (*countRanks)(Handle, int*) = nullptr;
  find(initialize, "MPI_Init_thread");
  find(ownRank, "MPI_Comm_rank");
  find(countRanks, "MPI_Comm_size");
  find(isend_, "MPI_Isend");
  find(irecv_, "MPI_Irecv");
  find(test_, "MPI_Test");
  find(iprobe_, "MPI_Iprobe");
  find(getCount_, "MPI_Get_count");
  find(recv_, "MPI_Recv");
  find(finalize_, "MPI_Finalize");
  // From here on, MPI's default handler ends the job at any error.
  int provided = 0;
  if (initialize(nullptr, nullptr, kThreadSerialized, &provided) != 0) abortProgram("MPI did not start");
  if (provided < kThreadSerialized) abortProgram("this MPI cannot be called from several threads in turn");
  ownRank(world_, &rank_);
  countRanks(world_, &size_);
  sent_.resize(size_);
  received_.resize(size_);
}

bool Mpi::takesDeviceMemory() const {
  const auto query = reinterpret_cast<int (*)()>(dlsym(library_, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 1;
}

Mpi::Handle Mpi::beginSend(int32_t receiver, std::span<const std::byte> bytes, int32_t tag) {
  Handle transfer = 0;
  ++sent_[receiver];
  isend_(bytes.data(), wordsIn(bytes), word_, receiver, tag, world_, &transfer);
  return transfer;
}

Mpi::Handle Mpi::beginReceive(int32_t sender, std::span<std::byte> bytes, int32_t tag) {
  Handle transfer = 0;
  ++received_[sender];
  irecv_(bytes.data(), wordsIn(bytes), word_, sender, tag, world_, &transfer);
  return transfer;
}

bool Mpi::isDone(Handle& transfer) {
  int isOver = 0;
  Status status{};
  test_(&transfer, &isOver, status.data());
  return isOver != 0;
}

std::optional<Mpi::Envelope> Mpi::probe() {
  const bool isOpenMpi = family_ == MpiFamily::OpenMpi;
  const int anySender = isOpenMpi ? -1 : -2;
  const size_t senderField = isOpenMpi ? 0 : 2;
  int hasArrived = 0;
  Status status{};
  iprobe_(anySender, kTag, world_, &hasArrived, status.data());
  if (hasArrived == 0) return std::nullopt;
  int words = 0;
  getCount_(status.data(), word_, &words);
  return Envelope{status[senderField], words * kMessageWordBytes};
}

void Mpi::receive(int32_t sender, std::span<std::byte> bytes) {
  Status status{};
  ++received_[sender];
  recv_(bytes.data(), wordsIn(bytes), word_, sender, kTag, world_, status.data());
}

void Mpi::dropMessages() {
  int (*exchange)(const void*, int, Handle, void*, int, Handle, Handle) = nullptr;
  int (*await)(int, int, Handle, void*) = nullptr;
  find(exchange, "MPI_Alltoall");
  find(await, "MPI_Probe");
  std::vector<int64_t> due(size_);
  exchange(sent_.data(), 1, word_, due.data(), 1, word_, world_);
  for (int32_t sender = 0; sender < size_; ++sender) {
    for (; received_[sender] < due[sender]; ++received_[sender]) {
      Status status{};
      int words = 0;
      await(sender, kAnyTag, world_, status.data());
      getCount_(status.data(), word_, &words);
      std::vector<int64_t> room(words);
      recv_(room.data(), words, word_, sender, kAnyTag, world_, status.data());
    }
  }
}

void Mpi::finalize() { finalize_(); }

}  // namespace toy
