#include "cases.h"

// extended-status: 1
// extended: libtarget: error: cannot map the 80 bytes at 0x{{.*}}: it extends the 40 bytes at 0x
// extended: Build with -g
CASE(extended) {
  static int a[20];
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[0 : 20])
}

static int grid[6][4];

// rows_of_an_unknown_size-status: 1
// rows_of_an_unknown_size: libtarget: error: 'target update' cannot tell which elements
// rows_of_an_unknown_size-NEXT: Build with 'tgt flags', or with -g
CASE(rows_of_an_unknown_size) {
#pragma omp target enter data map(to : grid)
#pragma omp target update to(grid[1 : 2 : 2][0 : 4])
}

CASE(rows_whose_size_does_not_matter_or_follows) {
#pragma omp target enter data map(to : grid)
  memset(grid, 1, sizeof grid);
#pragma omp target update to(grid[0 : 2 : 2][0 : 1])
#pragma omp target update to(grid[3 : 2][2 : 2])
#pragma omp target exit data map(from : grid)
  for (int i = 0; i < 24; ++i)
    EXPECT((grid[i / 4][i % 4] != 0) ==
           (i == 0 || i == 8 || (i / 12 == 1 && i < 20 && i % 4 >= 2)));
}
