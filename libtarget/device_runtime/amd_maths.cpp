// What ROCm's maths library, OCML, lacks.
#include "gpu.h"

// The switches that it expects to be linked with. ROCm has a file for each processor; these serve
// all from gfx9 on, between which OCML chooses only for speed.
#define TGT_SWITCH extern "C" [[gnu::weak]] const __attribute__((address_space(4)))

TGT_SWITCH int32_t __oclc_ISA_version = 9000;
TGT_SWITCH bool __oclc_correctly_rounded_sqrt32 = true;
TGT_SWITCH bool __oclc_daz_opt = false;
TGT_SWITCH bool __oclc_finite_only_opt = false;
TGT_SWITCH bool __oclc_unsafe_math_opt = false;

extern "C" {
double __ocml_j0_f64(double);
double __ocml_j1_f64(double);
double __ocml_y0_f64(double);
double __ocml_y1_f64(double);
}

// Bessel functions, for Fortran, where an order is never negative.

TGT_ENTRY double __tgt_jn_f64(int32_t order, double x) {
  // The recurrence is stable upwards only as far as x.
  double value = __ocml_j0_f64(x);
  double next = __ocml_j1_f64(x);
  int32_t reached = 0;
  while (reached < order && reached + 1 <= __builtin_fabs(x)) {
    const double before = value;
    value = next;
    next = 2.0 * ++reached / x * value - before;
  }
  if (reached == order)
    return value;
  // Beyond, the ratios of neighbours are found downwards, from so far up that the start is lost.
  double ratio = 0;
  for (int64_t each = 2 * int64_t{order} + 40; each > reached; --each) {
    ratio = x / (2 * static_cast<double>(each) - x * ratio);
    if (each <= order)
      value *= ratio;
  }
  return value;
}

TGT_ENTRY double __tgt_yn_f64(int32_t order, double x) {
  double value = __ocml_y0_f64(x);
  double next = __ocml_y1_f64(x);
  for (int32_t reached = 0; reached < order && !__builtin_isinf(value);) {
    const double before = value;
    value = next;
    next = 2.0 * ++reached / x * value - before;
  }
  return value;
}

TGT_ENTRY float __tgt_jn_f32(int32_t order, float x) {
  return static_cast<float>(__tgt_jn_f64(order, x));
}

TGT_ENTRY float __tgt_yn_f32(int32_t order, float x) {
  return static_cast<float>(__tgt_yn_f64(order, x));
}
