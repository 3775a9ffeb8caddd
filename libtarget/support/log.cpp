#include "support/log.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <functional>

namespace libtarget {
namespace {

/// Takes no lock, so a warning is safe under any lock and across a fork.
bool is_first_mention(std::string_view topic) {
  constinit static std::array<std::atomic<size_t>, 256> mentioned{};
  const size_t hash = std::hash<std::string_view>()(topic) | 1U;
  for (std::atomic<size_t> &slot : mentioned) {
    size_t found = 0;
    if (slot.compare_exchange_strong(found, hash))
      return true;
    if (found == hash)
      return false;
  }
  return true;
}

} // namespace

void log_line(std::string_view label, std::string_view message) try {
  const std::string line = fmt::format("libtarget: {}: {}\n", label, message);
  std::fwrite(line.data(), 1, line.size(), stderr);
} catch (const std::bad_alloc &) {
  std::fprintf(stderr, "libtarget: %.*s: %.*s\n", static_cast<int>(label.size()), label.data(),
               static_cast<int>(message.size()), message.data());
}

void warn_once(std::string_view topic, std::string_view message) {
  if (is_first_mention(topic))
    log_line("warning", message);
}

} // namespace libtarget
