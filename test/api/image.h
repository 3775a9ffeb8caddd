// What the tests and their image agree on.
#ifndef LIBTARGET_TEST_IMAGE_H
#define LIBTARGET_TEST_IMAGE_H

#include <libtarget/kernel_abi.h>

/// What the kernel `record` writes for each group.
typedef struct Sighting {
  tgt_call_frame frame;
  uintptr_t thread;
  int calls;
} Sighting;

#endif
