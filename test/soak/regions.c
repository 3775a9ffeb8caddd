// The soak's OpenMP constructs. One copy of this library stays loaded, and another comes and goes.
#include <omp.h>
#include <stdint.h>

#pragma omp declare target
uint32_t bias = 7;
#pragma omp end declare target

/// Three constructs, which add `table` to `numbers`, and `bias` too. Other threads map `table`.
void add_in_regions(int device, uint32_t *numbers, const uint32_t *table, int count,
                    int table_count) {
#pragma omp target data device(device) map(tofrom : numbers[0 : count])
  {
#pragma omp target device(device) map(to : table[0 : table_count])
    for (int i = 0; i < count; ++i)
      numbers[i] += table[i];
#pragma omp target device(device)
    for (int i = 0; i < count; ++i)
      numbers[i] += omp_is_initial_device() ? 0 : bias;
  }
}
