// How a module says which functions are kernels and which variables a group shares.
#pragma once

#include "support/common.h"

namespace libtarget::codegen {

inline constexpr const char *kKernelAttribute = "tgt-kernel";
inline constexpr unsigned kSharedAddressSpace = 3;

/// Gives `kKernelAttribute` to the functions in `names`, and to those that C's annotation marks.
Error mark_kernels(Module &module, ArrayRef<std::string> names);

inline bool is_kernel(const Value &value) {
  const auto *function = dyn_cast<Function>(&value);
  return function != nullptr && function->hasFnAttribute(kKernelAttribute);
}

std::vector<Function *> kernels_of(Module &module);

inline bool is_shared(const GlobalVariable &variable) {
  return variable.getSection() == "tgt.shared" || variable.getAddressSpace() == kSharedAddressSpace;
}

/// The subject of an error about `value`: "kernel 'k'", or "kernel 'k', through 'helper',".
std::string blame(GlobalValue &value);

} // namespace libtarget::codegen
