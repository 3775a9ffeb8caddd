#include "device_under_test.h"

#include <cstdio>
#include <cstdlib>

namespace libtarget::conformance {

std::string plugin_name() {
  const char *name = std::getenv("PLUGIN");
  return name ? name : "host";
}

tgt_plugin_properties plugin() {
  // Asking about a plugin starts the drivers of all before it, so stop at ours.
  for (int number = 0;; ++number) {
    tgt_plugin_properties properties{.size = sizeof properties};
    tgt::check(tgt_plugin_get_properties(number, &properties));
    if (properties.name == plugin_name())
      return properties;
  }
}

int device() {
  constexpr int kSkipped = 77;
  const tgt_plugin_properties found = plugin();
  if (found.device_count == 0) {
    std::printf("skipped: the %s plugin has no device: %s\n", found.name, found.problem);
    std::exit(kSkipped);
  }
  return found.first_device;
}

Numbers counting(size_t count, int32_t first) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

tgt::Buffer<int32_t> upload(const Numbers &numbers) {
  tgt::Buffer<int32_t> buffer(device(), numbers.size());
  blocking().copy(buffer, numbers);
  return buffer;
}

Numbers download(const tgt::Buffer<int32_t> &buffer) {
  Numbers numbers(buffer.size());
  blocking().copy(std::span(numbers), buffer);
  return numbers;
}

MappedNumbers::MappedNumbers(size_t count) : host(count) {
  const tgt_arg all = range(0, count);
  const uint8_t direction = TGT_MAP_TO;
  tgt::check(tgt_map_enter(blocking().get(), &all, &direction, 1));
}

MappedNumbers::~MappedNumbers() {
  const tgt_arg all = tgt_buffer_arg(host.data(), host.size() * sizeof(int32_t));
  const uint8_t direction = TGT_MAP_ALLOC;
  tgt_map_exit(tgt_blocking_stream(device_number), &all, &direction, 1);
}

void update(const std::vector<tgt_arg> &ranges, tgt_direction direction) {
  const std::vector<uint8_t> directions(ranges.size(), direction);
  tgt::check(tgt_map_update(blocking().get(), ranges.data(), directions.data(), ranges.size()));
}

} // namespace libtarget::conformance
