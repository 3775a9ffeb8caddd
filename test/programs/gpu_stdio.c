// C's formatting, files and process on a GPU, which all call the host.
#include "gpu_cases.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>

// These functions are the subject.
// NOLINTBEGIN(bugprone-unsafe-functions,bugprone-unchecked-string-to-number-conversion)

enum { kLogBytes = 4096, kLongText = 9000 };

#pragma omp begin declare target
__attribute__((format(printf, 2, 3))) static void note(char *log, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const size_t used = strlen(log);
  vsnprintf(log + used, kLogBytes - used, format, values);
  va_end(values);
}

static void try_formats(char *log) {
  char text[40] = "untouched";
  volatile size_t room = 0;
  note(log, "%d %s\n", snprintf(text, room, "%d", 12345), text);
  room = 4;
  note(log, "%d %s\n", snprintf(text, room, "%s", "truncated"), text);
  note(log, "%d %s\n", sprintf(text, "%+08.3f|%#x|%-3c|%hhd", 3.14159, 255U, 'a', (char)-3), text);
  note(log, "%*d|%-*d|%.*f|%.*f|%zu|%lld\n", 4, 1, 3, 2, 1, 0.25, -1, 0.5, SIZE_MAX, -(1LL << 40));
  const char unended[2] = {'o', 'k'};
  note(log, "%.2s|%.*s|%a|%g|%E|%p|%%|%ls|%lc|%d\n", unended, 1, unended, 0.1, 1e100, -0.0,
       (void *)0x10, L"wide", L'w', 7);
  signed char small[2] = {-1, -1};
  long large = -1;
  note(log, "abc%hhn%5d%ln\n", small, 1, &large);
  note(log, "%d %d %ld\n", small[0], small[1], large);
}

static void try_scans(char *log) {
  static const char *const inputs[] = {
      "12 0x1f 2.5 word,ab]c", " -7 017 1e-3 x,]", "3 4", "3 x", "x", " ", ""};
  for (size_t i = 0; i < COUNT_OF(inputs); ++i) {
    short first[2] = {-1, -1};
    long second = -1;
    float real = -1;
    char word[8] = "-", set[8] = "-";
    int used = -1;
    const int count =
        sscanf(inputs[i], "%hd%li %f %7[^,],%7[]ab]%n", first, &second, &real, word, set, &used);
    note(log, "%d: %d %d %ld %g %s %s %d\n", count, first[0], first[1], second, real, word, set,
         used);
  }
  char letters[5] = "....", word[4];
  double real = 0;
  const int count = sscanf("skip 50% abcdefg 0.1", "%*s %*d%% %2c%3s%*s%lf", letters, word, &real);
  note(log, "%d %s %s %a\n", count, letters, word, real);

  static const char *const numbers[] = {" -1.5e3,2,3", "0x1.8p1z", "infinity", "1e999", ".", ""};
  for (size_t i = 0; i < COUNT_OF(numbers); ++i) {
    char *end = NULL;
    errno = 0;
    const double value = strtod(numbers[i], &end);
    const int error = errno;
    note(log, "%a %td %d %a\n", value, end - numbers[i], error, strtof(numbers[i], NULL));
  }
  note(log, "%a %a\n", atof("0.1"), strtof("0.1", NULL));
}

#define NOTE(call) note(log, "%s = %ld\n", #call, (long)(call))

static void try_files(char *log) {
  FILE *file = fopen("first", "w+");
  NOTE(fprintf(file, "%d apples\n", 12));
  NOTE(fputs("a longer line\n", file) >= 0);
  NOTE(fputc(0x1ff, file));
  NOTE(fwrite("abcdefg", 2, 3, file));
  NOTE(fflush(file));
  NOTE(ftell(file));
  rewind(file);
  int number = 0;
  char text[16] = "";
  NOTE(fscanf(file, "%d %3s", &number, text));
  fpos_t position;
  NOTE(fgetpos(file, &position));
  for (int i = 0; i < 3; ++i)
    note(log, "%d [%s]", number, fgets(text, 10, file));
  NOTE(fgetc(file));
  NOTE(ungetc('z', file));
  NOTE(fread(text, 2, 8, file));
  note(log, "%.6s", text);
  NOTE(feof(file) != 0);
  NOTE(fgets(text, 10, file) == NULL);
  NOTE(fscanf(file, "%d", &number));
  clearerr(file);
  NOTE(feof(file));
  NOTE(fsetpos(file, &position));
  NOTE(getc(file));
  NOTE(fseek(file, -2, SEEK_END));
  NOTE(getc(file));
  NOTE(freopen("first", "r", file) == file);
  NOTE(fputc('x', file));
  NOTE(ferror(file) != 0);
  NOTE(fclose(file));
  NOTE(rename("first", "second"));
  NOTE(fopen("first", "r") == NULL && errno == ENOENT);
  note(log, "%s\n", strerror(ENOENT));
  NOTE(remove("second"));
  NOTE(remove("second"));
}

