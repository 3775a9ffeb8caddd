// The door, the settings and the control interface.
#include "driver/driver.h"

#include "device/pool_blocks.h"
#include "driver/graphs.h"
#include "driver/hip_habits.h"

#include <cstdlib>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace gpusim {

thread_local bool is_in_host_function = false;

namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

struct Locked {
  Locked() { lock_driver(); }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;
  ~Locked() { unlock_driver(); }
};

struct Injection {
  std::string name; ///< Empty for any call.
  uint64_t countdown = 0;
  int error = 0;
  const char *struck = nullptr;
};

struct Hook {
  std::string name;
  void (*run)(void *) = nullptr;
  void *argument = nullptr;
};

struct State {
  Driver driver;
  std::vector<std::pair<const char *, uint64_t>> calls;
  Injection injection;
  Hook hook;
  uint64_t misuses = 0;
  bool traces = false;
  bool is_forked = false;
  std::string report_file;
  std::string bad_setting;
};

std::string setting(const char *name, const char *otherwise) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size(); start += parts.back().size() + 1)
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

uint64_t to_number(const std::string &text) {
  char *end = nullptr;
  const uint64_t number = std::strtoull(text.c_str(), &end, 10);
  const std::string unit = end;
  const int shift = unit == "K" ? 10 : unit == "M" ? 20 : unit == "G" ? 30 : 0;
  if (end == text.c_str() || (shift == 0 && !unit.empty()))
    throw Failure{Error::InvalidValue, "'" + text + "' is not a number"};
  return number << shift;
}

unsigned to_sabotage(const std::string &mode) {
  if (mode == "drop-stream-wait")
    return GPUSIM_DROP_STREAM_WAIT;
  if (mode == "early-event")
    return GPUSIM_EARLY_EVENT;
  if (mode == "shift-argument")
    return GPUSIM_SHIFT_ARGUMENT;
  throw Failure{Error::InvalidValue, "'" + mode + "' is not a kind of sabotage"};
}

void read_settings(State &fresh) {
  Driver &made = fresh.driver;
  for (const std::string &name :
       split(setting(kVendor.devices_variable, kVendor.default_devices), ',')) {
    made.devices.push_back({static_cast<int>(made.devices.size()), Architecture::parse(name)});
    require(made.devices.back().gpu.is_amd == kVendor.is_amd, "a device is the other vendor's");
  }
  made.memory.capacity = to_number(setting("GPUSIM_MEMORY", "4G"));
  made.seed = to_number(setting("GPUSIM_SEED", "1"));
  made.random = Random(made.seed);
  made.has_peer_access = to_number(setting("GPUSIM_PEER_ACCESS", "1")) != 0;
  made.has_pcie_atomics = to_number(setting("GPUSIM_PCIE_ATOMICS", "1")) != 0;
  if (const std::string version = setting("GPUSIM_DRIVER_VERSION", ""); !version.empty())
    made.version = static_cast<int>(to_number(version));
  for (const std::string &mode : split(setting("GPUSIM_SABOTAGE", ""), ','))
    made.sabotage |= to_sabotage(mode);
  if (const auto parts = split(setting("GPUSIM_FAIL", ""), ':'); !parts.empty())
    fresh.injection = {parts[0] == "*" ? "" : parts[0], parts.size() > 1 ? to_number(parts[1]) : 1,
                       parts.size() > 2 ? static_cast<int>(to_number(parts[2])) : 0};
  fresh.traces = to_number(setting("GPUSIM_TRACE", "0")) != 0;
  fresh.report_file = setting("GPUSIM_REPORT", "");
}

State &state() {
  static State *const instance = [] {
    auto *fresh = new State;
    try {
      read_settings(*fresh);
    } catch (const Failure &failure) {
      fresh->bad_setting = "a GPUSIM_ variable is wrong: " + failure.reason;
    }
    return fresh;
  }();
  return *instance;
}

