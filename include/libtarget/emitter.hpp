/// <libtarget/emitter.h> for C++, where regions and scopes nest as the code that emits them does.
#ifndef LIBTARGET_EMITTER_HPP
#define LIBTARGET_EMITTER_HPP

#include <libtarget/emitter.h>

#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Error.h>

namespace tgt::codegen {

/// Each extent is an integer of any width. Null is 1 along an axis, and no shared memory.
struct Grid {
  std::array<llvm::Value *, 3> groups;
  std::array<llvm::Value *, 3> group_size;
  llvm::Value *shared_bytes = nullptr;
};

inline tgt_ir_arg value(llvm::Value *scalar_or_struct) {
  return {sizeof(tgt_ir_arg), TGT_MAP_NONE, llvm::wrap(scalar_or_struct), nullptr};
}

inline tgt_ir_arg host_array(llvm::Value *address, llvm::Value *bytes, tgt_direction direction) {
  return {sizeof(tgt_ir_arg), direction, llvm::wrap(address), llvm::wrap(bytes)};
}

/// With no `bytes`, the extent is unknown and so goes unchecked.
inline tgt_ir_arg device_buffer(llvm::Value *address, llvm::Value *bytes = nullptr) {
  llvm::Value *unknown = llvm::ConstantInt::getFalse(address->getContext());
  return host_array(address, bytes != nullptr ? bytes : unknown, TGT_MAP_NONE);
}

class Emitter {
public:
  using Body = llvm::function_ref<void()>;

  /// The builder may be an IRBuilder with any folder and inserter.
  Emitter(llvm::IRBuilderBase &builder, llvm::Value *device)
      : emitter_(
            tgt_emitter_create(reinterpret_cast<LLVMBuilderRef>(&builder), llvm::wrap(device))) {}
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;
  ~Emitter() {
    if (emitter_ != nullptr)
      tgt_emitter_finish(emitter_, nullptr);
  }

  void launch(const llvm::Twine &kernel, const Grid &grid, llvm::ArrayRef<tgt_ir_arg> args) {
    tgt_ir_grid extents = {sizeof extents, {}, {}, llvm::wrap(grid.shared_bytes)};
    for (size_t axis = 0; axis < 3; ++axis) {
      extents.groups[axis] = llvm::wrap(grid.groups[axis]);
      extents.group_size[axis] = llvm::wrap(grid.group_size[axis]);
    }
    tgt_emit_launch(emitter_, kernel.str().c_str(), &extents, args.data(), args.size());
  }

  void data_region(llvm::ArrayRef<tgt_ir_arg> arrays, Body body) {
    tgt_emit_data_begin(emitter_, arrays.data(), arrays.size());
    emit_and_end(body);
  }

  void update(llvm::ArrayRef<tgt_ir_arg> arrays) {
    tgt_emit_update(emitter_, arrays.data(), arrays.size());
  }

  void async(tgt_compute_stream_id id, Body body) {
    tgt_emit_compute_begin(emitter_, id);
    emit_and_end(body);
  }

  void async(tgt_communication_stream_id id, Body body) {
    tgt_emit_communication_begin(emitter_, id);
    emit_and_end(body);
  }

  void wait(tgt_compute_stream_id id) { tgt_emit_compute_wait(emitter_, id); }
  void wait(tgt_communication_stream_id id) { tgt_emit_communication_wait(emitter_, id); }

  /// The emitted code's tgt_status, or the first mistake in the calls that emitted it.
  llvm::Expected<llvm::Value *> finish() {
    LLVMValueRef status = nullptr;
    if (tgt_emitter_finish(std::exchange(emitter_, nullptr), &status) != TGT_SUCCESS)
      return llvm::createStringError(llvm::Twine(tgt_codegen_message()));
    return llvm::unwrap(status);
  }

private:
  void emit_and_end(Body body) {
    body();
    tgt_emit_end(emitter_);
  }

  tgt_emitter *emitter_;
};

} // namespace tgt::codegen

#endif
