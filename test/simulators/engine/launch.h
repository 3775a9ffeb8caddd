// One run of a kernel.
#pragma once

#include "device/architecture.h"
#include "device/failure.h"
#include "device/memory.h"
#include "device/random.h"
#include "engine/fiber.h"

#include <list>
#include <vector>

namespace gpusim {

class Group;

/// A kernel as native code, with what its calls into the simulator need.
struct Executable {
  void (*entry)() = nullptr;
  const std::vector<void *> *functions = nullptr; ///< By their place in the code window.
  uint64_t shared_bytes = 0;                      ///< Of all the module's variables.
  int code_object_version = 0;
  uint64_t kernel_id = 0; ///< By which AMD's functions look up the kernel's shared variables.
};

struct Grid {
  uint64_t group_items() const { return uint64_t{group[0]} * group[1] * group[2]; }

  Dimensions groups{};
  Dimensions group{};
  uint32_t shared_bytes = 0;
  uint64_t stack_bytes = Fiber::kPrivateBytes; ///< Of each work-item.
};

class Launch {
public:
  Launch(const Executable &executable, const Grid &shape, const std::string &arguments,
         const Architecture &architecture, Memory &reachable, int ordinal, uint64_t seed);
  Launch(const Launch &) = delete;
  Launch &operator=(const Launch &) = delete;
  ~Launch();

  /// Returns false if work-items are still busy after a while, as they may be waiting for the host
  /// or for another stream. Throws if one of them faults.
  bool run();

  const Executable code;
  const Grid grid;
  const Architecture &gpu;
  Memory &memory;
  const int device;
  const uint64_t serial;
  Random random;
  std::string argument_window;
  uint64_t implicit_arguments = 0; ///< Their offset in the window.
  std::array<Block, 8> recent_blocks{};
  unsigned blocks_seen = 0;

private:
  void describe_dispatch();
  void admit_group();

  std::list<Group> resident_;
  uint64_t group_count_;
  uint64_t admitted_ = 0;
  uint64_t next_group_ = 0;
  uint64_t stride_ = 1;
};

} // namespace gpusim
