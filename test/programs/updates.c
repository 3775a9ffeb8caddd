// Strided sections in `target update`. Without the compiler plugin, most need -g.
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

#define EXPECT_COPIED(condition)                                                                   \
  for (int i = 0; i < kCells; ++i)                                                                 \
  EXPECT(flat[i] == ((condition) ? i + 1 : 0))

CASE(every_third_element) {
  map_numbered_cells();
#pragma omp target update from(flat[2 : 5 : 3])
  EXPECT_COPIED(i >= 2 && i <= 14 && i % 3 == 2);
}

CASE(a_length_that_is_no_constant) {
  if (__clang_major__ < 22)
    skip("this clang passes neither the stride nor the size of an element");
  const volatile int length = 5;
  map_numbered_cells();
#pragma omp target update from(flat[2 : length : 3])
  EXPECT_COPIED(i >= 2 && i <= 14 && i % 3 == 2);
}

CASE(whole_rows) {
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
  map_numbered_cells();
#pragma omp target update to(flat[1 : 48 : 2])
#pragma omp target update from(flat[0 : kCells])
  EXPECT_COPIED(i % 2 == 0);
}

CASE(a_member_array) {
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

CASE(strides_that_are_no_constants) {
  skip_without_compiler_plugin();
  const volatile int three = 3;
  map_numbered_cells();
#pragma omp target update from(flat[2 : 3 : three])
#pragma omp target update from(grid[1 : 2 : three][0 : kColumns])
#pragma omp target update from(grid[2 : 2 : three][1 : 2 : three])
  EXPECT_COPIED(i == 2 || i == 5 || i == 8 || i / kColumns == 1 || i / kColumns == 4 || i == 25 ||
                i == 28 || i == 61 || i == 64);
}

CASE(a_subscript_before_the_section) {
  skip_without_compiler_plugin();
  map_numbered_cells();
#pragma omp target update from(grid[2][1 : 3 : 2])
#pragma omp target update from(cube[3][1 : 2 : 2][5 : 1])
  EXPECT_COPIED(i == 25 || i == 27 || i == 29 || i == 83 || i == 95);
}

CASE(several_members_at_once) {
  skip_without_compiler_plugin();
  struct {
    char bytes[3][4];
    short shorts[5];
    int *cells;
  } s = {.cells = flat};
  map_numbered_cells();
#pragma omp target data map(to : s.bytes, s.shorts)
  {
#pragma omp target map(alloc : s.bytes, s.shorts)
    for (int i = 0; i < 12; ++i)
      s.shorts[i % 5] = 1, s.bytes[i / 4][i % 4] = 1;
#pragma omp target update from(s.bytes[1 : 2][1 : 2 : 2], s.shorts[1 : 2 : 3], s.cells[4 : 2 : 5])
  }
  for (int i = 0; i < 12; ++i)
    EXPECT(s.bytes[i / 4][i % 4] == (i > 4 && i % 2 == 1) && s.shorts[i % 5] == (i % 5 % 3 == 1));
  EXPECT_COPIED(i == 4 || i == 9);
}

CASE(nowait_keeps_each_section) {
  skip_without_compiler_plugin();
  map_numbered_cells();
  for (int column = 0; column < kColumns; column += 2) {
#pragma omp target update from(grid[1 : 3 : 2][column : 1]) nowait
  }
#pragma omp taskwait
  EXPECT_COPIED(i % 2 == 0 && i / kColumns % 2 == 1 && i / kColumns < 7);
}

CASE(parts_of_rows_with_run_time_bounds) {
  skip_without_compiler_plugin();
  volatile int columns = kColumns;
  int (*const rows)[columns] = (int (*)[columns])flat;
  columns = 3;
  map_numbered_cells();
#pragma omp target update from(grid[1 : 2][0 : columns])
#pragma omp parallel num_threads(1)
  {
#pragma omp target update from(rows[5 : 2][columns : 1])
  }
  EXPECT_COPIED(((i / kColumns == 1 || i / kColumns == 2) && i % kColumns < 3) || i == 63 ||
                i == 75);
}
