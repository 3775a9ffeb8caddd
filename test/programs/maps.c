// Map types, modifiers and the other data clauses.
#include "cases.h"

#include <sys/mman.h>
#include <sys/resource.h>

CASE(each_map_type_copies_its_own_way) {
  int to = 1;
  int from = 2;
  int both = 3;
  int neither = 4;
#pragma omp target map(to : to) map(from : from) map(tofrom : both) map(alloc : neither)
  {
    from = to + both;
    to = both = neither = 9;
  }
  EXPECT(to == 1 && from == 4 && both == 9 && neither == 4);
}

CASE(to_and_from_on_one_item_act_as_tofrom) {
  int storage[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  int *a = storage;
  int *b = storage + 4;
#pragma omp target map(to : a[0 : 4]) map(from : a[0 : 4])
  a[3] += 100;
#pragma omp target map(from : b[0 : 4]) map(to : b[0 : 4])
  b[3] += 100;
  EXPECT(a[3] == 104 && b[3] == 108);
}

CASE(overlapping_aliases_share_one_copy) {
  int storage[10] = {0};
  int *low = storage;
  int *high = storage + 4;
#pragma omp target map(tofrom : low[0 : 6], high[0 : 6])
  {
    low[5] = 1;
    high[5] = high[1] + 1;
  }
  EXPECT(storage[5] == 1 && storage[9] == 2);
}

CASE(references_always_and_delete) {
  int x = 1;
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target enter data map(to : x)
#pragma omp target map(tofrom : x)
  x += 10;
  EXPECT(x == 2);
#pragma omp target map(always, from : x)
  x += 10;
  EXPECT(x == 21);
  x = 5;
#pragma omp target enter data map(always, to : x)
#pragma omp target exit data map(always, from : x)
  EXPECT(x == 5 && omp_target_is_present(&x, 0));
#pragma omp target exit data map(delete : x)
  EXPECT(!omp_target_is_present(&x, 0));
}

CASE(ompx_hold_outlasts_delete) {
  int x = 1;
#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target exit data map(delete : x)
#pragma omp target map(present, alloc : x)
    ++x;
  }
  EXPECT(x == 2 && !omp_target_is_present(&x, 0));
}

CASE(an_implicit_map_takes_the_mapped_part) {
  int a[100] = {[50] = 1};
#pragma omp target data map(tofrom : a[50 : 10])
#pragma omp target
  a[59] = a[50] + 1;
  EXPECT(a[59] == 2);
}

CASE(struct_members_and_their_pointees) {
  int data[4] = {1, 2, 3, 4};
  struct {
    char unmapped[1000];
    char tag;
    _Alignas(64) double weight;
    int *values;
  } s = {.tag = 1, .weight = 2, .values = data};
  uintptr_t address = 1;
#pragma omp target map(tofrom : s.tag, s.weight, s.values[1 : 2]) map(from : address)
  {
    s.values[2] += s.tag + (int)s.weight;
    s.tag = 7;
    address = (uintptr_t)&s.weight;
  }
  EXPECT(s.values == data && data[2] == 6 && s.tag == 7 && address % 64 == 0);
  EXPECT(!omp_target_is_present(&s.tag, 0) && !omp_target_is_present(data + 1, 0));
}

CASE(an_attached_pointer_survives_copies_both_ways) {
  int data[2] = {1, 2};
  struct {
    int before;
    int *values;
    int after;
  } s = {0, data, 0};
#pragma omp target enter data map(to : s)
#pragma omp target enter data map(to : s.values[0 : 2])
  s.before = s.after = 10;
#pragma omp target update to(s)
#pragma omp target
  s.after += s.before + (s.values[1] *= 2);
#pragma omp target update from(s)
  EXPECT(s.values == data && s.after == 24 && data[1] == 2);
#pragma omp target exit data map(from : s.values[0 : 2])
#pragma omp target exit data map(from : s)
  EXPECT(s.values == data && data[1] == 4 && !omp_target_is_present(&s, 0));
}

CASE(zero_length_sections) {
  static int mapped[8];
  static int unmapped[8];
  const volatile int none = 0;
  int *inside = mapped + 3;
  int *null = NULL;
  int *outside = unmapped + 4;
  uintptr_t seen[3];
#pragma omp target enter data map(to : outside[0 : none], null[0 : none])
  EXPECT(!omp_target_is_present(outside, 0));
#pragma omp target update to(outside[0 : none]) from(null[0 : none])
#pragma omp target data map(to : mapped)
  {
#pragma omp target map(inside[0 : none], null[0 : none], outside[0 : none]) map(from : seen)
    {
      seen[0] = (uintptr_t)inside;
      seen[1] = (uintptr_t)null;
      seen[2] = (uintptr_t)outside;
    }
    EXPECT(seen[0] == (uintptr_t)omp_get_mapped_ptr(inside, 0));
    EXPECT(seen[1] == 0 && seen[2] == (uintptr_t)outside);
  }
#pragma omp target exit data map(from : outside[0 : none], null[0 : none])
  EXPECT(!omp_target_is_present(mapped, 0));
}

CASE(device_addresses_on_the_host_and_back) {
  int array[4] = {1, 2, 3, 4};
  int scalar = 5;
  int *pointer = array;
  const int *const host_scalar = &scalar;
#pragma omp target data map(tofrom : array[2 : 2], scalar)
  {
    int *const device_element = omp_get_mapped_ptr(array + 2, 0);
#pragma omp target data use_device_ptr(pointer) use_device_addr(scalar)
    {
      EXPECT(pointer + 2 == device_element && &scalar == omp_get_mapped_ptr(host_scalar, 0));
#pragma omp target is_device_ptr(pointer) has_device_addr(scalar)
      scalar += pointer[3]++;
    }
    EXPECT(pointer == array && array[3] == 4);
  }
  EXPECT(array[3] == 5 && scalar == 9);
}

