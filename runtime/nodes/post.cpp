#include "runtime/nodes/post.h"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "runtime/device/device.h"
#include "runtime/distributed/swaps.h"
#include "runtime/nodes/node.h"
#include "runtime/nodes/traffic.h"
#include "runtime/process/failure.h"
#include "runtime/process/program.h"
#include "runtime/process/signals.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kSerialBits = 44;

std::optional<bool> wantsDeviceMemory() {
  const char* value = std::getenv("TOY_MPI_DEVICE_MEMORY");
  const std::string setting = value != nullptr ? value : "";
  if (setting.empty()) return std::nullopt;
  if (setting != "0" && setting != "1")
    abortProgram("TOY_MPI_DEVICE_MEMORY must be 0 or 1, but is '" + setting + "'");
  return setting == "1";
}

class Link {
 public:
  void open(Mpi& mpi) {
    mpi_ = &mpi;
    takesDeviceMemory_ = mpi.takesDeviceMemory();
  }

  bool takesDeviceMemory() const { return takesDeviceMemory_; }

  void send(int32_t node, Message message) {
    const std::unique_lock lock = enter();
    appendSwaps(node, message);
    const std::span<std::byte> bytes = message.contents();
    beginSend(node, bytes, 0, std::move(message));
  }

  int32_t sendParcel(int32_t node, Device& device, Buffer buffer, size_t bytes) {
    device_ = &device;
    const std::unique_lock lock = enter();
    const int32_t tag = (lastTags_[node] % kLargestTag) + 1;
    const std::span contents(buffer.data(), bytes);
    beginSend(node, contents, tag, std::move(buffer));
    return lastTags_[node] = tag;
  }

  Mpi::Handle beginReceive(int32_t node, int32_t tag, Device* device, std::span<std::byte> room) {
    if (device != nullptr) device_ = device;
    const std::unique_lock lock = enter();
    return mpi_->beginReceive(node, room, tag);
  }

  bool isDone(Mpi::Handle& transfer) {
    const std::unique_lock lock = enter();
    return mpi_->isDone(transfer);
  }

  /// Nothing while another thread is in MPI, which then receives instead.
  std::optional<Message> receive() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return std::nullopt;
    enterDevice();
    retireSends();
    const std::optional<Mpi::Envelope> envelope = mpi_->probe();
    if (!envelope) return std::nullopt;
    Message message;
    message.sender = envelope->sender;
    mpi_->receive(envelope->sender, {message.extend(envelope->bytes), envelope->bytes});
    makeAppendedSwaps(message);
    return message;
  }

  /// Keeps the lock.
  void close() {
    enter().release();
    mpi_->dropMessages();
    while (!sending_.empty()) retireSends();
    mpi_->finalize();
  }

 private:
  using Memory = std::variant<Message, Buffer>;

  /// MPI may go on with a parcel at any call, and needs a GPU's context for that.
  void enterDevice() {
    if (Device* device = device_) device->enterThread();
  }

  std::unique_lock<std::mutex> enter() {
    enterDevice();
    return std::unique_lock(mutex_);
  }

  void beginSend(int32_t node, std::span<const std::byte> bytes, int32_t tag, Memory memory) {
    if (const auto* message = std::get_if<Message>(&memory); message == nullptr || message->isCounted) {
      countTraffic(Traffic::Messages);
      countTraffic(Traffic::Bytes, bytes.size());
    }
    sending_.emplace_back(mpi_->beginSend(node, bytes, tag), std::move(memory));
    retireSends();
  }

  void retireSends() {
    sending_.remove_if([&](auto& send) { return mpi_->isDone(send.first); });
  }

  std::mutex mutex_;
  Mpi* mpi_ = nullptr;
  std::list<std::pair<Mpi::Handle, Memory>> sending_;
  bool takesDeviceMemory_ = false;
  std::atomic<Device*> device_ = nullptr;
  std::map<int32_t, int32_t> lastTags_;
};

/// Whether the last message that this thread served is mail that no thread slept for.
thread_local constinit bool wasUnhurried = false;

/// Whether there was a message.
bool serveOne() {
  std::optional<Message> message = immortal<Link>().receive();
  if (message) message->takeFunction<Service>()(*message);
  return message.has_value();
}

class Mailbox {
 public:
  void keep(MailKey key, Message message) {
    const std::lock_guard lock(mutex_);
    mail_.emplace(key, std::move(message));
    const auto sleeper = sleepers_.find(key);
    wasUnhurried = sleeper == sleepers_.end();
    if (!wasUnhurried) sleeper->second->notify_one();
  }

