#pragma once

#include <cstdint>

/// A node is one process of a program that runs as several: an element of `Locales`, and a rank of MPI.
namespace toy {

/// Set before the program starts.
inline constinit int32_t thisNode = 0;
inline constinit int32_t nodeCount = 1;

/// The program's `locale` is a node's number above that of one of its devices, of which the host is 0. The
/// rest of the runtime knows only its own node, and calls the device a locale.
inline constexpr int32_t kDeviceBits = 8;

constexpr int32_t nodeOfLocale(int32_t locale) { return locale >> kDeviceBits; }
constexpr int32_t deviceOfLocale(int32_t locale) { return locale & ((1 << kDeviceBits) - 1); }
constexpr int32_t localeOn(int32_t node, int32_t device) { return node << kDeviceBits | device; }

}  // namespace toy
