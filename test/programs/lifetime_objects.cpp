// Offloading from C++ constructors and destructors, and those of device objects.
#include "on_device.h"

#pragma omp begin declare target
volatile int constructed;

struct Resident {
  explicit Resident(int base) noexcept : value(base + (constructed = constructed + 1)) {}
  ~Resident() {
    if (is_talkative)
      printf("%s object %d destroyed\n", is_on_host ? "host" : "device", value);
    value = -1;
  }

  int value;
  bool is_on_host = omp_is_initial_device();
  bool is_talkative = false;
};

Resident first(10), second(20);
#pragma omp end declare target

namespace {

int first_on_device() {
  int value = 0;
#pragma omp target map(from : value)
  value = first.value;
  return value;
}

struct Launcher {
  Launcher() noexcept {
    if (is_case("in_a_static_constructor"))
      printf("constructor: %d\n", first_on_device());
  }
  ~Launcher() {
    if (is_armed)
      printf("destructor: %d\n", first_on_device());
  }

  bool is_armed = false;
};

Launcher static_launcher;
thread_local Launcher thread_launcher;

} // namespace

// in_a_static_constructor: constructor: 11
CASE(in_a_static_constructor) { expect_answer(); }

// The device's objects were made after the host's, and must outlive them all the same.
// in_a_static_destructor: destructor: 11
CASE(in_a_static_destructor) { static_launcher.is_armed = first_on_device() == 11; }

// first_in_a_static_destructor: destructor: 11
CASE(first_in_a_static_destructor) { static_launcher.is_armed = true; }

// in_thread_local_destructors: destructor: 11
// in_thread_local_destructors-COUNT-4: destructor: 11
CASE(in_thread_local_destructors) {
  const auto arm = [](void *thread) {
    thread_launcher.is_armed = true;
    expect_answer();
    return thread;
  };
  on_threads(4, arm);
  arm(nullptr);
}

CASE(device_objects_are_constructed_once_and_in_order) {
  for (int device = 0; device < 4; ++device) {
    bool is_right = false;
#pragma omp target device(device) map(from : is_right)
    is_right = first.value == 11 && second.value == 22 && constructed == 2 && !first.is_on_host;
    EXPECT(is_right);
  }
}

// device_objects_are_destroyed_once: host object 11 destroyed
// device_objects_are_destroyed_once-NEXT: device object 22 destroyed
// device_objects_are_destroyed_once-NEXT: device object 11 destroyed
// device_objects_are_destroyed_once-NOT: destroyed
CASE(device_objects_are_destroyed_once) {
  first.is_talkative = true;
#pragma omp target
  first.is_talkative = second.is_talkative = true;
}
