#include "simulated_driver.h"

#include "offload_binary.h"

#include <dlfcn.h>

namespace libtarget::conformance {

void *find_in_driver(const char *symbol) {
  void *library = dlopen(call_name("libcuda.so.1", "libamdhip64.so.7"), RTLD_NOW);
  void *address = library ? dlsym(library, symbol) : nullptr;
  if (!address)
    throw std::runtime_error(std::string("no simulated driver has ") + symbol);
  return address;
}

const GpusimControl &driver() {
  return *reinterpret_cast<gpusim_get_control_fn>(find_in_driver(GPUSIM_GET_CONTROL))();
}

std::string calls_during(const std::function<void()> &work) {
  driver().reset_calls();
  work();
  std::string list;
  for (size_t i = 0; const char *name = driver().call_name(i); ++i)
    list += (i == 0 ? "" : ", ") + std::string(name) + " x" + std::to_string(driver().calls(name));
  return list;
}

void while_in_call(const char *name, const std::function<void()> &work,
                   std::function<void()> meanwhile) {
  const auto run_once = [](void *function) {
    std::exchange(*static_cast<std::function<void()> *>(function), nullptr)();
  };
  driver().before_next(name, run_once, &meanwhile);
  work();
  REQUIRE_MESSAGE(!meanwhile, "there was no call of ", name);
}

std::string built_image(const std::string &name) {
  return test::read_file((IMAGE_FOLDER "/" + name + "." + plugin_name()).c_str());
}

} // namespace libtarget::conformance
