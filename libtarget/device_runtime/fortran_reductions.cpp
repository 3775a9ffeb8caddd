// Fortran's reductions of a whole array. Flang calls its library for these unless it optimises.
#include "fortran_descriptor.h"

namespace libtarget::gpu {
namespace {

template <typename T> T value_at(const Descriptor &array, size_t index) {
  return *reinterpret_cast<const T *>(array.element(index));
}

bool is_true(const Descriptor &logicals, size_t index) {
  bool has_bits = false;
  for (size_t i = 0; i < logicals.element_bytes; ++i)
    has_bits |= logicals.element(index)[i] != 0;
  return has_bits;
}

template <typename T>
T reduce(const Descriptor &array, const Descriptor *mask, T if_empty, auto combine) {
  T result = if_empty;
  bool is_first = true;
  for (size_t i = 0, count = array.count(); i < count; ++i) {
    if (mask && !is_true(*mask, i))
      continue;
    result = is_first ? value_at<T>(array, i) : combine(result, value_at<T>(array, i));
    is_first = false;
  }
  return result;
}

template <typename T> T dot_product(const Descriptor &left, const Descriptor &right) {
  if (left.type != right.type || left.element_bytes != sizeof(T))
    stop("dot_product of two types needs flang's library, which GPUs lack; compile with -O1");
  T sum = 0;
  for (size_t i = 0, count = left.count(); i < count; ++i)
    sum += value_at<T>(left, i) * value_at<T>(right, i);
  return sum;
}

} // namespace

// The unnamed parameters are a file, a line, and a dimension that can only be an array's only one.
#define TGT_REDUCTION(name, T, if_empty, combined)                                                 \
  TGT_ENTRY T _FortranA##name(const Descriptor *array, const char *, int32_t, int32_t,             \
                              const Descriptor *mask) {                                            \
    return reduce<T>(*array, mask, if_empty, [](T a, T b) { return combined; });                   \
  }

// The extremes ignore NaNs.
#define TGT_REDUCTIONS(kind, T, least, most)                                                       \
  TGT_REDUCTION(Sum##kind, T, 0, (a + b))                                                          \
  TGT_REDUCTION(Product##kind, T, 1, (a * b))                                                      \
  TGT_REDUCTION(Maxval##kind, T, least, (b > a || a != a ? b : a))                                 \
  TGT_REDUCTION(Minval##kind, T, most, (b < a || a != a ? b : a))                                  \
  TGT_ENTRY T _FortranADotProduct##kind(const Descriptor *left, const Descriptor *right,           \
                                        const char *, int32_t) {                                   \
    return dot_product<T>(*left, *right);                                                          \
  }

// NOLINTBEGIN(misc-redundant-expression): only a NaN differs from itself.
TGT_REDUCTIONS(Integer4, int32_t, INT32_MIN, INT32_MAX)
TGT_REDUCTIONS(Integer8, int64_t, INT64_MIN, INT64_MAX)
TGT_REDUCTIONS(Real4, float, -__FLT_MAX__, __FLT_MAX__)
TGT_REDUCTIONS(Real8, double, -__DBL_MAX__, __DBL_MAX__)
// NOLINTEND(misc-redundant-expression)

// NOLINTBEGIN(readability-identifier-naming): flang's names.
TGT_ENTRY uint64_t _FortranACount(const Descriptor *logicals, const char *, int32_t, int32_t) {
  uint64_t found = 0;
  for (size_t i = 0, count = logicals->count(); i < count; ++i)
    found += is_true(*logicals, i) ? 1 : 0;
  return found;
}

TGT_ENTRY bool _FortranAAny(const Descriptor *logicals, const char *, int32_t, int32_t) {
  return _FortranACount(logicals, nullptr, 0, 0) != 0;
}

TGT_ENTRY bool _FortranAAll(const Descriptor *logicals, const char *, int32_t, int32_t) {
  return _FortranACount(logicals, nullptr, 0, 0) == logicals->count();
}
// NOLINTEND(readability-identifier-naming)

} // namespace libtarget::gpu
