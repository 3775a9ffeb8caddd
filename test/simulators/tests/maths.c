// A kernel for both GPUs that needs their vendors' libraries.
#include "maths.h"

#include <libtarget/device.h>
#include <math.h>

TGT_KERNEL void evaluate(double *results, const double *inputs) {
  const double x = inputs[tgt_global_id(0)];
  double *next = results + tgt_global_id(0) * 2 * FUNCTION_COUNT;
#define EVALUATE(name, ...)                                                                        \
  *next++ = name(__VA_ARGS__);                                                                     \
  *next++ = name##f(__VA_ARGS__);
  FOR_EACH_FUNCTION(EVALUATE)
}

TGT_KERNEL void print(int number) {
  tgt_printf("%d|%5.2f|%s|%c|%lld|%*d|%%\n", number, 2.5, "text", 'x', 1LL << 40, 3, 7);
}
