#include "commands.h"

#include <libtarget/runtime.h>

#include <iostream>

namespace libtarget::tool {
namespace {

std::ostream &operator<<(std::ostream &out, tgt_dim3 extent) {
  return out << extent.x << " x " << extent.y << " x " << extent.z;
}

bool print_device(int number) {
  tgt_device_properties device{.size = sizeof device};
  std::cout << "  device " << number << ": ";
  if (tgt_device_get_properties(number, &device) != TGT_SUCCESS) {
    std::cout << tgt_error_message() << '\n';
    return false;
  }
  std::cout << device.name << "\n    architecture   " << device.architecture
            << "\n    uid            " << device.uid << "\n    compute units  "
            << device.compute_units << "\n    memory         " << (device.memory_bytes >> 20U)
            << " MiB\n    largest grid   " << device.max_groups << " groups\n    largest group  "
            << device.max_group_size << " work-items, " << device.max_group_items
            << " in all\n    shared memory  " << (device.max_shared_bytes >> 10U)
            << " KiB for a group\n";
  return true;
}

bool print_plugin(int number) {
  tgt_plugin_properties plugin{.size = sizeof plugin};
  if (tgt_plugin_get_properties(number, &plugin) != TGT_SUCCESS) {
    std::cout << tgt_error_message() << '\n';
    return false;
  }
  std::cout << "plugin " << plugin.name << ": ";
  if (plugin.device_count == 0)
    std::cout << "no device: " << plugin.problem << '\n';
  else
    std::cout << plugin.device_count << (plugin.device_count == 1 ? " device\n" : " devices\n");
  bool is_complete = true;
  for (int i = 0; i < plugin.device_count; ++i)
    is_complete &= print_device(plugin.first_device + i);
  return is_complete;
}

} // namespace

int print_info() {
  std::cout << "libtarget " TGT_VERSION "\n";
  bool is_complete = true;
  for (int number = 0; number < tgt_plugin_count(); ++number)
    is_complete &= print_plugin(number);
  return is_complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace libtarget::tool
