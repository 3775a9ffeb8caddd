// The mistake that only C++ can make. See check_case.sh.
// members needs protection keys.
#include <stdlib.h> // NOLINT(modernize-deprecated-headers): it is linked as C.

namespace {

struct Vector {
  int *values;
  int count;

  int last() const {
    int value = 0;
    if (getenv("RIGHT")) {
#pragma omp target map(to : values[0 : count], count) map(from : value)
      value = values[count - 1];
      return value;
    }
// members: error: {{.*}}members.cpp:[[@LINE+1]]: {{.*}} 'this->values, this->count'
#pragma omp target map(from : value)
    value = values[count - 1];
    return value;
  }
};

} // namespace

int main() {
  static int values[] = {1, 0};
  return Vector{values, 2}.last();
}
