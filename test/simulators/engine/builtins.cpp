// What both vendors' code uses: LLVM's own intrinsics, printf, malloc and assert.
#include "engine/builtins.h"

#include "engine/group.h"
#include "engine/hooks.h"

#include <cstring>
#include <map>

namespace gpusim {
namespace {

uint64_t load(uint64_t address, uint64_t size) {
  uint64_t value = 0;
  std::memcpy(&value, hooks::access(address, kGenericSpace, size, 1, 0), size);
  return value;
}

std::string load_string(uint64_t address) {
  if (address == 0)
    return "(null)";
  std::string text;
  while (const auto next = static_cast<char>(load(address + text.size(), 1)))
    text.push_back(next);
  return text;
}

/// Gives printf's next argument, of this size.
using NextWord = std::function<uint64_t(uint64_t size)>;
using NextString = std::function<std::string()>;

template <class T> std::string format_one(const std::string &conversion, T value) {
  std::string text(std::snprintf(nullptr, 0, conversion.c_str(), value), 0);
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
  return text;
}

std::string convert(const std::string &conversion, const NextWord &word, const NextString &string) {
  const char kind = conversion.back();
  if (kind == 's')
    return format_one(conversion, string().c_str());
  if (std::strchr("aAeEfFgG", kind) != nullptr && conversion.find('L') == std::string::npos)
    return format_one(conversion, to_double(word(8)));
  if (std::strchr("cdiouxXp", kind) == nullptr)
    return kind == '%' ? "%" : conversion;
  if (conversion.find_first_of("ljztp") != std::string::npos)
    return format_one(conversion, word(8));
  return format_one(conversion, static_cast<int>(word(4)));
}

void print(std::FILE *file, const std::string &format, const NextWord &word,
           const NextString &string) {
  std::string text;
  for (const char *next = format.c_str(); *next != '\0';) {
    if (*next != '%') {
      text += *next++;
      continue;
    }
    std::string conversion(1, *next++);
    for (; *next != '\0' && std::strchr("-+ #0123456789.*hljztL", *next) != nullptr; ++next)
      conversion +=
          *next == '*' ? std::to_string(static_cast<int>(word(4))) : std::string(1, *next);
    if (*next != '\0')
      text += convert(conversion + *next++, word, string);
  }
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

/// NVIDIA's takes the values in a struct, and returns their number.
uint64_t print_from_buffer(Words words) {
  uint64_t next = words[1];
  uint64_t count = 0;
  const NextWord word = [&](uint64_t size) {
    ++count;
    next = align_up(next, size) + size;
    return load(next - size, size);
  };
  print(stdout, load_string(words[0]), word, [&] { return load_string(word(8)); });
  return count;
}

/// AMD's sends the format and then the values, a few at a time.
struct Message {
  std::FILE *file = nullptr;
  std::vector<std::pair<uint64_t, std::string>> parts;
};

std::map<uint64_t, Message> &messages() {
  static auto *unfinished = new std::map<uint64_t, Message>;
  return *unfinished;
}

uint64_t begin_message(std::FILE *file) {
  static uint64_t last = 0;
  messages()[++last].file = file;
  return last;
}

uint64_t continue_message(uint64_t id, bool is_last) {
  const Message &message = messages()[id];
  if (message.file == nullptr)
    fault(Error::LaunchFailed, "added to a printf message that it had not begun");
  if (!is_last)
    return id;
  size_t next = 0;
  const auto take = [&] {
    return next < message.parts.size() ? message.parts[next++] : std::pair<uint64_t, std::string>();
  };
  print(
      message.file, take().second, [&](uint64_t) { return take().first; },
      [&] { return take().second; });
  messages().erase(id);
  return 0;
}

uint64_t append_values(Words words) {
  for (uint64_t index = 0; index < words[1] && index < 7; ++index)
    messages()[words[0]].parts.emplace_back(words[2 + index], "");
  return continue_message(words[0], words[9] != 0);
}

uint64_t append_string(Words words) {
  messages()[words[0]].parts.emplace_back(words[1], load_string(words[1]));
  return continue_message(words[0], words[3] != 0);
}

uint64_t heap_allocate(Words words) {
  Launch &launch = this_item().group->launch;
  try {
    return launch.memory.allocate(Block::Kind::Heap, launch.device, words[0] != 0 ? words[0] : 1)
        .address;
  } catch (const Failure &) {
    return 0;
  }
}

uint64_t heap_free(Words words) {
  if (words[0] == 0)
    return 0;
  Launch &launch = this_item().group->launch;
  const Block *block = launch.memory.find(words[0]);
  if (block == nullptr || block->kind != Block::Kind::Heap || block->address != words[0])
    fault(Error::IllegalAddress, "freed " + hex(words[0]) + ", which malloc did not give");
  launch.memory.release(words[0]);
  launch.recent_blocks = {};
  return 0;
}

uint64_t fail_assertion(Words words) {
  fault(Error::Assert, "failed the assertion `" + load_string(words[0]) + "` at " +
                           load_string(words[1]) + ":" + std::to_string(words[2]));
}

uint64_t copy(Words words) {
  hooks::copy(words[0], words[1], words[2]);
  return 0;
}

uint64_t fill(Words words) {
  if (words[2] != 0)
    std::memset(hooks::access(words[0], kGenericSpace, words[2], 1, hooks::kWrites),
                static_cast<int>(words[1]), words[2]);
  return 0;
}

uint64_t copy_list(Words words) {
  hooks::copy(words[0], words[1], sizeof(uint64_t));
  return 0;
}

/// As on hardware, AMD's stack pointer counts up from 0 and NVIDIA's counts down.
uint64_t to_stack_pointer(uint64_t used) {
  return this_launch().gpu.is_amd ? used : Fiber::kPrivateBytes - used;
}

uint64_t save_stack(Words) {
  return kPrivateWindow + to_stack_pointer(this_item().private_top - kFirstOffset);
}

uint64_t restore_stack(Words words) {
  hooks::leave_frame(kFirstOffset + to_stack_pointer(words[0] - kPrivateWindow));
  return 0;
}

uint64_t mask_pointer(Words words) {
  const bool is_narrow = words[0] >= kSharedWindow && words[1] < kWindowSize;
  return words[0] & (is_narrow ? words[1] | ~(kWindowSize - 1) : words[1]);
}

uint64_t trap(Words) { fault(Error::LaunchFailed, "trapped"); }

uint64_t read_clock(Words) { return nanoseconds(); }

constexpr NamedBuiltin kIntrinsics[] = {
    {"memcpy", copy},
    {"memmove", copy},
    {"memset", fill},
    {"va_copy", copy_list},
    {"stacksave", save_stack},
    {"stackrestore", restore_stack},
    {"ptrmask", mask_pointer},
    {"launder.invariant.group", [](Words words) { return words[0]; }},
    {"strip.invariant.group", [](Words words) { return words[0]; }},
    {"objectsize", [](Words words) { return words[1] != 0 ? 0 : ~uint64_t{0}; }},
    {"trap", trap},
    {"debugtrap", trap},
    {"ubsantrap", trap},
    {"readcyclecounter", read_clock},
    {"readsteadycounter", read_steady_clock},
};

constexpr NamedBuiltin kNvidiaServices[] = {
    {"vprintf", print_from_buffer},
    {"malloc", heap_allocate},
    {"free", heap_free},
    {"__assertfail", fail_assertion},
    {"__nvvm_reflect", [](Words) { return uint64_t{0}; }},
};

constexpr NamedBuiltin kAmdServices[] = {
    {"__ockl_printf_begin", [](Words) { return begin_message(stdout); }},
    {"__ockl_fprintf_stdout_begin", [](Words) { return begin_message(stdout); }},
    {"__ockl_fprintf_stderr_begin", [](Words) { return begin_message(stderr); }},
    {"__ockl_printf_append_args", append_values},
    {"__ockl_fprintf_append_args", append_values},
    {"__ockl_printf_append_string_n", append_string},
    {"__ockl_fprintf_append_string_n", append_string},
    {"__ockl_dm_alloc", heap_allocate},
    {"__ockl_dm_dealloc", heap_free},
};

} // namespace

uint64_t read_steady_clock(Words) {
  const uint64_t megahertz = this_launch().gpu.steady_clock_megahertz;
  const uint64_t now = nanoseconds();
  return now / 1000 * megahertz + now % 1000 * megahertz / 1000;
}

Builtin find_builtin(std::string_view name, const Architecture &gpu) {
  if (consume(name, "llvm.nvvm."))
    return find_nvidia_builtin(name);
  if (consume(name, "llvm.amdgcn."))
    return find_amd_builtin(name);
  if (consume(name, "llvm."))
    return find_in(kIntrinsics, name);
  return gpu.is_amd ? find_in(kAmdServices, name) : find_in(kNvidiaServices, name);
}

} // namespace gpusim
