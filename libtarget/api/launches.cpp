#include "api/launches.h"

using namespace libtarget;
using namespace libtarget::api;

tgt_status tgt_launch(tgt_stream stream, const tgt_kernel *kernel, const tgt_grid *grid,
                      const tgt_arg *args, size_t arg_count) {
  return guard(__func__, [&] {
    TGT_TRY_VALUE(queue, find_queue(stream));
    TGT_TRY_VALUE(found, find_launchable(*queue.device, kernel, grid, args, arg_count));
    TGT_TRY(check_launch(*queue.device, *found, *grid, {args, arg_count}));
    return launch_checked(queue, *found, *grid, {args, arg_count});
  });
}
