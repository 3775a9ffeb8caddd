// How every part of the simulator refuses something.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace gpusim {

/// The numbers are CUDA's, which HIP shares but for those that its front translates.
enum class Error {
  None = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  Deinitialized = 4,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  UnsupportedLimit = 215,
  PeerAccessUnsupported = 217,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchTimeout = 702,
  PeerAccessAlreadyEnabled = 704,
  PeerAccessNotEnabled = 705,
  ContextIsDestroyed = 709,
  Assert = 710,
  AlreadyRegistered = 712,
  NotRegistered = 713,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotPermitted = 800,
  NotSupported = 801,
  Unknown = 999,
};

/// Thrown inside the simulator, and turned into a status where the call entered.
struct Failure {
  enum class Kind {
    Ordinary,   ///< What a real driver answers too.
    Misuse,     ///< A real driver may crash instead. Printed and counted.
    Limitation, ///< A real driver would have succeeded. Printed.
  };
  Error error = Error::None;
  std::string reason;
  Kind kind = Kind::Ordinary;
};

inline void require(bool condition, const char *reason, Error error = Error::InvalidValue) {
  if (!condition)
    throw Failure{error, reason};
}

/// The place where a call leaves a result.
template <class T> T &out(T *pointer) {
  require(pointer != nullptr, "the place for the result is null");
  return *pointer;
}

inline std::string hex(uint64_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%llx", static_cast<unsigned long long>(value));
  return text;
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace gpusim
