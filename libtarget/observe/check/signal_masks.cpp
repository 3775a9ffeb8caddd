// Keeps the program from blocking the checker's two signals: a fault that is blocked kills.
#include "observe/check/next_definition.h"
#include "observe/tool.h"

#include <csignal>

namespace {

sigset_t without_faults(sigset_t set) {
  sigdelset(&set, SIGSEGV);
  sigdelset(&set, SIGTRAP);
  return set;
}

int change_mask(decltype(&sigprocmask) change, int how, const sigset_t *set, sigset_t *old) {
  if (!set || how == SIG_UNBLOCK)
    return change(how, set, old);
  const sigset_t allowed = without_faults(*set);
  return change(how, &allowed, old);
}

/// Replaces the mask that the process has inherited. It also looks the functions up, which their
/// first caller could not do in a signal handler.
[[gnu::constructor]] void unblock_faults() {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  sigaction(SIGSEGV, nullptr, nullptr);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
TGT_TOOL_API int sigprocmask(int how, const sigset_t *set, sigset_t *old) noexcept {
  return change_mask(TGT_NEXT(sigprocmask), how, set, old);
}

TGT_TOOL_API int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) noexcept {
  return change_mask(TGT_NEXT(pthread_sigmask), how, set, old);
}

TGT_TOOL_API int sigaction(int signal, const struct sigaction *action,
                           struct sigaction *old) noexcept {
  struct sigaction allowed{};
  if (action) {
    allowed = *action;
    allowed.sa_mask = without_faults(action->sa_mask);
  }
  return TGT_NEXT(sigaction)(signal, action ? &allowed : nullptr, old);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
