#pragma once

#include "support/bytes.h"

#include <cstdlib>

namespace libtarget::test {

/// Each fuzzer defines this.
void fuzz(Bytes input);

/// For what must hold of any input, beyond what the sanitizers see.
inline void insist(bool holds) {
  if (!holds)
    std::abort();
}

inline bool is_inside(Bytes part, Bytes whole) {
  return part.empty() || holds(whole, part.data() - whole.data(), part.size());
}

} // namespace libtarget::test

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming): a fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::byte *data, size_t size) {
  libtarget::test::fuzz({data, size});
  return 0;
}
