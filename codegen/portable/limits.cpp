#include "portable/limits.h"

#include "portable/markers.h"
#include "portable/signature.h"

namespace libtarget::codegen {
namespace {

constexpr uint64_t kMaxParameters = 4096;
constexpr uint64_t kMaxParameterBytes = uint64_t{256} << 10U;
/// A host thread usually has 8 MiB of stack, which callers and shared memory use too.
constexpr uint64_t kMaxLocalBytes = uint64_t{2} << 20U;

/// Variables that start as zeros take no room in an image.
uint64_t initialised_bytes(const Module &module) {
  uint64_t bytes = 0;
  for (const GlobalVariable &variable : module.globals())
    if (variable.hasInitializer() && !variable.getInitializer()->isNullValue())
      bytes = SaturatingAdd(bytes, variable_bytes(variable));
  return bytes;
}

} // namespace

Error check_limit(const Twine &subject, uint64_t amount, uint64_t limit, StringRef unit) {
  if (amount <= limit)
    return Error::success();
  return unsupported(subject + " " + Twine(amount) + " " + unit + "; the limit is " + Twine(limit));
}

uint64_t variable_bytes(const GlobalVariable &variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType()).getKnownMinValue();
}

uint64_t local_bytes(const Function &function) {
  uint64_t bytes = 0;
  for (const Instruction &instruction : instructions(function))
    if (const auto *local = dyn_cast<AllocaInst>(&instruction))
      if (const std::optional<TypeSize> size = local->getAllocationSize(function.getDataLayout()))
        bytes = SaturatingAdd(bytes, size->getKnownMinValue());
  return bytes;
}

uint64_t parameter_bytes(const Function &kernel) {
  uint64_t end = 0;
  for (const Parameter &parameter : signature_of(kernel).parameters)
    end = parameter.is_buffer ? alignTo(end, sizeof(void *)) + sizeof(void *)
                              : alignTo(end, parameter.alignment) + parameter.size;
  return end;
}

Error check_limits(Module &module) {
  for (Function *kernel : kernels_of(module)) {
    const std::string subject = blame(*kernel) + " has";
    if (Error error = check_limit(subject, kernel->arg_size(), kMaxParameters, "parameters"))
      return error;
    if (Error error =
            check_limit(subject + " parameters of", parameter_bytes(*kernel), kMaxParameterBytes))
      return error;
  }
  for (Function &function : module)
    if (const uint64_t bytes = local_bytes(function); bytes > kMaxLocalBytes)
      return check_limit(blame(function) + " has local variables of", bytes, kMaxLocalBytes);
  return check_limit("the module's variables have initial values of", initialised_bytes(module),
                     kMaxImageBytes);
}

} // namespace libtarget::codegen
