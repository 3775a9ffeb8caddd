// The interop construct and its routines (OpenMP 5.2, 14.1 and 18.12).
#include "openmp/failure.h"
#include "openmp/targets.h"

using namespace libtarget;
using namespace libtarget::openmp;

namespace {

struct Interop;
using CompletionCallback = void (*)(Interop *, void *);

struct Interop {
  int device_number;
  std::vector<std::pair<CompletionCallback, void *>> callbacks;
};

/// `interop_ctx_t`.
struct Context {
  uint32_t version;
  uint32_t flags;
  int32_t thread;
};

/// `dep_pack_t`.
struct DependenceLists {
  int32_t count;
  int32_t unaliased_count;
  Dependence *list;
  Dependence *unaliased_list;
};

enum ReturnCode : int8_t {
  kNoValue = 1,
  kSuccess = 0,
  kEmpty = -1,
  kOutOfRange = -2,
  kIsInteger = -3,
  kIsPointer = -4,
  kIsString = -5,
  kOther = -6,
};

struct Property {
  const char *name;
  ReturnCode type;
};

/// For the ids -1, -2 and so on.
constexpr std::array<Property, 9> kProperties = {{{"fr_id", kIsInteger},
                                                  {"fr_name", kIsString},
                                                  {"vendor", kIsInteger},
                                                  {"vendor_name", kIsString},
                                                  {"device_num", kIsInteger},
                                                  {"platform", kIsPointer},
                                                  {"device", kIsPointer},
                                                  {"device_context", kIsPointer},
                                                  {"targetsync", kIsPointer}}};

const Property *find_property(int id) {
  return id < 0 && id >= -static_cast<int>(kProperties.size()) ? &kProperties[-id - 1] : nullptr;
}

/// A host device has no foreign runtime, and so no handles to give out.
std::optional<intptr_t> value_of(const Interop &interop, std::string_view property) {
  constexpr intptr_t kUnknownVendor = 0;
  if (property == "device_num")
    return interop.device_number;
  if (property == "vendor")
    return kUnknownVendor;
  if (property == "vendor_name")
    return reinterpret_cast<intptr_t>("unknown");
  return std::nullopt;
}

intptr_t get_property(const Interop *interop, int id, ReturnCode type, int *code) {
  const Property *property = find_property(id);
  std::optional<intptr_t> value;
  int outcome = !interop ? kEmpty : !property ? kOutOfRange : property->type;
  if (outcome == type) {
    value = value_of(*interop, property->name);
    outcome = value ? kSuccess : kNoValue;
  }
  if (code)
    *code = outcome;
  return value.value_or(0);
}

/// With `nowait` too: the construct's task may always be run at once.
void wait_for(const Location *location, int32_t thread, int32_t count, Dependence *list) {
  libomp::wait_for_dependences(location, thread, {list, static_cast<size_t>(std::max(count, 0))});
}

void wait_for(const Location *location, const Context *context, const DependenceLists *lists) {
  if (!context || !lists)
    return;
  wait_for(location, context->thread, lists->count, lists->list);
  wait_for(location, context->thread, lists->unaliased_count, lists->unaliased_list);
}

Interop *create(const Location *location, int64_t device) {
  const Target *target = Targets::for_construct(device, site_of(location));
  return target ? new Interop{Targets::number_of(target->device)} : nullptr;
}

int synchronise(Interop *interop) {
  if (!interop)
    return -1;
  for (const auto &[callback, data] : std::exchange(interop->callbacks, {}))
    callback(interop, data);
  return 0;
}

int destroy(Interop *interop) {
  const std::unique_ptr<Interop> owned(interop);
  return synchronise(interop);
}

} // namespace

TGT_OMP_API void __tgt_interop_init(const Location *location, int32_t thread, Interop **interop,
                                    int32_t, int32_t device, int32_t count, Dependence *list) {
  wait_for(location, thread, count, list);
  *interop = create(location, device);
}

TGT_OMP_API void __tgt_interop_use(const Location *location, int32_t thread, Interop **interop,
                                   int32_t, int32_t count, Dependence *list) {
  wait_for(location, thread, count, list);
  synchronise(*interop);
}

TGT_OMP_API void __tgt_interop_destroy(const Location *location, int32_t thread, Interop **interop,
                                       int32_t, int32_t count, Dependence *list) {
  wait_for(location, thread, count, list);
  destroy(std::exchange(*interop, nullptr));
}

// The forms for OpenMP 6.0.

TGT_OMP_API Interop *__tgt_interop_get(const Location *location, int32_t, int64_t device, int32_t,
                                       const void *, const Context *context,
                                       const DependenceLists *lists) {
  wait_for(location, context, lists);
  return create(location, device);
}

TGT_OMP_API int __tgt_interop_use60(const Location *location, Interop *interop,
                                    const Context *context, const DependenceLists *lists) {
  wait_for(location, context, lists);
  return synchronise(interop);
}

TGT_OMP_API int __tgt_interop_release(const Location *location, Interop *interop,
                                      const Context *context, const DependenceLists *lists) {
  wait_for(location, context, lists);
  return destroy(interop);
}

/// The callback runs when the object is next used or destroyed.
TGT_OMP_API int ompx_interop_add_completion_callback(Interop *interop, CompletionCallback callback,
                                                     void *data) {
  if (!interop || !callback)
    return kOther;
  interop->callbacks.emplace_back(callback, data);
  return kSuccess;
}

TGT_OMP_API intptr_t omp_get_interop_int(const Interop *interop, int property, int *code) {
  return get_property(interop, property, kIsInteger, code);
}

TGT_OMP_API void *omp_get_interop_ptr(const Interop *interop, int property, int *code) {
  return reinterpret_cast<void *>(get_property(interop, property, kIsPointer, code));
}

TGT_OMP_API const char *omp_get_interop_str(const Interop *interop, int property, int *code) {
  return reinterpret_cast<const char *>(get_property(interop, property, kIsString, code));
}

TGT_OMP_API const char *omp_get_interop_name(const Interop *interop, int id) {
  const Property *property = find_property(id);
  return interop && property ? property->name : nullptr;
}

TGT_OMP_API const char *omp_get_interop_type_desc(const Interop *interop, int id) {
  const Property *property = find_property(id);
  if (!interop || !property)
    return nullptr;
  if (property->type == kIsPointer)
    return "void *";
  return property->type == kIsString ? "const char *" : "int";
}
