#pragma once

#include <libtarget/runtime.hpp>

#include <deque>

namespace libtarget::test {

/// Lends device 0 a runner that keeps its tasks until it is told to run them.
struct ManualRunner {
  explicit ManualRunner(uint32_t concurrency) {
    const tgt_task_runner runner{
        sizeof runner, concurrency, this, [](void *self, void (*task)(void *), void *argument) {
          static_cast<ManualRunner *>(self)->tasks.emplace_back(task, argument);
        }};
    tgt::check(tgt_device_set_task_runner(0, &runner));
  }
  ~ManualRunner() {
    tgt_device_set_task_runner(0, nullptr);
    run_tasks();
  }
  void run_tasks() {
    for (; !tasks.empty(); tasks.pop_front())
      tasks.front().first(tasks.front().second);
  }

  std::deque<std::pair<void (*)(void *), void *>> tasks;
};

} // namespace libtarget::test
