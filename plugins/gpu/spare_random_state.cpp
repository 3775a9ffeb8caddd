#include "gpu/spare_random_state.h"

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <mutex>

namespace libtarget::gpu {
namespace {

constinit std::mutex mutex;
constinit int users = 0;
constinit std::array<int32_t, 32> spare{};
constinit char *programs = nullptr;

} // namespace

SpareRandomState::SpareRandomState() {
  const std::scoped_lock lock(mutex);
  // The driver names temporary files by it, so processes must differ.
  if (users++ == 0)
    programs = initstate(getpid(), reinterpret_cast<char *>(spare.data()), sizeof spare);
}

SpareRandomState::~SpareRandomState() {
  const std::scoped_lock lock(mutex);
  if (--users == 0)
    setstate(programs);
}

} // namespace libtarget::gpu
