#pragma once

#include "runtime/memory/span.h"

/// A node's copies of far pages. The first access to one faults and fetches it. The first write keeps a twin
/// of it, so that several nodes may write one page, and each sends home only the bytes that it changed. A
/// home keeps no account of its copies: each node drops its own whenever it learns of another's work.
namespace toy {

/// False if nothing lives at that far address.
bool resolveFarFault(Address address, bool writes);

/// Before something that tells another node of this one's work: sends home what was written.
void publishWrites();
/// After learning of another node's work: publishes, and drops every copy.
void refreshCopies();
/// The same, for the copies of these addresses alone.
void refreshCopies(Span span);

}  // namespace toy
