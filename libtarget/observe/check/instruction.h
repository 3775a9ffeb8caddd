#pragma once

#include <cstdint>

namespace libtarget::check {

/// What an x86-64 instruction does to the memory that it faulted on.
struct Operand {
  unsigned bytes = 0; ///< 0 for the many instructions that are not known here.
  bool reads_before_writing = false;
  bool is_atomic = false;
  bool is_bitwise = false; ///< AND or OR, with which compilers set one field of a word.
};

Operand decode_operand(const uint8_t *code);

} // namespace libtarget::check