static void try_all(char *log) {
  try_formats(log);
  try_scans(log);
  try_files(log);
}
#pragma omp end declare target

CASE(the_results_are_those_of_the_host) {
  char folder[] = "/tmp/gpu_stdio.XXXXXX";
  EXPECT(mkdtemp(folder) && chdir(folder) == 0);
  char expected[kLogBytes] = "", found[kLogBytes] = "";
  try_all(expected);
#pragma omp target map(found)
  try_all(found);
  EXPECT(rmdir(folder) == 0 && strlen(expected) > 1000 && strlen(expected) < kLogBytes - 1);
  if (strcmp(found, expected) != 0)
    printf("expected:\n%s\nfound:\n%s\n", expected, found);
}

/// Around the sizes at which a call needs another packet.
CASE(a_call_has_any_length) {
  static char text[kLongText], copy[kLongText];
  for (int i = 0; i < kLongText; ++i)
    text[i] = (char)(i % 251);
  int right = 0;
#pragma omp target map(text, copy, right)
  {
    FILE *file = tmpfile();
    for (size_t bytes = 4048; bytes <= kLongText; bytes += bytes < 4088 ? 8 : kLongText - 4088) {
      rewind(file);
      right += fwrite(text, 1, bytes, file) == bytes && fseek(file, 0, SEEK_SET) == 0 &&
               fread(copy, 1, bytes, file) == bytes && copy[bytes - 1] == text[bytes - 1];
    }
    fclose(file);
  }
  EXPECT(right == 7 && memcmp(text, copy, kLongText) == 0);
}

/// More warps than there are slots, with lanes in different calls.
CASE(all_threads_share_a_file_of_the_host) {
  enum { kTeams = 40, kThreads = 5 };
  FILE *file = tmpfile();
  int right = 0;
#pragma omp target teams distribute parallel for num_teams(kTeams) thread_limit(kThreads)          \
    firstprivate(file) reduction(+ : right)
  for (int i = 0; i < kTeams * kThreads; ++i) {
    char line[16];
    errno = 0;
    if (i % 2 == 0)
      right += fprintf(file, "%03d %03d\n", i, i) == 8;
    else if (snprintf(line, sizeof line, "%03d %03d\n", i, i) == 8 && fputs(line, file) >= 0)
      right += strtod("1e999", NULL) > 0;
    right += errno == (i % 2 == 0 ? 0 : ERANGE);
  }
  EXPECT(right == 2 * kTeams * kThreads);
  rewind(file);
  char seen[kTeams * kThreads] = {0};
  for (int first = 0, second = 0; fscanf(file, "%d %d", &first, &second) == 2; ++seen[first])
    EXPECT(first == second && !seen[first]);
  EXPECT(!memchr(seen, 0, sizeof seen));
}

// the_standard_streams_are_the_hosts-env: GREETING=one_that_is_longer_than_the_room_that_the_device_offers_at_first_try
// the_standard_streams_are_the_hosts: before 1
// the_standard_streams_are_the_hosts-NEXT: one_that_is_{{.*}}_first_try 42
// the_standard_streams_are_the_hosts-NEXT: second
// the_standard_streams_are_the_hosts-NEXT: none: No such file
// the_standard_streams_are_the_hosts-NEXT: x3
// the_standard_streams_are_the_hosts-NEXT: after
CASE(the_standard_streams_are_the_hosts) {
  int ends[2];
  EXPECT(pipe(ends) == 0 && write(ends[1], "1 42x3", 6) == 6 && close(ends[1]) == 0);
  EXPECT(dup2(ends[0], STDIN_FILENO) == 0);
  int number = 0;
  EXPECT(scanf("%d", &number) == 1);
  printf("before %d\n", number);
  int is_right = 0;
#pragma omp target map(is_right)
  {
    const char *greeting = getenv("GREETING");
    is_right = greeting == getenv("GREETING") && !getenv("NO_GREETING") &&
               scanf("%d", &number) == 1 && printf("%s %d\n", greeting, number) == 72;
    fflush(stdout);
    fputs("second\n", stderr);
    if (!fopen("/no/such/file", "r"))
      perror("none");
    // A parallel region tempts LLVM to have all threads run the code above.
#pragma omp parallel num_threads(2)
#pragma omp masked
    for (int letter = 0; (letter = getchar()) != EOF;)
      putchar(letter);
  }
  puts("\nafter");
  EXPECT(is_right);
}

static void print_from_device(void) {
#pragma omp target
  puts("from the device");
}

static void do_nothing(void) {}

// output_outlasts_a_fork_and_main: from the device
// output_outlasts_a_fork_and_main-COUNT-2: from the device
// output_outlasts_a_fork_and_main-NOT: from the device
CASE(output_outlasts_a_fork_and_main) {
  print_from_device();
  fflush(stdout);
  EXPECT(child_succeeds(do_nothing));
  print_from_device();
  atexit(print_from_device);
}

static void say_goodbye(void) {
  usleep(50000); // Lets the thread that waits for the kernel find the driver gone.
  puts(", and a handler's");
}

