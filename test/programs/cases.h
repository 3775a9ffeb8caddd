// A test program is a set of cases, each of which runs in a process of its own:
//
//   CASE=name program
//
// run_case.sh says what a case's comments can ask for.
#ifndef LIBTARGET_TEST_CASES_H
#define LIBTARGET_TEST_CASES_H

#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/// Ends the process at once, so that it also works in exit handlers and children.
#define EXPECT(condition) ((condition) ? (void)0 : fail_expectation(__FILE__, __LINE__, #condition))

static inline void fail_expectation(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  _exit(99);
}

static inline void skip(const char *reason) {
  printf("skipped: %s\n", reason);
  exit(EXIT_SUCCESS);
}

/// For what only a build with `tgt flags` gets right.
static inline void skip_without_compiler_plugin(void) {
#if !defined(WITH_PLUGIN) && !defined(FOR_GPUS)
  skip("a binary without the compiler plugin does not tell");
#endif
}

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct Case {
  const char *name;
  void (*run)(void);
} Case;

// NOLINTBEGIN(modernize-use-nullptr): this is C too.
#define CASE(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((used, section("cases"), aligned(8),                                               \
                 no_sanitize("address"))) static const Case case_##name = {#name, name};           \
  static void name(void)

extern const Case __start_cases[], __stop_cases[];

/// Whether the process runs this case. Constructors may ask too.
static inline int is_case(const char *name) {
  const char *chosen = getenv("CASE");
  return chosen && strcmp(chosen, name) == 0;
}

/// Runs `work(0)` to `work(count - 1)` on threads that OpenMP does not know.
static inline void on_threads(intptr_t count, void *(*work)(void *)) {
  pthread_t threads[16];
  for (intptr_t i = 0; i < count; ++i)
    EXPECT(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
  for (intptr_t i = 0; i < count; ++i)
    pthread_join(threads[i], NULL);
}

/// Whether a child that runs `work` and then `exit` ends well.
static inline int child_succeeds(void (*work)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    work();
    exit(EXIT_SUCCESS);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}
// NOLINTEND(modernize-use-nullptr)

int main(void) { // NOLINT(misc-definitions-in-headers): each program is one file.
  for (const Case *each = __start_cases; each != __stop_cases; ++each) {
    if (is_case(each->name)) {
      each->run();
      return EXIT_SUCCESS;
    }
  }
  fputs("set CASE to one of these:\n", stderr);
  for (const Case *each = __start_cases; each != __stop_cases; ++each)
    puts(each->name);
  return EXIT_FAILURE;
}

#endif
