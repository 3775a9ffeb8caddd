// What `kernel<<<...>>>()` becomes under clang's -foffload-via-llvm.
#include "openmp/abi.h"
#include "openmp/failure.h"

using namespace libtarget;
using namespace libtarget::openmp;

namespace {

struct CallConfiguration {
  tgt_dim3 groups;
  tgt_dim3 group_size;
  size_t shared_bytes;
  void *stream;
};

// A kernel's arguments are evaluated between the push and the pop, and may launch kernels too.
constexpr size_t kDeepestNesting = 8;
constinit thread_local std::array<CallConfiguration, kDeepestNesting> configurations{};
constinit thread_local size_t depth = 0;

} // namespace

TGT_OMP_API unsigned __llvmPushCallConfiguration(tgt_dim3 groups, tgt_dim3 group_size,
                                                 size_t shared_bytes, void *stream) {
  if (depth == kDeepestNesting)
    return !succeeded(__func__, fail(TGT_ERROR_UNSUPPORTED, "launches are nested more than {} deep",
                                     kDeepestNesting));
  configurations[depth++] = {groups, group_size, shared_bytes, stream};
  return 0;
}

TGT_OMP_API unsigned __llvmPopCallConfiguration(tgt_dim3 *groups, tgt_dim3 *group_size,
                                                size_t *shared_bytes, void **stream) {
  if (depth == 0)
    return !succeeded(__func__, fail(TGT_ERROR_INVALID_ARGUMENT, "no configuration was pushed"));
  const CallConfiguration &configuration = configurations[--depth];
  *groups = configuration.groups;
  *group_size = configuration.group_size;
  *shared_bytes = configuration.shared_bytes;
  *stream = configuration.stream;
  return 0;
}

/// The compiler's stub ignores the result, so going on would skip the kernel in silence.
TGT_OMP_API unsigned llvmLaunchKernel(const void *, tgt_dim3, tgt_dim3, void *, size_t, void *) {
  stop_program(nullptr, fail(TGT_ERROR_UNSUPPORTED, "a CUDA or HIP kernel needs a GPU plugin, and "
                                                    "this libtarget has none"));
}
