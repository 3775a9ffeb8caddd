#include "cases.h"

// extended-status: 1
// extended: libtarget: error: cannot map the 80 bytes at 0x{{.*}}: it extends the 40 bytes at 0x
// extended: Build with -g
CASE(extended) {
  static int a[20];
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[0 : 20])
}