GpusimResources count_resources() {
  const Driver &self = driver();
  GpusimResources live{0, self.modules.live.size(), self.streams.live.size(),
                       self.events.live.size()};
  for (const Device &device : self.devices)
    live.context_references += device.references;
  for (const auto &[address, block] : self.memory.blocks()) {
    live.device_allocations += block.kind == Block::Kind::Device ? 1 : 0;
    live.device_bytes += block.kind == Block::Kind::Device ? block.size : 0;
    live.pinned_allocations += block.kind == Block::Kind::Pinned ? 1 : 0;
    live.managed_allocations += block.kind == Block::Kind::Managed ? 1 : 0;
    live.registered_ranges += block.kind == Block::Kind::Registered ? 1 : 0;
  }
  return live;
}

void write_report(const std::string &path) {
  std::string text;
  for (const auto &[name, count] : state().calls)
    text += std::string("call ") + name + " " + std::to_string(count) + "\n";
  const GpusimResources live = count_resources();
  for (const auto &[name, count] : {std::pair{"context_references", live.context_references},
                                    {"modules", live.modules},
                                    {"streams", live.streams},
                                    {"events", live.events},
                                    {"graphs", count_graphs().live},
                                    {"device_allocations", live.device_allocations},
                                    {"device_bytes", live.device_bytes},
                                    {"pinned_allocations", live.pinned_allocations},
                                    {"managed_allocations", live.managed_allocations},
                                    {"registered_ranges", live.registered_ranges}})
    text += std::string("live ") + name + " " + std::to_string(count) + "\n";
  text += "misuses " + std::to_string(state().misuses) + "\n";
  std::FILE *file = std::fopen(path.c_str(), "a");
  if (file == nullptr)
    return report("cannot write " + path);
  std::fputs(text.c_str(), file);
  std::fclose(file);
}

void shut_down() {
  const Locked locked;
  if (driver().is_dead || state().is_forked)
    return;
  driver().is_dead = true;
  announce_change();
  if (!state().report_file.empty())
    write_report(state().report_file);
}

void end_with_process() {
  if (const Locked locked; !driver().is_dead && !state().is_forked)
    hip_habits::in_exit_handler();
  shut_down();
}

void count_call(const char *name) {
  for (auto &[known, count] : state().calls) {
    if (known == name) {
      ++count;
      return;
    }
  }
  state().calls.emplace_back(name, 1);
}

void require_alive() {
  require(!driver().is_dead, "the driver has shut down", Error::Deinitialized);
}

void admit(const char *name, Needs needs) {
  count_call(name);
  if (state().is_forked)
    throw Failure{Error::NotInitialized, "the driver was started before fork",
                  Failure::Kind::Misuse};
  if (is_in_host_function)
    throw Failure{Error::NotPermitted, "a host function called the driver", Failure::Kind::Misuse};
  // CUDA says that it is dead. HIP reads what its destructors have freed.
  if (driver().is_dead && kVendor.is_amd)
    throw Failure{Error::Deinitialized, "the driver has shut down", Failure::Kind::Misuse};
  require_alive();
  Injection &injection = state().injection;
  const bool counts =
      injection.countdown != 0 && (injection.name.empty() || injection.name == name);
  injection.countdown -= counts ? 1 : 0;
  if (counts && injection.countdown == 0) {
    injection.struck = name;
    throw Failure{injection.error != 0 ? Error{injection.error} : Error::Unknown,
                  "as was asked for"};
  }
  if (needs == Needs::Nothing)
    return;
  if (kVendor.is_amd)
    initialize(); // HIP starts itself.
  require(driver().is_initialized, "cuInit was not called", Error::NotInitialized);
}

uint64_t count_calls(const char *name) {
  uint64_t total = 0;
  for (const auto &[known, count] : state().calls)
    total += name == nullptr || std::string_view(name) == known ? count : 0;
  return total;
}

/// Makes a control function of one that expects the lock to be held.
template <auto Body, class... Arguments> auto with_lock(Arguments... arguments) {
  const Locked locked;
  return Body(arguments...);
}

const char *call_name(size_t index) {
  return index < state().calls.size() ? state().calls[index].first : nullptr;
}

void reset_calls() {
  state().calls.clear();
  driver().blocked_calls = 0;
}

uint64_t count_blocked_calls() { return driver().blocked_calls; }
uint64_t count_misuses() { return state().misuses; }
const char *failed_call() { return state().injection.struck; }
void set_sabotage(unsigned modes) { driver().sabotage = modes; }
void set_seed(uint64_t seed) { driver().random = Random(driver().seed = seed); }
void set_memory(uint64_t bytes) { driver().memory.capacity = bytes; }

