// Strided sections in the places that C++ adds. These need the compiler plugin.
#include "cases.h"

#include <vector>

namespace {

constexpr int kLength = 9;

/// Brings back from the device, where all are 1, the elements that `update` names.
template <typename T, typename Update> void expect_moved(T *data, unsigned mask, Update update) {
#pragma omp target data map(alloc : data[0 : kLength])
  {
#pragma omp target
    for (int i = 0; i < kLength; ++i)
      data[i] = 1;
    update();
  }
  for (int i = 0; i < kLength; ++i)
    EXPECT(data[i] == static_cast<T>(mask >> i & 1U));
}

template <typename T, int Columns> struct Grid {
  void fetch_column(int column, int step) {
#pragma omp target update from(cells[0 : 2 : step][column : 1])
  }

  T cells[kLength / Columns][Columns] = {};
};

int global[kLength];
volatile int two = 2;

template <int> void fetch_global() {
#pragma omp target update from(global[1 : 3 : two])
}

} // namespace

CASE(in_members_of_templates) {
  Grid<short, 3> small;
  Grid<double, 3> large;
  expect_moved(small.cells[0], 0b010'000'010, [&] { small.fetch_column(1, 2); });
  expect_moved(large.cells[0], 0b000'100'100, [&] { large.fetch_column(2, 1); });
}

CASE(in_instantiations_that_share_the_section) {
  expect_moved(global, 0b101010, fetch_global<1>);
  memset(global, 0, sizeof global);
  expect_moved(global, 0b101010, fetch_global<2>);
}

CASE(in_a_generic_lambda_through_references) {
  std::vector<char> bytes(kLength);
  char *data = bytes.data();
  const auto fetch = [](auto *&pointer, const size_t &step) {
#pragma omp target update from(pointer[2 : 2 : step])
  };
  expect_moved(data, 0b1000100, [&] { fetch(data, 4); });
}

CASE(with_the_length_left_out) {
  int array[3][3] = {};
  int (&reference)[3][3] = array;
  expect_moved(array[0], 0b110'000'110, [&] {
#pragma omp target update from(reference[0 : 2 : two][1 : ])
  });
}
