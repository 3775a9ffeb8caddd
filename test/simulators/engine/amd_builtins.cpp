// AMDGPU's intrinsics for positions, barriers and waves, and those of which OCML is made.
#include "engine/builtins.h"
#include "engine/group.h"

#include <math.h> // NOLINT(modernize-deprecated-headers): has the overloads, without <cmath>'s cost

namespace gpusim {
namespace {

uint64_t wave_size() { return this_launch().gpu.warp_size; }
uint64_t nothing(Words) { return 0; }

uint64_t barrier(Words) {
  meet_active(0);
  wait_at_barrier(0, 0, 0);
  return 0;
}

/// An inactive lane gives 0.
uint64_t read_lane(uint64_t value, uint64_t lane) {
  const Meeting meeting = meet_active(value);
  return meeting.has(lane % wave_size()) ? meeting.value(lane % wave_size()) : 0;
}

uint64_t read_first_lane(Words words) {
  const Meeting meeting = meet_active(words[0]);
  return meeting.value(std::countr_zero(meeting.lanes));
}

template <unsigned Shift> uint64_t count_lanes_below(Words words) {
  const uint64_t below = (uint64_t{1} << this_item().lane) - 1;
  return words[1] + std::popcount(words[0] & below >> Shift);
}

/// The predicates are numbered as LLVM's icmp has them, from 32 for equal to 37 for at most.
uint64_t compare_lanes(Words words) {
  const uint64_t a = words[0];
  const uint64_t b = words[1];
  const bool outcomes[] = {a == b, a != b, a > b, a >= b, a < b, a <= b};
  if (words[2] - 32 >= std::size(outcomes))
    fault(Error::NotSupported, "used a signed llvm.amdgcn.icmp, which the simulator lacks");
  return meet_active(outcomes[words[2] - 32] ? 1 : 0).lanes_with(1);
}

uint64_t sleep(Words) {
  yield();
  return 0;
}

template <uint64_t Window> uint64_t is_in(Words words) {
  return static_cast<uint64_t>(words[0] - Window < kWindowSize);
}

/// 53 bits of 2/pi, from the place that the segment and the argument's exponent select.
uint64_t segment_of_two_over_pi(Words words) {
  static constexpr uint64_t kBits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  const int exponent = static_cast<int>(words[0] >> 52 & 0x7ff);
  const int first = static_cast<int>(words[1] % 32) * 53 + (exponent > 1077 ? exponent - 1077 : 0);
  uint64_t segment = 0;
  for (unsigned bit = first; bit < first + 53U; ++bit)
    segment =
        segment << 1 | (bit / 64 < std::size(kBits) ? kBits[bit / 64] >> (63 - bit % 64) & 1 : 0);
  return to_word(ldexp(static_cast<double>(segment), -53 - first + (exponent >= 1968 ? 128 : 0)));
}

constexpr NamedBuiltin kIntrinsics[] = {
    {"dispatch.ptr", [](Words) { return kArgumentWindow; }},
    {"dispatch.id", [](Words) { return this_launch().serial; }},
    {"kernarg.segment.ptr", [](Words) { return kArgumentWindow + kDispatchPacketSize; }},
    {"implicitarg.ptr", [](Words) { return kArgumentWindow + this_launch().implicit_arguments; }},
    {"wavefrontsize", [](Words) { return wave_size(); }},
    {"groupstaticsize", [](Words) { return this_launch().code.shared_bytes; }},
    {"lds.kernel.id", [](Words) { return this_launch().code.kernel_id; }},
    {"mbcnt.lo", count_lanes_below<0>},
    {"mbcnt.hi", count_lanes_below<32>},
    {"wave.barrier", [](Words) { return meet_active(0).lanes; }, true},
    {"ballot", [](Words words) { return meet_active(words[0]).lanes_with(1); }, true},
    {"icmp", compare_lanes, true},
    {"readfirstlane", read_first_lane, true},
    {"readlane", [](Words words) { return read_lane(words[0], words[1]); }, true},
    {"ds.bpermute", [](Words words) { return read_lane(words[1], words[0] / 4); }, true},
    {"s.sleep", sleep},
    {"s.waitcnt", nothing},
    {"s.setprio", nothing},
    {"s.memtime", [](Words) { return nanoseconds(); }},
    {"s.memrealtime", read_steady_clock},
    {"endpgm", [](Words) -> uint64_t { finish_warp(); }},
    {"is.shared", is_in<kSharedWindow>},
    {"is.private", is_in<kPrivateWindow>},
    {"trig.preop.f64", segment_of_two_over_pi},
};

template <class T> T read(uint64_t word) {
  if constexpr (sizeof(T) == 4)
    return to_float(word);
  else
    return to_double(word);
}

template <class T> uint64_t mantissa(Words words) {
  int exponent = 0;
  return to_word(frexp(read<T>(words[0]), &exponent));
}

template <class T> uint64_t exponent_of(Words words) {
  int exponent = 0;
  frexp(read<T>(words[0]), &exponent);
  return isfinite(read<T>(words[0])) ? exponent : 0;
}

template <class T> uint64_t fraction(Words words) {
  const T part = read<T>(words[0]) - floor(read<T>(words[0]));
  return to_word(part == 1 ? nextafter(T{1}, T{0}) : part);
}

template <class T> uint64_t median(Words words) {
  const T a = read<T>(words[0]);
  const T b = read<T>(words[1]);
  return to_word(fmax(fmin(a, b), fmin(fmax(a, b), read<T>(words[2]))));
}

/// The mask has two bits for NaNs, and then one for each class from -infinity to +infinity.
template <class T> uint64_t is_in_class(Words words) {
  const T value = read<T>(words[0]);
  if (isnan(value))
    return words[1] >> (words[0] >> (sizeof(T) == 4 ? 22 : 51) & 1) & 1;
  const int magnitude = int{value != 0} + int{isnormal(value)} + 2 * int{isinf(value)};
  return words[1] >> (signbit(value) ? 5 - magnitude : 6 + magnitude) & 1;
}

template <class T>
constexpr NamedBuiltin kArithmetic[] = {
    {"rcp", [](Words words) { return to_word(1 / read<T>(words[0])); }},
    {"rsq", [](Words words) { return to_word(1 / sqrt(read<T>(words[0]))); }},
    {"sqrt", [](Words words) { return to_word(sqrt(read<T>(words[0]))); }},
    {"exp2", [](Words words) { return to_word(exp2(read<T>(words[0]))); }},
    {"log", [](Words words) { return to_word(log2(read<T>(words[0]))); }},
    {"frexp.mant", mantissa<T>},
    {"frexp.exp", exponent_of<T>},
    {"fract", fraction<T>},
    {"fmed3", median<T>},
    {"class", is_in_class<T>},
};

} // namespace

Builtin find_amd_builtin(std::string_view name) {
  const int axis = name.back() - 'x';
  if (is_named(name, "workitem.id"))
    return {[=](Words) { return this_item().id[axis]; }};
  if (is_named(name, "workgroup.id"))
    return {[=](Words) { return this_item().group->id[axis]; }};
  if (name == "s.barrier")
    return {barrier, true};
  if (Builtin builtin = find_in(kIntrinsics, name))
    return builtin;
  if (name.ends_with(".f32"))
    return find_in(kArithmetic<float>, name);
  return name.ends_with(".f64") ? find_in(kArithmetic<double>, name) : Builtin{};
}

} // namespace gpusim
