// Only the instructions with which compilers commonly load, store and accumulate.
#include "observe/check/instruction.h"

#include <algorithm>
#include <initializer_list>

namespace libtarget::check {
namespace {

struct Prefixes {
  uint8_t selector = 0; ///< 0x66, 0xf2 or 0xf3.
  bool is_wide = false;
  bool is_locked = false;
  unsigned vector_bytes = 16;

  unsigned word_bytes() const { return is_wide ? 8 : selector == 0x66 ? 2 : 4; }
  unsigned float_bytes() const {
    return selector == 0xf2 ? 8 : selector == 0xf3 ? 4 : vector_bytes;
  }
};

bool is_among(unsigned value, std::initializer_list<unsigned> values) {
  return std::ranges::count(values, value) != 0;
}

Operand decode_plain(const uint8_t *code, const Prefixes &prefixes) {
  const unsigned opcode = code[0];
  const unsigned bytes = (opcode & 1U) != 0 ? prefixes.word_bytes() : 1;
  const bool is_arithmetic = opcode < 0x40 && (opcode & 7U) < 6;
  if (is_arithmetic || is_among(opcode, {0x80, 0x81, 0x83})) {
    const unsigned operation = ((is_arithmetic ? opcode : code[1]) >> 3U) & 7U;
    return {bytes, true, prefixes.is_locked, operation == 1 || operation == 4};
  }
  if (is_among(opcode, {0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xf6, 0xf7, 0xfe, 0xff}))
    return {bytes, true, prefixes.is_locked};
  if (is_among(opcode, {0x69, 0x6b, 0x84, 0x85, 0x86, 0x87, 0x88, 0x89, 0x8a, 0x8b, 0xc6, 0xc7}))
    return {bytes, false, opcode == 0x86 || opcode == 0x87};
  return {opcode == 0x63 ? 4U : 0U};
}

/// The opcodes after 0x0f, which VEX shares.
Operand decode_escaped(unsigned opcode, const Prefixes &prefixes) {
  const unsigned integer_bytes = prefixes.is_wide ? 8 : 4;
  switch (opcode) {
  case 0x10:
  case 0x11:
  case 0x28:
  case 0x29:
  case 0x51:
  case 0x58:
  case 0x59:
  case 0x5c:
  case 0x5d:
  case 0x5e:
  case 0x5f:
  case 0xc2:
    return {prefixes.float_bytes()};
  case 0x12:
  case 0x13:
  case 0x16:
  case 0x17:
  case 0x5a:
  case 0xd6:
    return {prefixes.selector == 0xf3 ? 4U : 8U};
  case 0x2a:
  case 0x6e:
    return {integer_bytes};
  case 0x2c:
  case 0x2d:
  case 0x2e:
  case 0x2f:
    return {prefixes.selector == 0x66 || prefixes.selector == 0xf2 ? 8U : 4U};
  case 0x7e:
    return {prefixes.selector == 0xf3 ? 8 : integer_bytes};
  case 0x6f:
  case 0x7f:
  case 0xd4:
  case 0xfa:
  case 0xfb:
  case 0xfe:
    return {prefixes.selector != 0 ? prefixes.vector_bytes : 8};
  case 0xaf:
    return {prefixes.word_bytes()};
  case 0xb6:
  case 0xbe:
    return {1};
  case 0xb7:
  case 0xbf:
    return {2};
  case 0xb0:
  case 0xb1:
  case 0xc0:
  case 0xc1:
    return {(opcode & 1U) != 0 ? prefixes.word_bytes() : 1, true, prefixes.is_locked};
  default:
    return {0, false, prefixes.is_locked};
  }
}

Operand decode_vex(const uint8_t *code) {
  const bool is_long = code[0] == 0xc4;
  const unsigned last = code[is_long ? 2 : 1];
  const unsigned opcode = code[is_long ? 3 : 2];
  const unsigned map = is_long ? code[1] & 0x1fU : 1;
  constexpr uint8_t kSelectors[] = {0, 0x66, 0xf3, 0xf2};
  const Prefixes prefixes{kSelectors[last & 3U], is_long && (last & 0x80U) != 0, false,
                          (last & 4U) != 0 ? 32U : 16U};
  const bool is_fused_multiply = map == 2 && opcode >= 0x98 && opcode < 0xc0 && (opcode & 8U) != 0;
  if (is_fused_multiply)
    return {(opcode & 1U) == 0 ? prefixes.vector_bytes : prefixes.is_wide ? 8 : 4};
  return map == 1 ? decode_escaped(opcode, prefixes) : Operand();
}

} // namespace

Operand decode_operand(const uint8_t *code) {
  Prefixes prefixes;
  for (; is_among(*code, {0x2e, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3}); ++code) {
    prefixes.is_locked |= *code == 0xf0;
    if (is_among(*code, {0x66, 0xf2, 0xf3}))
      prefixes.selector = *code;
  }
  if (*code == 0xc4 || *code == 0xc5)
    return decode_vex(code);
  if ((*code & 0xf0U) == 0x40)
    prefixes.is_wide = (*code++ & 8U) != 0;
  return *code == 0x0f ? decode_escaped(code[1], prefixes) : decode_plain(code, prefixes);
}

} // namespace libtarget::check