void inject(const char *name, uint64_t nth, int error) {
  state().injection = {name != nullptr ? name : "", nth, error};
}

void set_hook(const char *name, void (*run)(void *), void *argument) {
  state().hook = {name, run, argument};
}

void run_hook_for(const char *name) {
  if (state().hook.run == nullptr || state().hook.name != name)
    return;
  const Hook hook = std::exchange(state().hook, {});
  unlock_driver();
  hook.run(hook.argument);
  lock_driver();
}

void clear_faults() {
  for (Device &device : driver().devices)
    if (device.fault != Error::None)
      abandon_work(device);
}

constexpr GpusimControl kControl = {
    sizeof(GpusimControl),
    with_lock<count_calls, const char *>,
    with_lock<call_name, size_t>,
    with_lock<reset_calls>,
    with_lock<count_resources>,
    with_lock<count_pending>,
    with_lock<count_misuses>,
    with_lock<inject, const char *, uint64_t, int>,
    with_lock<failed_call>,
    with_lock<set_sabotage, unsigned>,
    with_lock<set_seed, uint64_t>,
    with_lock<set_memory, uint64_t>,
    with_lock<clear_faults>,
    shut_down,
    with_lock<set_hook, const char *, void (*)(void *), void *>,
    with_lock<count_graphs>,
    with_lock<count_blocked_calls>,
};

} // namespace

Driver &driver() { return state().driver; }

void initialize() {
  if (driver().is_initialized)
    return;
  if (!state().bad_setting.empty())
    throw Failure{Error::InvalidValue, state().bad_setting, Failure::Kind::Limitation};
  require(!driver().devices.empty(), "there is no device", Error::NoDevice);
  driver().is_initialized = true;
  std::atexit(end_with_process);
  pthread_atfork(lock_driver, unlock_driver, [] {
    state().is_forked = true;
    unlock_driver();
  });
}

void report(const std::string &message) {
  std::fprintf(stderr, "simulated %s: %s\n", kVendor.is_amd ? "HIP" : "CUDA", message.c_str());
}

void lock_driver() { pthread_mutex_lock(&mutex); }
void unlock_driver() { pthread_mutex_unlock(&mutex); }
void announce_change() { pthread_cond_broadcast(&changed); }

void wait_for_change(int most_milliseconds) {
  constexpr long kSecond = 1'000'000'000;
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  const long nanoseconds = deadline.tv_nsec + most_milliseconds * 1'000'000L;
  deadline = {deadline.tv_sec + nanoseconds / kSecond, nanoseconds % kSecond};
  pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &deadline);
  require_alive();
}

void let_others_in() {
  unlock_driver();
  usleep(1); // The lock is not fair.
  lock_driver();
  require_alive();
}

Error serve(const char *name, Needs needs, void (*run)(const void *), const void *body) {
  const Locked locked;
  const hip_habits::Call call;
  run_hook_for(name);
  Failure failure;
  try {
    admit(name, needs);
    run(body);
  } catch (const Failure &thrown) {
    failure = thrown;
  } catch (const std::bad_alloc &) {
    failure = {Error::OutOfMemory, "the host is out of memory"};
  }
  state().misuses += failure.kind == Failure::Kind::Misuse ? 1 : 0;
  if (state().traces || failure.kind != Failure::Kind::Ordinary)
    report(std::string(name) + (failure.error == Error::None ? "" : " failed: " + failure.reason));
  return failure.error;
}

} // namespace gpusim

extern "C" __attribute__((visibility("default"))) const GpusimControl *gpusim_get_control() {
  return &gpusim::kControl;
}

/// For a pool, as Valgrind's mempool requests are. No real driver has it, so it is not counted.
extern "C" __attribute__((visibility("default"))) void
tgt_checker_describe_block(const void *address, size_t bytes, bool is_in_use) {
  const gpusim::Locked locked;
  const auto first = reinterpret_cast<uint64_t>(address);
  const gpusim::Block *allocation = gpusim::driver().memory.find(first);
  if (allocation != nullptr && allocation->holds(first, bytes))
    gpusim::describe_pool_block(*allocation, first, bytes, is_in_use);
}
