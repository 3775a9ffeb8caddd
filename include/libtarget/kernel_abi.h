/// What compiled kernels, the runtime and every plugin agree on. Objects that users keep contain
/// these layouts, so a field is never moved or removed.
#ifndef LIBTARGET_KERNEL_ABI_H
#define LIBTARGET_KERNEL_ABI_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TGT_EXTERN extern "C"
#else
#define TGT_EXTERN extern
#endif

/// One kernel argument, the same for every back end.
///
/// For a buffer, `data` is the device address and `size` its extent in bytes, or 0 when unknown.
/// For a value, `data` points at its bytes on the host and `size` is their number.
typedef struct tgt_arg {
  void *data;
  size_t size;
} tgt_arg;

typedef struct tgt_dim3 {
  uint32_t x, y, z;
} tgt_dim3;

/// What a host kernel is called with, once for each group. The kernel loops over its work-items.
typedef struct tgt_call_frame {
  uint32_t size; ///< Of this struct; fields are only added at the end.
  uint32_t arg_count;
  const tgt_arg *args;
  tgt_dim3 groups;
  tgt_dim3 group_size;
  tgt_dim3 group_id;
  uint32_t shared_bytes;
  void *shared_memory; ///< `shared_bytes` for this group alone, 64-byte aligned and undefined.
  /// Null, or an offer of this many groups that follow along x; with this one, they are at most
  /// 1024 work-items wide. A kernel may run them all in this call, and then sets the number to 0.
  uint32_t *more_groups;
} tgt_call_frame;

/// Returns 0, or the code with which a work-item failed. Called from many threads at once.
typedef int32_t (*tgt_host_kernel)(const tgt_call_frame *frame);

typedef enum tgt_parameter_kind {
  TGT_PARAMETER_BUFFER = 0,
  TGT_PARAMETER_VALUE = 1,
} tgt_parameter_kind;

/// One parameter of a signature. The `version` of the kernel that lists it fixes the layout.
typedef struct tgt_parameter {
  uint32_t kind;      ///< A tgt_parameter_kind.
  uint32_t alignment; ///< That `tgt_arg.data` must have: a power of two.
  uint64_t size;      ///< A value's exact size, or the least extent of a buffer.
  const char *name;   ///< Empty when the compiler kept none.
} tgt_parameter;

#define TGT_HANDLE_VERSION 1

/// A kernel's handle and signature. Codegen defines one as `tgt_kernel_NAME`; its address is what
/// identifies the kernel.
typedef struct tgt_kernel {
  uint32_t version; ///< TGT_HANDLE_VERSION.
  uint32_t parameter_count;
  const tgt_parameter *parameters;
  const char *name;
} tgt_kernel;

/// The handle of a variable that each device has a copy of, defined as `tgt_global_NAME`.
typedef struct tgt_global {
  uint32_t version; ///< TGT_HANDLE_VERSION.
  uint32_t alignment;
  uint64_t size;
  const char *name;
} tgt_global;

/// Declares `tgt_kernel_NAME`, the handle that codegen made for the kernel NAME.
#define TGT_DECLARE_KERNEL(name) TGT_EXTERN const tgt_kernel tgt_kernel_##name
/// Declares `tgt_global_NAME`, the handle that codegen made for the device variable NAME.
#define TGT_DECLARE_GLOBAL(name) TGT_EXTERN const tgt_global tgt_global_##name

/// The grids that a kernel was compiled for. A device takes the first of these that applies to it.
typedef struct tgt_launch_bounds {
  char plugin[16]; ///< The plugin whose devices it applies to, or empty for any.
  uint32_t min_group_items;
  uint32_t max_group_items;
  tgt_dim3 group_size; ///< The only one allowed, or zeros.
  tgt_dim3 max_groups;
} tgt_launch_bounds;

/// The `Kind` of an LLVM offload entry whose address is one of the handles above. Its `Name` is
/// the symbol in the images, and its `Size` is 0 for a kernel. A kernel's `AuxAddr` is null, or
/// points at `Data` tgt_launch_bounds.
#define TGT_OFFLOAD_ENTRY_KIND 0x4000

#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
static_assert(sizeof(tgt_arg) == 16, "tgt_arg is two words");
static_assert(sizeof(tgt_call_frame) == 72, "tgt_call_frame has no padding");
static_assert(sizeof(tgt_parameter) == 24, "tgt_parameter has no padding");
static_assert(sizeof(tgt_kernel) == 24, "tgt_kernel has no padding");
static_assert(sizeof(tgt_global) == 24, "tgt_global has no padding");
static_assert(sizeof(tgt_launch_bounds) == 48, "tgt_launch_bounds has no padding");
#endif

#endif
