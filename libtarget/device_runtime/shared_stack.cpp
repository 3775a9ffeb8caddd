// Local variables that other threads may reach, which a GPU's private stack cannot hold.
#include "team.h"

namespace libtarget::gpu {
namespace {

constexpr size_t kAlignment = 16;

struct alignas(kAlignment) Stack {
  char bytes[kSharedStackBytes];
};

TGT_SHARED(Stack, stack);

} // namespace

void *allocate_or_stop(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory)
    stop(kHeapIsExhausted);
  return memory;
}

TGT_ENTRY void *__kmpc_alloc_shared(size_t bytes) {
  bytes = align_up(max<size_t>(bytes, 1), kAlignment);
  // Without the compiler's plugin, constructors and bare kernels find garbage in `stack_bytes`.
  if (thread_id() != initial_thread() || team::stack_bytes % kAlignment != 0 ||
      team::stack_bytes + bytes > sizeof(Stack))
    return allocate_or_stop(bytes);
  char *memory = generic(stack).bytes + team::stack_bytes;
  team::stack_bytes += bytes;
  return memory;
}

TGT_ENTRY void __kmpc_free_shared(void *memory, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(generic(stack).bytes);
  if (reinterpret_cast<uintptr_t>(memory) - start < sizeof(Stack))
    team::stack_bytes -= align_up(max<size_t>(bytes, 1), kAlignment);
  else
    free(memory);
}

} // namespace libtarget::gpu
