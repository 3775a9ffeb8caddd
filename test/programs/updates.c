// Strided sections in `target update`.
#include "cases.h"

enum { kRows = 8, kColumns = 12, kCells = kRows * kColumns };

static union {
  int flat[kCells];
  int grid[kRows][kColumns];
  int cube[4][4][6];
} host;
static int *const flat = host.flat;
static int (*const grid)[kColumns] = host.grid;
static int (*const cube)[4][6] = host.cube;

/// Gives the device's cells their number plus 1, and leaves the host's 0.
static void map_numbered_cells(void) {
  int *cells = flat;
#pragma omp target enter data map(to : cells[0 : kCells])
#pragma omp target
  for (int i = 0; i < kCells; ++i)
    cells[i] = i + 1;
}

static void skip_if_compiler_drops_stride(void) {
  if (__clang_major__ < 22) {
    puts("skipped: this clang passes a section with one strided subscript as contiguous");
    exit(EXIT_SUCCESS);
  }
}

#define EXPECT_COPIED(condition)                                                                   \
  for (int i = 0; i < kCells; ++i)                                                                 \
  EXPECT(flat[i] == ((condition) ? i + 1 : 0))

CASE(every_third_element) {
  skip_if_compiler_drops_stride();
  map_numbered_cells();
#pragma omp target update from(flat[2 : 5 : 3])
  EXPECT_COPIED(i >= 2 && i <= 14 && i % 3 == 2);
}

CASE(a_length_that_is_no_constant) {
  skip_if_compiler_drops_stride();
  const volatile int length = 5;
  map_numbered_cells();
#pragma omp target update from(flat[2 : length : 3])
  EXPECT_COPIED(i >= 2 && i <= 14 && i % 3 == 2);
}

CASE(whole_rows) {
  skip_if_compiler_drops_stride();
  map_numbered_cells();
#pragma omp target update from(grid[0 : 2 : 3][0 : kColumns])
  EXPECT_COPIED(i / kColumns == 0 || i / kColumns == 3);
}

CASE(strides_and_offsets_in_both_dimensions) {
  map_numbered_cells();
#pragma omp target update from(grid[1 : 2 : 3][2 : 3 : 2])
  EXPECT_COPIED((i / kColumns == 1 || i / kColumns == 4) && i % 2 == 0 && i % kColumns >= 2 &&
                i % kColumns <= 6);
}

CASE(a_stride_that_could_be_a_longer_row) {
  map_numbered_cells();
#pragma omp target update from(grid[1 : 2 : 2][0 : 2 : 1])
  EXPECT_COPIED((i / kColumns == 1 || i / kColumns == 3) && i % kColumns < 2);
}

CASE(a_block_and_a_column) {
  map_numbered_cells();
#pragma omp target update from(grid[2 : 3][4 : 2])
#pragma omp target update from(grid[0 : kRows][11 : 1])
  EXPECT_COPIED((i / kColumns >= 2 && i / kColumns <= 4 && i % kColumns / 2 == 2) ||
                i % kColumns == 11);
}

CASE(three_dimensions) {
  map_numbered_cells();
#pragma omp target update from(cube[1 : 2 : 2][2][1 : 3])
  EXPECT_COPIED(i / 24 % 2 == 1 && i / 6 % 4 == 2 && i % 6 >= 1 && i % 6 <= 3);
}

CASE(to_the_device) {
  skip_if_compiler_drops_stride();
  map_numbered_cells();
#pragma omp target update to(flat[1 : kCells / 2 : 2])
#pragma omp target update from(flat[0 : kCells])
  EXPECT_COPIED(i % 2 == 0);
}

CASE(a_member_array) {
  skip_if_compiler_drops_stride();
  struct {
    int before;
    double values[8];
  } s = {0};
#pragma omp target data map(to : s)
  {
#pragma omp target
    for (int i = 0; i < 8; ++i)
      s.values[i] = s.before = i + 1;
#pragma omp target update from(s.values[1 : 3 : 2])
  }
  for (int i = 0; i < 8; ++i)
    EXPECT(s.values[i] == (i % 2 == 1 && i < 7 ? i + 1 : 0) && s.before == 0);
}
