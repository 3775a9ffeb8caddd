#include "core/plugins.h"

#include "amd/plugin.h"
#include "core/tools.h"
#include "cuda/plugin.h"
#include "host/plugin.h"
#include "support/log.h"
#include "support/rank.h"
#include "support/settings.h"
#include "support/sized.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

namespace libtarget {
namespace {

using PluginList = std::vector<std::unique_ptr<Plugin>>;

/// An older plugin's table is shorter; the functions that it does not know are null.
tgt_plugin widen(const tgt_plugin &table) { return read_sized(&table, sizeof(void *)); }

Status check_name(std::string_view name) {
  constexpr size_t kLongest = sizeof tgt_device_properties::plugin - 1;
  if (name.empty() || name.size() > kLongest)
    return fail(TGT_ERROR_UNSUPPORTED, "its name must have 1 to {} characters", kLongest);
  if (name == "host" || name == "cuda" || name == "amd")
    return fail(TGT_ERROR_UNSUPPORTED, "its name '{}' belongs to a plugin of libtarget's own",
                name);
  return {};
}

template <size_t Size> void end_with_zero(char (&text)[Size]) { text[Size - 1] = '\0'; }

/// The first limit that is 0, if any. Grids are divided by some, and no launch fits the others.
const char *find_missing_limit(const tgt_device_properties &device) {
  const auto least = [](tgt_dim3 extent) { return std::min({extent.x, extent.y, extent.z}); };
  const std::pair<const char *, uint32_t> limits[] = {
      {"compute_units", device.compute_units},
      {"warp_size", device.warp_size},
      {"max_groups", least(device.max_groups)},
      {"max_group_size", least(device.max_group_size)},
      {"max_group_items", device.max_group_items}};
  for (const auto &[field, limit] : limits) {
    if (limit == 0)
      return field;
  }
  return nullptr;
}

Result<const tgt_plugin *> load_table(const std::string &path) {
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fail(TGT_ERROR_SYSTEM, "{}", dlerror());
  const auto get = reinterpret_cast<decltype(&tgt_get_plugin)>(dlsym(library, "tgt_get_plugin"));
  if (!get)
    return fail(TGT_ERROR_UNSUPPORTED, "it does not export tgt_get_plugin");
  const tgt_plugin *table = get();
  TGT_TRY(check_plugin_table(table));
  return table;
}

std::unique_ptr<Plugin> load_plugin(const std::string &path) {
  Result<const tgt_plugin *> table = load_table(path);
  if (table.ok())
    return std::make_unique<Plugin>(**table);
  const Status failure = table.take_status();
  warn_once(fmt::format("cannot use the plugin '{}' of TGT_PLUGINS: {}", path, failure.message()));
  return std::make_unique<Plugin>(path, failure.message());
}

int rank_to_bind() {
  const std::optional<int> rank = local_rank();
  if (!rank && job_rank())
    warn_once("TGT_BIND_RANK: the launcher gives no local rank, so the rank in the job is used.");
  return rank.value_or(job_rank().value_or(0));
}

void add_gpu_plugins(PluginList &list) {
#ifdef TGT_HAS_CUDA_PLUGIN
  list.push_back(std::make_unique<Plugin>(cuda::plugin()));
#else
  list.push_back(std::make_unique<Plugin>("cuda", "this libtarget was built without cuda.h"));
#endif
#ifdef TGT_HAS_AMD_PLUGIN
  list.push_back(std::make_unique<Plugin>(amd::plugin()));
#else
  list.push_back(std::make_unique<Plugin>("amd", "this libtarget was built without HIP's headers"));
#endif
}

} // namespace

Status check_plugin_table(const tgt_plugin *table) {
  if (!table || table->size < offsetof(tgt_plugin, start_module))
    return fail(TGT_ERROR_UNSUPPORTED, "its table is missing or too small");
  if (table->version != TGT_PLUGIN_VERSION)
    return fail(TGT_ERROR_UNSUPPORTED, "its ABI version is {}; this libtarget has {}",
                table->version, TGT_PLUGIN_VERSION);
#define TGT_REQUIRED(field)                                                                        \
  {                                                                                                \
    #field, table->field != nullptr                                                                \
  }
  const std::pair<const char *, bool> required[] = {
      TGT_REQUIRED(name),          TGT_REQUIRED(last_error),
      TGT_REQUIRED(count_devices), TGT_REQUIRED(describe_device),
      TGT_REQUIRED(open_device),   TGT_REQUIRED(close_device),
      TGT_REQUIRED(accepts_image), TGT_REQUIRED(rank_image),
      TGT_REQUIRED(load_module),   TGT_REQUIRED(unload_module),
      TGT_REQUIRED(find_kernel),   TGT_REQUIRED(find_global),
      TGT_REQUIRED(allocate),      TGT_REQUIRED(release),
      TGT_REQUIRED(create_stream), TGT_REQUIRED(destroy_stream),
      TGT_REQUIRED(wait_stream),   TGT_REQUIRED(copy),
      TGT_REQUIRED(launch),        TGT_REQUIRED(record_event),
      TGT_REQUIRED(wait_event),    TGT_REQUIRED(query_event),
      TGT_REQUIRED(release_event)};
#undef TGT_REQUIRED
  for (const auto &[field, is_set] : required) {
    if (!is_set)
      return fail(TGT_ERROR_UNSUPPORTED, "its table lacks '{}'", field);
  }
  const tgt_plugin whole = widen(*table);
  if (whole.create_graph && !(whole.update_graph && whole.launch_graph && whole.release_graph))
    return fail(TGT_ERROR_UNSUPPORTED, "its table has 'create_graph', but not all graph functions");
  if (whole.borrow_stream && !whole.return_stream)
    return fail(TGT_ERROR_UNSUPPORTED, "its table has 'borrow_stream', but lacks 'return_stream'");
  return check_name(table->name);
}

void preload_amd_driver() {
#ifdef TGT_HAS_AMD_PLUGIN
  amd::preload_driver();
#endif
}

Plugin::Plugin(const tgt_plugin &table) : table_(widen(table)), name_(table.name) {}

Plugin::Plugin(std::string name, std::string problem) : name_(std::move(name)) {
  devices_.publish(std::make_unique<DeviceSet>(DeviceSet{0, std::move(problem)}));
}

bool Plugin::accepts(const Image &image) const {
  const tgt_image view = image.for_plugin();
  return table_.accepts_image && table_.accepts_image(&view);
}

uint32_t Plugin::rank(int index, const Image &image) {
  const tgt_image view = image.for_plugin();
  return table_.rank_image(devices().first + index, &view);
}

Plugin::DeviceSet &Plugin::devices() {
  return devices_.get([&] {
    auto found = std::make_unique<DeviceSet>();
    int32_t count = 0;
    if (table_.count_devices(&count) != TGT_SUCCESS)
      found->problem = last_error_of(table_);
    else if (count <= 0)
      found->problem = "it found no device";
    else
      found->count = count;
    if (found->count > 1 && settings().binds_rank)
      found->first = rank_to_bind() % std::exchange(found->count, 1);
    found->slots = std::make_unique<Lazy<Device>[]>(found->count);
    return found;
  });
}

Status Plugin::describe(int index, tgt_device_properties &properties) {
  properties = {.size = sizeof properties};
  index += devices().first;
  if (const tgt_status code = table_.describe_device(index, &properties); code != TGT_SUCCESS)
    return fail(code, "cannot query the {} plugin's device {}: {}", name_, index,
                last_error_of(table_));
  if (const char *field = find_missing_limit(properties))
    return fail(TGT_ERROR_UNSUPPORTED, "cannot use the {} plugin's device {}: it gives 0 as '{}'",
                name_, index, field);
  properties.size = sizeof properties;
  if ((properties.flags & (TGT_DEVICE_IS_CPU | TGT_DEVICE_IS_GPU)) == 0)
    properties.flags |= properties.warp_size > 1 ? TGT_DEVICE_IS_GPU : TGT_DEVICE_IS_CPU;
  std::strncpy(properties.plugin, name_.c_str(), sizeof properties.plugin - 1);
  end_with_zero(properties.plugin);
  end_with_zero(properties.name);
  end_with_zero(properties.architecture);
  end_with_zero(properties.uid);
  return {};
}

Result<Device *> Plugin::open(int index) {
  Lazy<Device> &slot = devices().slots[index];
  if (Device *device = slot.peek(); device && device->id() < kMaxDevices)
    return device;
  tgt_device_properties properties;
  TGT_TRY(describe(index, properties));
  TGT_TRY(start_requested_tools());
  index += devices().first;
  Driver driver{&table_};
  if (const tgt_status code = table_.open_device(index, &driver.device); code != TGT_SUCCESS)
    return fail(code, "cannot open the {} plugin's device {}: {}", name_, index,
                last_error_of(table_));

  bool is_ours = false;
  Device &device = get_enrolled(slot, LockRank::kDevice, [&] {
    is_ours = true;
    return std::make_unique<Device>(driver, index, properties);
  });
  if (!is_ours)
    table_.close_device(driver.device);
  if (device.id() >= kMaxDevices)
    return fail(TGT_ERROR_UNSUPPORTED, "a process can use at most {} devices", kMaxDevices);
  return &device;
}

void Plugin::on_fork(tgt_fork_phase phase) {
  if (table_.on_fork)
    table_.on_fork(phase);
}

std::span<const std::unique_ptr<Plugin>> plugins() {
  constinit static Lazy<PluginList> all;
  if (const PluginList *list = all.peek())
    return *list;
  auto list = std::make_unique<PluginList>();
  list->push_back(std::make_unique<Plugin>(host::plugin()));
  const std::vector<std::string> &paths = settings().plugin_paths;
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (std::find(paths.begin(), path, *path) == path)
      list->push_back(load_plugin(*path));
  }
  // Last, so that finding any other device by its number loads no GPU driver.
  add_gpu_plugins(*list);

  ForkExclusion exclusion;
  return all.get([&] {
    for (const auto &plugin : *list)
      exclusion.enrol(LockRank::kPlugin, *plugin);
    return std::move(list);
  });
}

int count_devices() {
  int count = 0;
  for (const auto &plugin : plugins())
    count += plugin->device_count();
  return count;
}

Result<DevicePlace> locate_device(int number) {
  int index = number;
  for (const auto &plugin : plugins()) {
    if (index >= 0 && index < plugin->device_count())
      return DevicePlace{plugin.get(), index};
    index -= index >= 0 ? plugin->device_count() : 0;
  }
  const int count = count_devices();
  return fail(TGT_ERROR_NO_DEVICE,
              "there is no device {}: this machine has {} device{}, numbered from 0.\n  "
              "TGT_HOST_DEVICES sets the number of host devices; 'tgt info' lists them all.",
              number, count, count == 1 ? "" : "s");
}

} // namespace libtarget
