/// What the device runtime and the host's share. This is compiled for both.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace libtarget::host_interface {

/// `__omp_rtl_device_environment`, which LLVM's device runtime has too. It only grows at its end.
struct DeviceEnvironment {
  uint32_t debug_flags;
  uint32_t device_count;
  uint32_t device_number;
  uint32_t dynamic_memory_bytes;
  uint64_t clock_hertz;
  /// Sorted pairs of a function's address on the host and on the device.
  const uintptr_t (*indirect_calls)[2];
  uint64_t indirect_call_count;
  uint64_t resident_warps;
};

// AMD's driver has no heap and no printf without ROCm's own device libraries, so libtarget supplies
// them. The variable that the host writes is in an image even when the optimiser has removed all
// its uses. A section of these names tells that some are left.
#define TGT_HEAP_SECTION ".tgt_heap"
#define TGT_CONSOLE_SECTION ".tgt_console"

/// `__tgt_device_heap`.
struct Heap {
  char *start;
  uint64_t bytes;
};

/// Messages on their way to the host. Positions only grow, and wrap round with their type.
///
/// A message is its length in two bytes, a Stream, a format, and what each conversion takes: a
/// string, or a number in eight bytes.
struct MessageRing {
  static constexpr uint32_t kCapacity = 1U << 16U;

  uint32_t written; ///< By the device, after each whole message.
  uint32_t dropped; ///< By the device: the messages that were too long.
  uint32_t read;    ///< By the host.
  char bytes[kCapacity];
};

enum class Stream : char { kOutput, kError };

/// `__tgt_device_console`.
struct Console {
  using Ring = MessageRing;

  Ring *ring; ///< In pinned memory.
};

/// One of a format's conversions, like `%-*.3ld`.
struct Conversion {
  enum class Takes { kNothing, kInt, kLong, kDouble, kString };

  /// `start` is at a percent sign.
  explicit Conversion(const char *start) : end(start + 1) {
    bool is_long = false;
    for (; is_one_of(*end, "-+ #'0123456789.*hljztL"); ++end) {
      stars += *end == '*' ? 1 : 0;
      is_long |= is_one_of(*end, "ljzt");
      if (*end == '.')
        precision = end + 1;
    }
    if (is_one_of(*end, "cdiouxXpn"))
      takes = is_long || is_one_of(*end, "pn") ? Takes::kLong : Takes::kInt;
    else if (is_one_of(*end, "aAeEfFgG"))
      takes = Takes::kDouble;
    else if (*end == 's')
      takes = Takes::kString;
    if (*end != '\0')
      ++end;
  }

  static bool is_one_of(char letter, const char *letters) {
    while (*letters != '\0' && *letters != letter)
      ++letters;
    return *letters != '\0';
  }

  const char *end;
  const char *precision = nullptr; ///< Its digits or its star.
  int stars = 0;                   ///< Each takes an int first.
  Takes takes = Takes::kNothing;
};

} // namespace libtarget::host_interface
