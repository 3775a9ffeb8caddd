#include "support/thread_exit.h"

#include <pthread.h>

#include <memory>

namespace libtarget {
namespace {

struct ExitAction {
  void *argument;
  void (*action)(void *);
  ExitAction *next;
};

void run_actions(void *first) {
  for (auto *next = static_cast<ExitAction *>(first); next;) {
    const std::unique_ptr<ExitAction> current(next);
    next = current->next;
    current->action(current->argument);
  }
}

} // namespace

void at_thread_exit(void *argument, void (*action)(void *)) {
  // Unlike a thread-local destructor, a key takes no loader lock, and fires again if set late.
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, run_actions);
    return created;
  }();
  auto *earlier = static_cast<ExitAction *>(pthread_getspecific(key));
  pthread_setspecific(key, new ExitAction{argument, action, earlier});
}

} // namespace libtarget
