// An AMD kernel asks the driver for every hidden argument unless LLVM proves it unused, which it
// cannot do in unoptimised code or past an indirect call. HIP fails a dispatch that asks for the
// hostcall buffer on a machine without PCIe atomics, and sets up a heap for one that asks for that.
#include "passes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Operator.h>

namespace libtarget::compiler_plugin {
namespace {

struct HiddenArgument {
  int64_t offset; ///< In code objects of version 5 and later.
  const char *attribute;
};

constexpr int64_t kArgumentBytes = 8;
constexpr HiddenArgument kServices[] = {{80, "amdgpu-no-hostcall-ptr"},
                                        {88, "amdgpu-no-multigrid-sync-arg"},
                                        {96, "amdgpu-no-heap-ptr"},
                                        {104, "amdgpu-no-default-queue"},
                                        {112, "amdgpu-no-completion-action"}};

/// Whether the 8 bytes at `offset` from `pointer` may be read through it. A variable index is taken
/// to stay within its array, and the only arrays are the grid's sizes.
bool may_read(const Instruction &pointer, int64_t offset) {
  const DataLayout &layout = pointer.getDataLayout();
  SetVector<std::pair<const Value *, int64_t>> derived;
  derived.insert({&pointer, offset});
  for (size_t next = 0; next < derived.size(); ++next) {
    const auto [value, left] = derived[next];
    for (const User *user : value->users()) {
      SmallMapVector<Value *, APInt, 4> indices;
      APInt step(64, 0);
      if (const auto *load = dyn_cast<LoadInst>(user)) {
        if (left < static_cast<int64_t>(layout.getTypeStoreSize(load->getType())))
          return true;
      } else if (isa<AddrSpaceCastInst, PHINode, SelectInst>(user) ||
                 (isa<GEPOperator>(user) &&
                  cast<GEPOperator>(user)->collectOffset(layout, 64, indices, step) &&
                  !step.isNegative())) {
        if (left - step.getSExtValue() > -kArgumentBytes)
          derived.insert({user, left - step.getSExtValue()});
      } else {
        return true;
      }
    }
  }
  return false;
}

} // namespace

void drop_hidden_arguments(Module &module) {
  const SmallVector<CallInst *> pointers = calls_to(module, "llvm.amdgcn.implicitarg.ptr");
  for (const HiddenArgument &argument : kServices) {
    if (any_of(pointers,
               [&](const CallInst *pointer) { return may_read(*pointer, argument.offset); }))
      continue;
    for (Function &function : module) {
      if (!function.isDeclaration())
        function.addFnAttr(argument.attribute);
    }
  }
}

} // namespace libtarget::compiler_plugin
