#pragma once

#include "support/mutex.h"

#include <libtarget/plugin.h>

#include <vector>

namespace libtarget::host {

/// The threads that all host devices share, unless an application lends its own. They start when
/// first needed, sleep when idle, and never end.
class ThreadPool {
public:
  static ThreadPool &instance();

  tgt_task_runner runner();
  void on_fork(tgt_fork_phase phase);

private:
  struct Task {
    void (*function)(void *);
    void *argument;
  };

  void submit(Task task);
  bool try_queue(Task task);
  void start_thread();
  [[noreturn]] void work();
  void spin_until_queued() const;

  Mutex mutex_;
  Condition wakeup_;
  std::vector<Task> tasks_;
  std::atomic<size_t> queued_ = 0; ///< The size of `tasks_`, for threads that spin on it.
  unsigned thread_limit_ = 0;
  unsigned threads_ = 0;
  unsigned spinning_ = 0;
  unsigned sleeping_ = 0;
};

} // namespace libtarget::host
