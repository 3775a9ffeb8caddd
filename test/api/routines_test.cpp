// The OpenMP routines, given what no program should give them.
#include "hand_built_module.h"

using namespace libtarget::test;

extern "C" {
int omp_get_initial_device();
void *omp_target_alloc(size_t, int);
int omp_target_memcpy(void *, const void *, size_t, size_t, size_t, int, int);
int omp_target_memcpy_rect(void *, const void *, size_t, int, const size_t *, const size_t *,
                           const size_t *, const size_t *, const size_t *, int, int);
int omp_target_associate_ptr(const void *, const void *, size_t, size_t, int);
}

namespace {

using Pair = std::array<size_t, 2>;

constexpr size_t negative(size_t magnitude) { return 0 - magnitude; }

/// Checks that a routine returns a failure, and says why.
void check_refused(const std::function<int()> &routine) {
  const ChildOutcome child = in_child([&] { return routine() != 0; });
  CHECK(child.status == 0);
  CHECK_MENTIONS(child.errors, "a length or an offset is negative, or far too large");
}

} // namespace

TEST_CASE("a rectangle whose end wraps around is refused, on either side and on the host") {
  struct Shape {
    size_t element_bytes;
    Pair volume, offsets;
  };
  constexpr Pair kOrigin{};
  constexpr Pair kExtents{8, 8};
  const int host = omp_get_initial_device();
  std::array<int, 128> here{};
  for (const Shape &shape :
       {Shape{4, {10, 8}, {negative(9), 0}}, Shape{4, {1, 8}, {negative(1), 0}},
        Shape{4, {1, 8}, {size_t{1} << 61U, 0}}, Shape{4, {(size_t{1} << 59U) + 1, 8}, kOrigin},
        Shape{size_t{1} << 61U, {1, 8}, kOrigin}}) {
    for (const int device : {0, host}) {
      void *there = device == host ? here.data() : omp_target_alloc(sizeof here, device);
      check_refused([&] {
        return omp_target_memcpy_rect(there, here.data(), shape.element_bytes, 2,
                                      shape.volume.data(), shape.offsets.data(), kOrigin.data(),
                                      kExtents.data(), kExtents.data(), device, host);
      });
      check_refused([&] {
        return omp_target_memcpy_rect(here.data(), there, shape.element_bytes, 2,
                                      shape.volume.data(), kOrigin.data(), shape.offsets.data(),
                                      kExtents.data(), kExtents.data(), host, device);
      });
    }
  }
}

TEST_CASE("a negative offset is refused, though the length brings it back into the allocation") {
  std::array<int, 4> here{};
  void *there = omp_target_alloc(sizeof here, 0);
  const int host = omp_get_initial_device();
  check_refused(
      [&] { return omp_target_associate_ptr(&here, there, sizeof here, negative(8), 0); });
  check_refused(
      [&] { return omp_target_memcpy(there, &here, sizeof here, negative(8), 0, 0, host); });
}