  std::pair<Message, bool> await(MailKey key, MailKey other) {
    // To wake a thread takes longer than most answers do. One that polls is enough for a long wait.
    const auto end = Clock::now() + (pollers_++ == 0 ? 50ms : 200us);
    std::unique_lock lock(mutex_);
    const auto hasArrived = [&] { return mail_.contains(key) || mail_.contains(other); };
    while (!hasArrived() && Clock::now() < end) {
      lock.unlock();
      if (!serveOne()) std::this_thread::yield();
      lock.lock();
    }
    --pollers_;
    if (!hasArrived()) {
      const Blocked blocked;
      std::condition_variable arrival;
      sleepers_[key] = sleepers_[other] = &arrival;
      arrival.wait(lock, hasArrived);
      sleepers_.erase(key);
      sleepers_.erase(other);
    }
    const bool isOther = !mail_.contains(key);
    return {std::move(mail_.extract(mail_.lower_bound(isOther ? other : key)).mapped()), isOther};
  }

 private:
  std::mutex mutex_;
  std::multimap<MailKey, Message> mail_;
  std::map<MailKey, std::condition_variable*> sleepers_;
  std::atomic<int32_t> pollers_ = 0;
};

/// To release a buffer may call a GPU's driver, which shuts down as the process ends.
class Housekeeping {
 public:
  void run() {
    const std::lock_guard lock(mutex_);
    if (!hasStopped_) releaseIdleBuffers();
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    hasStopped_ = true;
  }

 private:
  /// A failure in `run` ends the program, and so stops it.
  std::recursive_mutex mutex_;
  bool hasStopped_ = false;
};

/// Each look takes time from the node's own work, so they get rarer while nothing comes of them.
[[noreturn]] void watch() {
  constexpr int kIdleTimePerRest = 64;
  handleFaultsOnThisThread();
  prctl(PR_SET_TIMERSLACK, 1000UL);
  for (auto lastServed = Clock::now();;) {
    wasUnhurried = false;
    if (serveOne()) {
      if (!wasUnhurried) lastServed = Clock::now();
      continue;
    }
    immortal<Housekeeping>().run();
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((Clock::now() - lastServed) / kIdleTimePerRest, 20us, 1ms));
  }
}

void requireSendable(size_t bytes) {
  constexpr size_t kRoomForSwaps = size_t{1} << 20;
  if (bytes > kLargestMessageBytes - kRoomForSwaps)
    abortProgram("one locale cannot send another 16 GiB at once");
}

void receiveMail(Message& message) {
  const MailKey key = message.take<MailKey>();
  keepMail(key, std::move(message));
}

}  // namespace

void openPost(Mpi& mpi) {
  immortal<Link>().open(mpi);
  std::thread(watch).detach();
}

void closePost() {
  immortal<Housekeeping>().stop();
  immortal<Link>().close();
}

Message messageFor(Service* service) {
  Message message;
  message.putFunction(service);
  return message;
}

void send(int32_t node, Message message) {
  requireSendable(message.contents().size());
  immortal<Link>().send(node, std::move(message));
}

void enclose(Message& outer, std::span<const Message> messages) {
  outer.put(messages.size());
  for (const Message& message : messages) outer.putBytes(message.contents());
}

void serveEnclosures(Message& outer) {
  for (size_t count = outer.take<size_t>(); count > 0; --count) {
    const std::span<const std::byte> bytes = outer.takeBytes();
    Message message;
    message.sender = outer.sender;
    std::ranges::copy(bytes, message.extend(bytes.size()));
    message.takeFunction<Service>()(message);
  }
}

bool canSendDeviceMemory() {
  static const bool kCan = wantsDeviceMemory().value_or(immortal<Link>().takesDeviceMemory());
  return kCan;
}

int32_t sendParcel(int32_t node, Device& device, Buffer buffer, size_t bytes) {
  requireSendable(bytes);
  return immortal<Link>().sendParcel(node, device, std::move(buffer), bytes);
}

void receiveParcel(int32_t node, int32_t parcel, Device* device, std::span<std::byte> room) {
  auto& link = immortal<Link>();
  for (Mpi::Handle transfer = link.beginReceive(node, parcel, device, room); !link.isDone(transfer);) {
    if (!serveOne()) std::this_thread::yield();
  }
}

uint64_t newSubject() {
  static constinit std::atomic<uint64_t> serial = 0;
  return static_cast<uint64_t>(thisNode) << kSerialBits | ++serial;
}

int32_t nodeOfSubject(uint64_t subject) { return static_cast<int32_t>(subject >> kSerialBits); }

Message mailFor(MailKey key) {
  Message message = messageFor(receiveMail);
  message.put(key);
  return message;
}

void keepMail(MailKey key, Message message) { immortal<Mailbox>().keep(key, std::move(message)); }

Message awaitMail(MailKey key) { return awaitEither(key, key).first; }

std::pair<Message, bool> awaitEither(MailKey key, MailKey other) {
  return immortal<Mailbox>().await(key, other);
}

Question::Question(Service* service) : message(messageFor(service)), key_{newSubject()} { message.put(key_); }

Message answerTo(Message& question) { return mailFor(question.take<MailKey>()); }

}  // namespace toy
