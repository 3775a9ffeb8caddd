// Kernels in each GPU's own terms, as an OpenMP device runtime is written.
#include <gpuintrin.h>
#include <stdarg.h>
#include <stddef.h>

#define KERNEL __attribute__((visibility("protected"))) __gpu_kernel void
#define VISIBLE __attribute__((visibility("protected")))
#define SHARED static __attribute__((loader_uninitialized)) __gpu_local
#define NOINLINE static __attribute__((noinline))

static int local_id(void) { return (int)__gpu_thread_id_x(); }
static int global_id(void) {
  return (int)(__gpu_block_id_x() * __gpu_num_threads_x()) + local_id();
}
static int active_lanes(void) { return __builtin_popcountll(__gpu_lane_mask()); }

KERNEL store(int *to, int value) { to[global_id()] = value; }

KERNEL append(int *list, int value) { list[++list[0]] = value; }

struct Pair {
  char small;
  double large;
};

KERNEL mixed_arguments(char a, double *sum, short b, struct Pair c, float d) {
  c.large += c.small;
  *sum = a + b + c.large + d;
}

KERNEL count_visits(int *visits) {
  int index = 0;
  for (int axis = 2; axis >= 0; --axis) {
    const int size = (int)__gpu_num_threads(axis);
    index = index * size * (int)__gpu_num_blocks(axis) + (int)__gpu_block_id(axis) * size +
            (int)__gpu_thread_id(axis);
  }
  ++visits[index];
}

extern __gpu_local int dynamic_shared[];

/// Reverses each group's values through static shared memory, and rotates them through dynamic.
KERNEL reverse_and_rotate(int *values) {
  SHARED int tile[256];
  const int size = (int)__gpu_num_threads_x();
  tile[local_id()] = values[global_id()];
  __gpu_sync_threads();
  dynamic_shared[local_id()] = tile[size - 1 - local_id()];
  __gpu_sync_threads();
  values[global_id()] = dynamic_shared[(local_id() + 1) % size];
}

KERNEL sum_by_warps(int *sum) {
  const uint64_t lanes = __gpu_lane_mask();
  uint32_t value = global_id();
  for (uint32_t step = __gpu_num_lanes() / 2; step != 0; step /= 2)
    value += __gpu_shuffle_idx_u32(lanes, __gpu_lane_id() ^ step, value, __gpu_num_lanes());
  if (__gpu_is_first_in_lane(lanes))
    __atomic_fetch_add(sum, (int)value, __ATOMIC_RELAXED);
}

/// Counts the lanes in a branch, after it, and in and after a loop that they leave one by one.
KERNEL diverge(int *counts) {
  int *mine = counts + (ptrdiff_t)4 * local_id();
  if (local_id() % 4 == 0)
    mine[0] = active_lanes();
  mine[1] = active_lanes();
  for (int turn = 0; turn <= local_id() % 4; ++turn) {
    mine[2] += active_lanes();
    if (local_id() % 2 == 0)
      mine[2] += 1000 * active_lanes();
  }
  mine[3] = __builtin_popcountll(__gpu_ballot(__gpu_lane_mask(), local_id() % 2 == 0));
}

/// One lane of each warp takes a lock that all groups share.
KERNEL count_under_lock(volatile int *state) {
  if (__gpu_lane_id() != 0)
    return;
  while (__atomic_exchange_n(&state[0], 1, __ATOMIC_ACQUIRE) != 0) {
  }
  for (int turn = 0; turn < 20; ++turn)
    state[1] = state[1] + 1;
  __atomic_store_n(&state[0], 0, __ATOMIC_RELEASE);
}

KERNEL await_count(int *count, int wanted) {
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(count, __ATOMIC_ACQUIRE) < wanted) {
  }
}

typedef void (*Region)(int *);
NOINLINE void add_id(int *values) { values[local_id()] += local_id(); }
NOINLINE void double_it(int *values) { values[local_id()] *= 2; }
VISIBLE Region regions[] = {add_id, double_it, add_id, NULL};

