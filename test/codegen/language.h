// What language.cpp and its test both need.
#pragma once

#include <math.h> // NOLINT(modernize-deprecated-headers): the kernels call C's names.

struct Floats {
  float x, y, z;
};
struct Colour {
  unsigned char r, g, b;
};
struct Mixed {
  double scale;
  short offset;
};
struct Large {
  int values[9];
};

/// Calls `use` with the result of every kind of maths function.
template <class Real, class Use> void for_each_maths_result(Real x, Use use) {
  const Real results[] = {sin(x),
                          cos(x),
                          tan(x),
                          asin(x),
                          atan2(x, x + 1),
                          sinh(x),
                          tanh(x),
                          acosh(x + 1),
                          exp(x),
                          exp2(x),
                          expm1(x),
                          log(x),
                          log2(x),
                          log10(x),
                          log1p(x),
                          pow(x, x + 2),
                          sqrt(x),
                          cbrt(x),
                          hypot(x, x + 1),
                          erf(x),
                          tgamma(x),
                          fmod(9 * x, x + 1),
                          floor(9 * x),
                          round(9 * x),
                          fabs(-x),
                          fmin(x, 1 - x),
                          fma(x, x, x),
                          ldexp(x, static_cast<int>(9 * x)),
                          static_cast<Real>(lround(9 * x))};
  for (const Real result : results)
    use(result);

  int exponent = 0;
  use(frexp(40 * x, &exponent));
  use(exponent);
  Real whole = 0;
  use(modf(-9 * x, &whole));
  use(whole);
  double sine = 0, cosine = 0;
  sincos(x, &sine, &cosine);
  use(sine - 2 * cosine);
}