/// The handler is older than the driver's, and so comes after it.
static void leave_from_device(int is_at_once) {
  atexit(say_goodbye);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; ++i) {
    if (i == 77) {
      printf("last words");
      is_at_once ? _Exit(7) : exit(7);
    }
  }
  puts("too late");
}

// exit_ends_the_process-status: 7
// exit_ends_the_process: last words, and a handler's
// exit_ends_the_process-NOT: too late
CASE(exit_ends_the_process) { leave_from_device(0); }

// an_immediate_exit_runs_no_handler-status: 7
// an_immediate_exit_runs_no_handler: last words{{$}}
CASE(an_immediate_exit_runs_no_handler) { leave_from_device(1); }

// exit_ends_a_deferred_region-status: 7
// exit_ends_a_deferred_region: , and a handler's
CASE(exit_ends_a_deferred_region) {
  atexit(say_goodbye);
#pragma omp target nowait
  exit(7);
#pragma omp taskwait
}

// exit_leaves_no_thread_waiting_for_a_lock-status: 7
// exit_leaves_no_thread_waiting_for_a_lock: {{^}}last words, and a handler's
CASE(exit_leaves_no_thread_waiting_for_a_lock) {
  atexit(say_goodbye);
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(128)
#pragma omp critical
  {
    printf("last words");
    exit(7);
  }
}

// exit_ends_a_team_that_would_go_on-status: 7
// exit_ends_a_team_that_would_go_on: {{^}}, and a handler's
CASE(exit_ends_a_team_that_would_go_on) {
  atexit(say_goodbye);
#pragma omp target
  for (int round = 0;; ++round) {
    stay_generic();
#pragma omp parallel num_threads(96)
    if (round == 2 && omp_get_thread_num() == 70)
      exit(7);
  }
}

// exit_in_serial_code_dismisses_the_workers-status: 7
// exit_in_serial_code_dismisses_the_workers: {{^}}once, and a handler's
CASE(exit_in_serial_code_dismisses_the_workers) {
  atexit(say_goodbye);
#pragma omp target
  {
    stay_generic();
#pragma omp parallel num_threads(96)
#pragma omp masked
    printf("once");
    exit(7);
  }
}

// no_thread_passes_a_barrier_after_exit-status: 7
// no_thread_passes_a_barrier_after_exit: {{^}}, and a handler's
CASE(no_thread_passes_a_barrier_after_exit) {
  atexit(say_goodbye);
  int is_bad = 1;
  int is_ready = 0;
#pragma omp target parallel num_threads(128) map(is_bad, is_ready)
  {
#pragma omp masked
    {
      if (is_bad)
        exit(7);
      is_ready = 1;
    }
#pragma omp barrier
    if (!is_ready)
      __builtin_trap();
  }
}

// exit_ends_threads_that_spin_on_a_flag-status: 7
// exit_ends_threads_that_spin_on_a_flag: {{^}}, and a handler's
CASE(exit_ends_threads_that_spin_on_a_flag) {
  atexit(say_goodbye);
  int is_ready = 0;
#pragma omp target parallel num_threads(128) map(is_ready)
  {
    if (omp_get_thread_num() == 0)
      exit(7);
    while (!__atomic_load_n(&is_ready, __ATOMIC_RELAXED)) {
    }
  }
}

// a_failed_assertion_comes_before_a_later_exit-status: 1
// a_failed_assertion_comes_before_a_later_exit: omp_get_thread_num() != 5
// a_failed_assertion_comes_before_a_later_exit: libtarget: error: {{.*}} failed
CASE(a_failed_assertion_comes_before_a_later_exit) {
#pragma omp target parallel num_threads(64)
  {
    assert(omp_get_thread_num() != 5);
#pragma omp barrier
    exit(0);
  }
}

// every_thread_may_exit-status: 7
// every_thread_may_exit: {{^}}, and a handler's
CASE(every_thread_may_exit) {
  atexit(say_goodbye);
#pragma omp target teams num_teams(2)
#pragma omp parallel num_threads(128)
  exit(7);
}

// exit_ends_an_endless_search-status: 7
// exit_ends_an_endless_search: {{^}}found, and a handler's
CASE(exit_ends_an_endless_search) {
  atexit(say_goodbye);
#pragma omp target parallel num_threads(32)
  if (omp_get_thread_num() < 16) {
    for (volatile unsigned guess = omp_get_thread_num();; guess += 16) {
      if (guess == 1000) {
        printf("found");
        exit(7);
      }
    }
  }
}

// a_null_stream_is_named-status: 1
// a_null_stream_is_named: libtarget: error: a kernel on {{.*}} null 'FILE *'
// a_null_stream_is_named: libtarget: error: {{.*}}a_null_stream{{.*}} failed
CASE(a_null_stream_is_named) {
#pragma omp target
  fputs("lost", fopen("/no/such/file", "w"));
}

// NOLINTEND(bugprone-unsafe-functions,bugprone-unchecked-string-to-number-conversion)
