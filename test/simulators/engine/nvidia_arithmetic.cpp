// NVVM's arithmetic intrinsics, of which libdevice is made. The approximate ones are exact here.
#include "engine/builtins.h"

#include <cfenv>
#include <limits>
#include <math.h> // NOLINT(modernize-deprecated-headers): has the overloads, without <cmath>'s cost

namespace gpusim {
namespace {

using Int128 = __int128_t;

/// What follows the operation in a name like "add.rz.ftz.f".
struct Modifiers {
  explicit Modifiers(std::string_view name)
      : is_double(name.ends_with(".d") || name.ends_with(".f64")),
        flushes(name.find(".ftz") != std::string_view::npos) {
    for (const auto &[suffix, mode] :
         {std::pair{".rz", FE_TOWARDZERO}, {".rm", FE_DOWNWARD}, {".rp", FE_UPWARD}})
      if (name.find(suffix) != std::string_view::npos)
        rounding = mode;
  }

  template <class T> T flush(T value) const {
    return flushes && fpclassify(value) == FP_SUBNORMAL ? copysign(T{0}, value) : value;
  }

  bool is_double;
  bool flushes;
  int rounding = FE_TONEAREST;
};

Builtin with_rounding(int rounding, const std::function<uint64_t(Words)> &run) {
  return {[=](Words words) {
    const int before = std::fegetround();
    std::fesetround(rounding);
    const uint64_t result = run(words);
    std::fesetround(before);
    return result;
  }};
}

template <class T> using Operation = T (*)(T, T, T);

template <class T> Operation<T> find_operation(std::string_view name) {
  const std::pair<const char *, Operation<T>> operations[] = {
      {"add", [](T a, T b, T) { return a + b; }},
      {"sub", [](T a, T b, T) { return a - b; }},
      {"mul", [](T a, T b, T) { return a * b; }},
      {"div", [](T a, T b, T) { return a / b; }},
      {"fma", [](T a, T b, T c) { return fma(a, b, c); }},
      {"rcp", [](T a, T, T) { return 1 / a; }},
      {"sqrt", [](T a, T, T) { return sqrt(a); }},
      {"rsqrt", [](T a, T, T) { return 1 / sqrt(a); }},
      {"fabs", [](T a, T, T) { return fabs(a); }},
      {"fmin", [](T a, T b, T) { return fmin(a, b); }},
      {"fmax", [](T a, T b, T) { return fmax(a, b); }},
      {"floor", [](T a, T, T) { return floor(a); }},
      {"ceil", [](T a, T, T) { return ceil(a); }},
      {"trunc", [](T a, T, T) { return trunc(a); }},
      {"round", [](T a, T, T) { return rint(a); }},
      {"saturate", [](T a, T, T) { return fmin(fmax(a, T{0}), T{1}); }},
      {"ex2", [](T a, T, T) { return exp2(a); }},
      {"lg2", [](T a, T, T) { return log2(a); }},
      {"sin", [](T a, T, T) { return sin(a); }},
      {"cos", [](T a, T, T) { return cos(a); }},
      {"tanh", [](T a, T, T) { return tanh(a); }},
  };
  for (const auto &[stem, operation] : operations)
    if (is_named(name, stem))
      return operation;
  return nullptr;
}

template <class T> Builtin find_floating(std::string_view name, T (*from_word)(uint64_t)) {
  const Operation<T> operation = find_operation<T>(name);
  if (operation == nullptr)
    return {};
  const Modifiers how(name);
  return with_rounding(how.rounding, [=](Words words) {
    return to_word(
        how.flush(operation(how.flush(from_word(words[0])), how.flush(from_word(words[1])),
                            how.flush(from_word(words[2])))));
  });
}

// Conversions go through long double, which holds every source exactly.

using Read = long double (*)(uint64_t);
using Write = uint64_t (*)(long double);

template <class T> long double read_integer(uint64_t word) { return static_cast<T>(word); }

template <class T> uint64_t write_integer(long double value) {
  using Limits = std::numeric_limits<T>;
  if (isnan(value))
    return 0;
  return static_cast<T>(fminl(fmaxl(rintl(value), Limits::min()), Limits::max()));
}

struct NumberType {
  std::string_view name;
  Read read;
  Write write;
};

constexpr NumberType kNumberTypes[] = {
    {"i", read_integer<int32_t>, write_integer<int32_t>},
    {"ui", read_integer<uint32_t>, write_integer<uint32_t>},
    {"ll", read_integer<int64_t>, write_integer<int64_t>},
    {"ull", read_integer<uint64_t>, write_integer<uint64_t>},
    {"f", [](uint64_t word) -> long double { return to_float(word); },
     [](long double value) { return to_word(static_cast<float>(value)); }},
    {"d", [](uint64_t word) -> long double { return to_double(word); },
     [](long double value) { return to_word(static_cast<double>(value)); }},
};

/// `name` is like "d2ull.rz".
Builtin find_conversion(std::string_view name) {
  for (const NumberType &from : kNumberTypes)
    for (const NumberType &to : kNumberTypes)
      if (std::string_view rest = name;
          consume(rest, from.name) && consume(rest, "2") && is_named(rest, to.name))
        return with_rounding(Modifiers(name).rounding,
                             [&](Words words) { return to.write(from.read(words[0])); });
  return {};
}

uint64_t permute(Words words) {
  const uint64_t bytes = words[1] << 32 | words[0];
  uint64_t result = 0;
  for (unsigned index = 0; index < 4; ++index) {
    const uint64_t selector = words[2] >> (4 * index);
    const uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * index);
  }
  return result;
}

template <class T, class Wide> uint64_t multiply_high(Words words) {
  return static_cast<Wide>(static_cast<T>(words[0])) * static_cast<T>(words[1]) >> (8 * sizeof(T));
}

template <class T> uint64_t add_distance(Words words) {
  const bool is_less = static_cast<T>(words[0]) < static_cast<T>(words[1]);
  return words[2] + (is_less ? words[1] - words[0] : words[0] - words[1]);
}

constexpr NamedBuiltin kBitOperations[] = {
    {"d2i.hi", [](Words words) { return words[0] >> 32; }},
    {"d2i.lo", [](Words words) { return words[0]; }},
    {"lohi.i2d", [](Words words) { return words[1] << 32 | words[0]; }},
    {"mulhi.i", multiply_high<int32_t, int64_t>},
    {"mulhi.ui", multiply_high<uint32_t, uint64_t>},
    {"mulhi.ll", multiply_high<int64_t, Int128>},
    {"mulhi.ull", multiply_high<uint64_t, __uint128_t>},
    {"sad.i", add_distance<int32_t>},
    {"sad.ui", add_distance<uint32_t>},
};

} // namespace

Builtin find_nvidia_arithmetic(std::string_view name) {
  if (name == "prmt")
    return {permute};
  if (Builtin builtin = find_in(kBitOperations, name))
    return builtin;
  if (Modifiers(name).is_double)
    return find_floating(name, to_double);
  if (name.ends_with(".f") || name.ends_with(".f32"))
    return find_floating(name, to_float);
  return find_conversion(name);
}

} // namespace gpusim
