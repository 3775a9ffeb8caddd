// The switches that ROCm's maths library, OCML, expects to be linked with. ROCm has a file for each
// processor; this one serves all from gfx9 on, between which OCML chooses only for speed.
#include <stdint.h>

#define TGT_SWITCH extern "C" [[gnu::weak]] const __attribute__((address_space(4)))

TGT_SWITCH int32_t __oclc_ISA_version = 9000;
TGT_SWITCH bool __oclc_correctly_rounded_sqrt32 = true;
TGT_SWITCH bool __oclc_daz_opt = false;
TGT_SWITCH bool __oclc_finite_only_opt = false;
TGT_SWITCH bool __oclc_unsafe_math_opt = false;