#define HOLDS(array, value) ((array)[0] == (value) && (array)[sizeof(array) - 1] == (value))

CASE(firstprivate_aggregates) {
  static char tiny[3];
  static char odd[1025];
#ifdef FOR_GPUS // Clang copies it to the thread's stack.
  static char large[64 << 10];
#else
  static char large[2 << 20];
#endif
  memset(tiny, 1, sizeof tiny);
  memset(odd, 2, sizeof odd);
  memset(large, 3, sizeof large);
  int right = 0;
  for (int i = 0; i < 20; ++i) {
#pragma omp target firstprivate(tiny, odd, large) map(tofrom : right)
    {
      right += HOLDS(tiny, 1) && HOLDS(odd, 2) && HOLDS(large, 3);
      tiny[0] = odd[0] = large[0] = 9;
    }
  }
#pragma omp target nowait firstprivate(tiny, odd, large) map(tofrom : right)
  right += HOLDS(tiny, 1) && HOLDS(odd, 2) && HOLDS(large, 3);
#pragma omp taskwait
  EXPECT(right == 21 && HOLDS(tiny, 1) && HOLDS(odd, 2) && HOLDS(large, 3));
}

CASE(copies_keep_their_alignment) {
  static struct {
    _Alignas(256) int value;
  } a = {1};
  static struct {
    _Alignas(4096) int value;
  } b = {2};
  static _Alignas(1024) char c = 3;
  for (int device = 0; device < omp_get_num_devices(); ++device) {
    uintptr_t at[5];
    int sum = 0;
#pragma omp target device(device) map(to : a, b, c) map(from : at[0 : 3], sum)
    at[0] = (uintptr_t)&a, at[1] = (uintptr_t)&b, at[2] = (uintptr_t)&c,
    sum = a.value + b.value + c;
#pragma omp target device(device) firstprivate(a, b) map(from : at[3 : 2]) map(tofrom : sum)
    at[3] = (uintptr_t)&a, at[4] = (uintptr_t)&b, sum += a.value + b.value;
    EXPECT(at[0] % 256 + at[1] % 4096 + at[2] % 1024 + at[3] % 256 + at[4] % 4096 == 0 && sum == 9);
  }
}

#define TEN(each, p)                                                                               \
  each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) each(p##5) each(p##6) each(p##7)          \
      each(p##8) each(p##9)
#define FIFTY(each, p)                                                                             \
  TEN(each, p##0) TEN(each, p##1) TEN(each, p##2) TEN(each, p##3) TEN(each, p##4)
#define ALL(each) FIFTY(each, 1) FIFTY(each, 2) FIFTY(each, 3)
#define DECLARE(n) int value##n = (n), array##n[1] = {1};
#define ADD(n) array##n[0] += value##n;
#define COUNT_RIGHT(n) right += array##n[0] == (n) + 1;

CASE(three_hundred_arguments) {
  ALL(DECLARE)
#pragma omp target
  {
    ALL(ADD)
  }
  int right = 0;
  ALL(COUNT_RIGHT)
  EXPECT(right == 150);
}

CASE(arguments_around_the_last_register) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, sum = 0;
#pragma omp target map(tofrom : sum)
  sum += a + 10 * b + 100 * c + 1000 * d;
#pragma omp target map(tofrom : sum)
  sum += a + 10 * b + 100 * c + 1000 * d + 10000 * e;
#pragma omp target map(tofrom : sum)
  sum += a + 10 * b + 100 * c + 1000 * d + 10000 * e + 100000 * f;
  EXPECT(sum == 4321 + 54321 + 654321);
}

#ifndef FOR_GPUS // A GPU commits all that is allocated.
CASE(five_gibibytes_that_are_never_touched) {
  const size_t size = 5UL << 30;
  const size_t middle = (2UL << 30) + 1;
  char *p =
      mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (p == MAP_FAILED || (size_t)sysconf(_SC_PHYS_PAGES) * getpagesize() < size) {
    puts("skipped: this machine has less than 5 GiB of memory");
    return;
  }
#pragma omp target enter data map(alloc : p[0 : size])
  p[middle] = 6;
#pragma omp target update to(p[middle : 1])
#pragma omp target
  p[size - 1] = (char)(p[middle] + 1);
#pragma omp target update from(p[size - 1 : 1])
#pragma omp target exit data map(delete : p[0 : size])
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  EXPECT(p[size - 1] == 7 && !omp_target_is_present(p + middle, 0));
#ifndef SANITIZED // AddressSanitizer writes a byte of shadow for every 8 of the mapping.
  EXPECT(usage.ru_maxrss < 512 << 10);
#endif
}
#endif

CASE(nowait_constructs_follow_their_dependences) {
  long x = 1;
#pragma omp target enter data map(to : x) nowait depend(out : x)
  for (int digit = 2; digit <= 9; ++digit) {
#pragma omp target map(alloc : x) nowait depend(inout : x)
    x = x * 10 + digit;
  }
#pragma omp target update from(x) nowait depend(inout : x)
#pragma omp target exit data map(release : x) nowait depend(inout : x)
#pragma omp taskwait
  EXPECT(x == 123456789 && !omp_target_is_present(&x, 0));
}

CASE(teams_reduce_a_loop) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 1; i <= 1000; ++i)
    sum += i;
  EXPECT(sum == 500500);
}
