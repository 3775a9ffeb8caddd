// What belongs to the host's process: its end, its environment and its words for errors.
#include "stdio/call.h"
#include "team.h"

namespace libtarget::gpu {
namespace {

/// A string that a caller may hold for ever. Its letters follow.
struct KeptText {
  char *letters() { return reinterpret_cast<char *>(this + 1); }

  KeptText *next;
};

KeptText *kept_texts;

bool are_equal(const char *left, const char *right) {
  for (; *left == *right && *left != '\0'; ++left)
    ++right;
  return *left == *right;
}

/// Takes the text over, and returns an equal one, so that asking again costs no memory.
char *keep(KeptText *text) {
  KeptText *first = load<kDevice>(&kept_texts);
  do {
    fence_device();
    for (KeptText *each = first; each; each = each->next) {
      if (are_equal(each->letters(), text->letters())) {
        free(text);
        return each->letters();
      }
    }
    text->next = first;
    fence_device();
  } while (!compare_exchange<kDevice>(&kept_texts, first, text));
  return text->letters();
}

char *fetch_text(CFunction function, auto key) {
  for (int64_t capacity = 64;;) {
    auto *text = static_cast<KeptText *>(allocate_or_stop(sizeof(KeptText) + capacity));
    const auto length = call_c<int64_t>(function, key, text->letters(), capacity);
    if (length >= 0 && length < capacity)
      return keep(text);
    free(text);
    if (length < 0)
      return nullptr;
    capacity = length + 1;
  }
}

} // namespace

TGT_LIBRARY char *getenv(const char *name) { return fetch_text(CFunction::kGetEnvironment, name); }
TGT_LIBRARY char *strerror(int error) { return fetch_text(CFunction::kDescribeError, error); }

TGT_LIBRARY [[noreturn]] void exit(int status) {
  call_c(CFunction::kExit, status);
  end_kernel();
}
// NOLINTBEGIN(readability-identifier-naming): C's names.
TGT_LIBRARY [[noreturn]] void _Exit(int status) {
  call_c(CFunction::kExitAtOnce, status);
  __builtin_trap();
}
TGT_LIBRARY [[noreturn]] void _exit(int status) { _Exit(status); }
// NOLINTEND(readability-identifier-naming)
TGT_LIBRARY [[noreturn]] void quick_exit(int status) { _Exit(status); }

} // namespace libtarget::gpu
