#include "api/deferred_settings.h"

namespace libtarget::codegen {
namespace {

constexpr const char *kNoOptimization = "tgt.no_optimization";
constexpr const char *kKeepIr = "tgt.keep_ir";
constexpr const char *kCodeObjectVersion = "tgt.code_object_version";

unsigned flag_of(const Module &module, StringRef name) {
  const auto *flag = mdconst::dyn_extract_or_null<ConstantInt>(module.getModuleFlag(name));
  return flag != nullptr ? flag->getZExtValue() : 0;
}

} // namespace

void defer_settings(Module &module, const Settings &settings) {
  const auto set = [&](StringRef name, unsigned value) {
    if (value != 0)
      module.setModuleFlag(Module::Override, name, value);
  };
  set(kNoOptimization, settings.optimize ? 0 : 1);
  set(kKeepIr, settings.keep_ir ? 1 : 0);
  set(kCodeObjectVersion, settings.code_object_version);
}

void take_deferred_settings(const Module &module, Settings &settings) {
  settings.optimize &= flag_of(module, kNoOptimization) == 0;
  settings.keep_ir |= flag_of(module, kKeepIr) != 0;
  if (settings.code_object_version == 0)
    settings.code_object_version = flag_of(module, kCodeObjectVersion);
}

} // namespace libtarget::codegen
