/// What the compiler has noted about a kernel, found through its call to `__kmpc_target_init`.
#pragma once

#include "ir.h"

#include <llvm/IR/ConstantFold.h>

namespace libtarget::compiler_plugin {

/// The fields of `ConfigurationEnvironmentTy`, with which a kernel's environment starts.
enum Field : unsigned {
  kMode = 2,
  kMinThreads = 3,
  kMaxThreads = 4,
  kMaxTeams = 6,
  kReductionBytes = 7,
  kReductionPlaces = 8,
};
constexpr uint64_t kGeneric = 1;
/// The buffer of a teams reduction has a place for each team, and no fewer than this.
constexpr uint64_t kLeastPlaces = 1024;

inline GlobalVariable &environment_of(const CallInst &init) {
  return *cast<GlobalVariable>(init.getArgOperand(0)->stripPointerCasts());
}

inline ConstantInt &field_of(const CallInst &init, Field field) {
  return *cast<ConstantInt>(
      environment_of(init).getInitializer()->getAggregateElement(0U)->getAggregateElement(field));
}

inline void set_field(const CallInst &init, Field field, uint64_t value) {
  GlobalVariable &environment = environment_of(init);
  environment.setInitializer(ConstantFoldInsertValueInstruction(
      environment.getInitializer(), ConstantInt::get(field_of(init, field).getType(), value),
      {0, field}));
}

/// Whether the kernel has serial code.
inline bool is_generic(const CallInst &init) {
  return (field_of(init, kMode).getZExtValue() & kGeneric) != 0;
}

} // namespace libtarget::compiler_plugin
