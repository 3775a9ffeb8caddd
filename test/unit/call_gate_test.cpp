#include "gpu/call_gate.h"

#include <doctest/doctest.h>

#include <latch>
#include <thread>

using libtarget::gpu::CallGate;
using namespace std::chrono_literals;

TEST_CASE("a closed gate makes no call") {
  CallGate gate;
  int calls = 0;
  CHECK(gate.pass([&] { ++calls; }));
  gate.close();
  CHECK(gate.drain(0ms));
  CHECK(!gate.pass([&] { ++calls; }));
  CHECK(calls == 1);
}

TEST_CASE("a gate is drained only when another thread's call has returned, which then fails") {
  CallGate gate;
  std::latch has_entered(1);
  std::latch may_return(1);
  bool has_passed = true;
  std::thread caller([&] {
    has_passed = gate.pass([&] {
      has_entered.count_down();
      may_return.wait();
    });
  });
  has_entered.wait();
  gate.close();
  CHECK(!gate.drain(0ms));
  may_return.count_down();
  CHECK(gate.drain(1h));
  caller.join();
  CHECK(!has_passed);
}

TEST_CASE("a gate does not wait for the call that drains it") {
  CallGate gate;
  CHECK(!gate.pass([&] {
    gate.close();
    REQUIRE(gate.drain(0ms));
  }));
}
