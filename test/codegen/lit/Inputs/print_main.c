// Launches print.c's kernel with two work-items.
#include <libtarget/runtime.h>

#include <stdio.h>

TGT_DECLARE_KERNEL(print);

int main(void) {
  const int number = 7;
  const tgt_grid grid = tgt_grid_1d(1, 2);
  const tgt_arg arg = TGT_VALUE_ARG(number);
  if (tgt_launch(tgt_blocking_stream(0), &tgt_kernel_print, &grid, &arg, 1) == TGT_SUCCESS)
    return 0;
  puts(tgt_error_message());
  return 1;
}