/// OpenMP's generic mode: the last warp's first lane hands regions to the other warps.
KERNEL state_machine(int *values) {
  SHARED Region next;
  const int main_id = (int)(__gpu_num_threads_x() - __gpu_num_lanes());
  if (local_id() == main_id) {
    for (int index = 0;; ++index) {
      next = regions[index];
      __gpu_sync_threads();
      if (regions[index] == NULL)
        return;
      __gpu_sync_threads();
    }
  }
  while (local_id() < main_id) {
    __gpu_sync_threads();
    if (next == NULL)
      return;
    next(values);
    __gpu_sync_threads();
  }
}

KERNEL call(Region region, int *values) { region(values); }

/// AMD's pointers to shared memory have 32 bits, which moves the field after one.
struct Link {
  __gpu_local int *target;
  int weight;
};

NOINLINE int follow(volatile struct Link *links, int index) {
  return *links[index].target * links[index].weight;
}

KERNEL narrow_pointers(int *result, int index) {
  SHARED int cells[2];
  cells[0] = 3;
  cells[1] = 5;
  volatile struct Link links[2] = {{&cells[1 - index], 7}, {&cells[index], 11}};
  *result = follow(links, index) + 100 * __gpu_is_ptr_local((void *)(int *)cells) +
            1000 * __gpu_is_ptr_private((void *)links);
}

NOINLINE double add_up(int pairs, ...) {
  va_list list;
  va_start(list, pairs);
  double sum = 0;
  while (pairs-- != 0) {
    sum += va_arg(list, int);
    sum += va_arg(list, double);
  }
  va_end(list);
  return sum;
}

KERNEL variadic(double *sum, int a) { *sum = add_up(2, a, 0.5, 30, 0.25); }

NOINLINE int descend(volatile int *above, int depth) {
  volatile int here = *above + 1;
  return depth == 0 ? here : descend(&here, depth - 1) + (here - *above - 1);
}

KERNEL recurse(int *value, int depth) { *value = descend(value, depth); }

KERNEL store_promising_8(void *place) {
  typedef struct {
    _Alignas(8) int first;
  } Pair;
  ((Pair *)place)->first = 1;
}

KERNEL update_own_stack(int *value) {
  int own = 1;
  int *volatile hidden = &own;
  *value = __atomic_fetch_add(hidden, 1, __ATOMIC_RELAXED);
}

KERNEL divide(int *values) { values[2] = values[0] / values[1]; }

KERNEL trap(void) { __builtin_trap(); }

VISIBLE int table[3] = {10, 20, 30};
VISIBLE int *table_entry = &table[1];

KERNEL bump_entry(void) { ++*table_entry; }

VISIBLE int is_taken = 0;

KERNEL race_to_take(int *winners) {
  if (!is_taken) {
    is_taken = 1;
    __atomic_fetch_add(winners, 1, __ATOMIC_RELAXED);
  }
}

VISIBLE volatile int constructed = 1;
__attribute__((constructor(300))) static void construct_second(void) { constructed += 2; }
__attribute__((constructor(200))) static void construct_first(void) { constructed *= 10; }

#ifdef __NVPTX__
void *malloc(size_t size);
void free(void *block);

KERNEL use_heap(int *result, long size) {
  volatile int *block = malloc(size);
  if (block != NULL)
    block[1] = 42;
  *result = block != NULL ? block[1] : -1;
  free((void *)block);
}

KERNEL wait_at_two_barriers(void) {
  if (local_id() < 32)
    __nvvm_barrier_sync(1);
  else
    __nvvm_barrier_sync(2);
}

void __assertfail(const char *text, const char *file, unsigned line, const char *function,
                  size_t unit);

KERNEL fail_assertion(void) { __assertfail("false", "kernels.c", 1, __func__, 1); }

KERNEL use_unknown_register(unsigned *value) { asm volatile("mov.u32 %0, %%pm0;" : "=r"(*value)); }

KERNEL vote_at_barrier(int *count) { *count = __nvvm_bar0_popc(local_id() % 3 == 0); }
#endif
