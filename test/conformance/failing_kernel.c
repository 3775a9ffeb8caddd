// A module of its own, since on a GPU a module's launches share their failures.
#include <libtarget/device.h>

TGT_KERNEL void check_positive(const int32_t *numbers) {
  if (numbers[tgt_global_id(0)] <= 0)
    tgt_fail(17);
}
