/// An explicit task, as compiled code and the runtime share it.
#pragma once

#include "team.h"

namespace libtarget::gpu {

struct Task;
using TaskFunction = int32_t (*)(int32_t thread, Task *);

/// The start of `kmp_task_t`. The task's private variables follow, and then its shared ones.
struct Task {
  void *shared_variables;
  TaskFunction body;
  int32_t part;
  TaskFunction destructor;
};

/// `kmp_depend_info_t`.
struct Dependence {
  static constexpr uint8_t kIn = 0x1;
  static constexpr uint8_t kInoutSet = 0x8;
  static constexpr uint8_t kAllMemory = 0x80;

  uintptr_t address;
  size_t bytes;
  uint8_t kind;
};

struct Dependences {
  const Dependence *items;
  int32_t count;
};

struct IncompleteTask;

/// Lies before each task.
struct alignas(16) TaskHeader {
  Frame frame;
  Frame *parent;
  IncompleteTask *record; ///< Only if it is detached, or has had to wait for one that is.
  size_t task_bytes;
  size_t shared_bytes;
  int32_t flags;
  bool has_started;
  bool has_more_parts;
};

inline TaskHeader &header_of(Task *task) { return reinterpret_cast<TaskHeader *>(task)[-1]; }

/// Runs the task and frees it.
void run_task(Task *task);

namespace detached {

/// Returns whether the task must wait for a sibling, and so has been kept for later.
bool defer(Task *task, Dependences dependences);
void end_task(TaskHeader &header);
void begin_group();
void end_group();
void wait_for_children();
void wait_for_siblings(Dependences dependences);

} // namespace detached

} // namespace libtarget::gpu
