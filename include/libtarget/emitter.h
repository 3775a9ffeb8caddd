/// Emits the host side of offloading, as calls of <libtarget/runtime.h>, with an LLVM IR builder.
///
/// Unlike <libtarget/codegen.h>, this needs the caller to use the same libLLVM as the library.
///
/// The emitted code keeps the status of its first failure, and skips every later launch and copy.
/// Each function may end the builder's block and go on in a new one. A mistake in a call, such as a
/// value of the wrong type, makes the emitter stop, and `tgt_emitter_finish` reports it.
#ifndef LIBTARGET_EMITTER_H
#define LIBTARGET_EMITTER_H

#include <libtarget/codegen.h>
#include <libtarget/runtime.h>

#include <llvm-c/Types.h>

typedef struct tgt_emitter tgt_emitter;

/// Integers of any width, taken as unsigned. Null is 1 along an axis, and no shared memory.
typedef struct tgt_ir_grid {
  uint32_t size;
  LLVMValueRef groups[3];
  LLVMValueRef group_size[3];
  LLVMValueRef shared_bytes;
} tgt_ir_grid;

/// A value, with null `bytes`; a device buffer, with TGT_MAP_NONE; or else a host array.
typedef struct tgt_ir_arg {
  uint32_t size;
  uint32_t direction; ///< A tgt_direction.
  LLVMValueRef value;
  LLVMValueRef bytes;
} tgt_ir_arg;

/// Starts emitting into one function, where `builder` is. `device` is an integer.
TGT_API tgt_emitter *tgt_emitter_create(LLVMBuilderRef builder, LLVMValueRef device);
/// Destroys the emitter. `status`, unless it is null, gets the emitted code's tgt_status as an i32.
TGT_API tgt_status tgt_emitter_finish(tgt_emitter *emitter, LLVMValueRef *status);

/// Launches the kernel named `kernel`, mapping the host arrays among `args` around it.
TGT_API void tgt_emit_launch(tgt_emitter *emitter, const char *kernel, const tgt_ir_grid *grid,
                             const tgt_ir_arg *args, size_t arg_count);

/// Begins a data region: the host arrays stay on the device until its end, which first waits for
/// the streams of the scopes inside it. After a failure, nothing is copied back.
TGT_API void tgt_emit_data_begin(tgt_emitter *emitter, const tgt_ir_arg *arrays, size_t count);
/// Copies mapped host arrays, each TGT_MAP_TO or TGT_MAP_FROM.
TGT_API void tgt_emit_update(tgt_emitter *emitter, const tgt_ir_arg *arrays, size_t count);

/// Each begins an async scope: all that is emitted until its end goes to the runtime's stream for
/// `id`. Its end does not wait. Outside every scope, work is finished when its call returns.
TGT_API void tgt_emit_compute_begin(tgt_emitter *emitter, tgt_compute_stream_id id);
TGT_API void tgt_emit_communication_begin(tgt_emitter *emitter, tgt_communication_stream_id id);

/// Ends the innermost data region or scope. Every path from its beginning must get here.
TGT_API void tgt_emit_end(tgt_emitter *emitter);

/// Each waits for the stream, even after a failure.
TGT_API void tgt_emit_compute_wait(tgt_emitter *emitter, tgt_compute_stream_id id);
TGT_API void tgt_emit_communication_wait(tgt_emitter *emitter, tgt_communication_stream_id id);

#endif
