#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <functional>
#include <string>

namespace libtarget::test {

struct ChildOutcome {
  int status;
  std::string errors;
};

/// Runs `work` in a child process, and gives its exit status and what it wrote to stderr.
inline ChildOutcome in_child(const std::function<bool()> &work) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    alarm(30);
    _exit(work() ? 0 : 3);
  }
  close(ends[1]);
  ChildOutcome outcome{};
  for (char letter = 0; read(ends[0], &letter, 1) == 1;)
    outcome.errors += letter;
  close(ends[0]);
  waitpid(child, &outcome.status, 0);
  outcome.status = WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : -1;
  return outcome;
}

} // namespace libtarget::test
