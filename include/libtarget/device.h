/// What kernels in C and C++ can use. Other front ends declare the same functions in their IR.
///
/// Kernels may also call the usual functions of <math.h>, for float and double.
#ifndef LIBTARGET_DEVICE_H
#define LIBTARGET_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define TGT_DEVICE_LINKAGE extern "C"
#else
#define TGT_DEVICE_LINKAGE
#endif

/// Marks a function as a kernel. It returns void; a pointer parameter is a buffer, and any other a
/// value.
#define TGT_KERNEL TGT_DEVICE_LINKAGE __attribute__((annotate("tgt.kernel"), used))

/// Declares a variable that each group has one copy of, in any scope. It starts undefined.
#define TGT_SHARED static __attribute__((annotate("tgt.shared"), loader_uninitialized))

// Position. `axis` is 0, 1 or 2; along any other, an id is 0 and a size is 1.

TGT_DEVICE_LINKAGE __attribute__((const)) int64_t tgt_global_id(int32_t axis);
TGT_DEVICE_LINKAGE __attribute__((const)) int64_t tgt_local_id(int32_t axis);
TGT_DEVICE_LINKAGE __attribute__((const)) int64_t tgt_group_id(int32_t axis);
TGT_DEVICE_LINKAGE __attribute__((const)) int64_t tgt_local_size(int32_t axis);
TGT_DEVICE_LINKAGE __attribute__((const)) int64_t tgt_num_groups(int32_t axis);

/// Waits for the group's other work-items that have not returned, and shows each the others'
/// writes.
TGT_DEVICE_LINKAGE __attribute__((convergent)) void tgt_barrier(void);

/// The group's `tgt_grid.shared_bytes` of memory: 16-byte aligned, and undefined at first.
TGT_DEVICE_LINKAGE __attribute__((const)) void *tgt_shared_memory(void);

/// Ends this work-item and fails the launch with `code`, or with -1 for 0. Other work-items may or
/// may not finish.
TGT_DEVICE_LINKAGE __attribute__((noreturn)) void tgt_fail(int32_t code);

/// Prints to the host's standard output. The format must be a string literal.
TGT_DEVICE_LINKAGE __attribute__((format(printf, 1, 2))) int tgt_printf(const char *format, ...);

// Atomics on 32-bit and 64-bit integers, and on floating-point numbers where the operation has a
// meaning. Each returns the old value, is atomic across the device, and orders nothing else.

#define tgt_atomic_add(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_sub(address, value) __atomic_fetch_sub(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_min(address, value) __atomic_fetch_min(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_max(address, value) __atomic_fetch_max(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_and(address, value) __atomic_fetch_and(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_or(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_xor(address, value) __atomic_fetch_xor(address, value, __ATOMIC_RELAXED)
#define tgt_atomic_exchange(address, value) __atomic_exchange_n(address, value, __ATOMIC_RELAXED)

/// Stores `desired` and returns true if `*address` equals `*expected`; else updates `*expected`.
#define tgt_atomic_compare_exchange(address, expected, desired)                                    \
  __atomic_compare_exchange_n(address, expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

/// Orders this work-item's earlier accesses before its later ones, as the whole device sees them.
#define tgt_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#endif
