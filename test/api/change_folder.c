// Leaves the folder that the loader found libtarget from, and only then opens a device.
#include <libtarget/runtime.h>

#include <stdio.h>
#include <unistd.h>

int main(void) {
  if (chdir("/") != 0)
    return 1;
  if (tgt_stream_wait(tgt_blocking_stream(0)) == TGT_SUCCESS)
    return 0;
  puts(tgt_error_message());
  return 1;
}
