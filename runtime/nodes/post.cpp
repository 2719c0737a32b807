#include "runtime/nodes/post.h"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/nodes/node.h"
#include "runtime/nodes/traffic.h"
#include "runtime/process/failure.h"
#include "runtime/process/signals.h"
#include "runtime/tasks/tasks.h"

namespace toy {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kSerialBits = 44;

class Link {
 public:
  void open(Mpi& mpi) { mpi_ = &mpi; }

  void send(int32_t node, Message message) {
    const std::lock_guard lock(mutex_);
    const Mpi::Handle handle = mpi_->beginSend(node, message.contents());
    sending_.emplace_back(handle, std::move(message));
    retireSends();
  }

  /// Nothing while another thread is in MPI, which then receives instead.
  std::optional<Message> receive() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return std::nullopt;
    retireSends();
    const std::optional<Mpi::Envelope> envelope = mpi_->probe();
    if (!envelope) return std::nullopt;
    Message message;
    message.sender = envelope->sender;
    mpi_->receive(envelope->sender, {message.extend(envelope->bytes), envelope->bytes});
    return message;
  }

  /// Keeps the lock. After a failure a receiver may be gone, so the wait for it is limited.
  void close() {
    mutex_.lock();
    for (const auto end = Clock::now() + 1s; !sending_.empty() && Clock::now() < end;) retireSends();
    mpi_->finalize();
  }

 private:
  void retireSends() {
    sending_.remove_if([&](auto& send) { return mpi_->isDone(send.first); });
  }

  std::mutex mutex_;
  Mpi* mpi_ = nullptr;
  std::list<std::pair<Mpi::Handle, Message>> sending_;
};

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
    if (const auto sleeper = sleepers_.find(key); sleeper != sleepers_.end()) sleeper->second->notify_one();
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

/// Each look takes time from the node's own work, so they get rarer while nothing comes of them.
[[noreturn]] void watch() {
  constexpr int kIdleTimePerRest = 64;
  handleFaultsOnThisThread();
  prctl(PR_SET_TIMERSLACK, 1000UL);
  for (auto lastServed = Clock::now();;) {
    if (serveOne()) {
      lastServed = Clock::now();
      continue;
    }
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((Clock::now() - lastServed) / kIdleTimePerRest, 20us, 1ms));
  }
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

void closePost() { immortal<Link>().close(); }

Message messageFor(Service* service) {
  Message message;
  message.putFunction(service);
  return message;
}

void send(int32_t node, Message message) {
  if (message.contents().size() > kLargestMessageBytes)
    abortProgram("one locale cannot send another more than 16 GiB at once");
  countTraffic(Traffic::Messages);
  countTraffic(Traffic::Bytes, message.contents().size());
  immortal<Link>().send(node, std::move(message));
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
