// The functions that a kernel and the host both apply to `x`.
#pragma once

#define FUNCTION_COUNT 14
// clang-format off
#define FOR_EACH_FUNCTION(DO)                                                                      \
  DO(sin, x) DO(cos, x) DO(tan, x) DO(exp, 1 / x) DO(log, x) DO(log2, x) DO(pow, x, 0.75)          \
  DO(sqrt, x) DO(cbrt, x) DO(tanh, x) DO(erf, x) DO(atan2, x, 3) DO(fmod, x, 3) DO(round, x)
// clang-format on
