#pragma once

#include <compare>
#include <cstdint>
#include <utility>

#include "runtime/nodes/message.h"
#include "runtime/nodes/mpi.h"

/// Messages between nodes. No thread is set aside for them: whichever waits for one also receives the others,
/// and a thread that mostly sleeps does so while all are busy.
namespace toy {

class Device;

void openPost(Mpi& mpi);
/// Sends what is left, and leaves MPI. Any thread that then needs another node blocks for good.
void closePost();

/// Runs on whichever thread receives its message, so it must never wait for another node.
using Service = void(Message&);

Message messageFor(Service* service);
/// Does not wait.
void send(int32_t node, Message message);

/// Has messages travel inside another, whose receiver serves them when it comes to that place in it.
void enclose(Message& outer, std::span<const Message> messages);
void serveEnclosures(Message& outer);

/// Names a message that some thread will ask for.
struct MailKey {
  uint64_t subject = 0;
  uint64_t detail = 0;

  auto operator<=>(const MailKey&) const = default;
};

/// Differs from every other that any node makes, and from 0.
uint64_t newSubject();
int32_t nodeOfSubject(uint64_t subject);

/// Its receiver keeps it until it is asked for.
Message mailFor(MailKey key);
void keepMail(MailKey key, Message message);
Message awaitMail(MailKey key);
/// Whichever comes first, and whether that is `other`.
std::pair<Message, bool> awaitEither(MailKey key, MailKey other);

/// A message for a service that answers with `answerTo(question)`, which it calls before it takes anything.
class Question {
 public:
  explicit Question(Service* service);

  void ask(int32_t node) { send(node, std::move(message)); }
  Message awaitAnswer() const { return awaitMail(key_); }

  Message message;

 private:
  MailKey key_;
};

Message answerTo(Message& question);

// A *parcel* goes straight from a GPU's memory. Its receiver must be told its number, which is never 0.

/// MPI's own answer, unless TOY_MPI_DEVICE_MEMORY gives one.
bool canSendDeviceMemory();
/// Does not wait.
int32_t sendParcel(int32_t node, Device& device, Buffer buffer, size_t bytes);
/// `device` is null if the room is on the host.
void receiveParcel(int32_t node, int32_t parcel, Device* device, std::span<std::byte> room);

}  // namespace toy
