#pragma once

#include "runtime/distributed/distributed_array.h"
#include "runtime/nodes/message.h"

/// Two arrays that lie alike are swapped by trading their pieces. No message is sent for that. Each node
/// instead adds the swaps that it knows of to its next message to each other node, which makes them before it
/// reads on. So a node has made a swap before it can learn of anything that came after.
namespace toy {

void swapPieces(const DistributedArray& first, const DistributedArray& second);

// For every message, in the order in which they are sent or received.

void appendSwaps(int32_t receiver, Message& message);
void makeAppendedSwaps(Message& message);

}  // namespace toy
