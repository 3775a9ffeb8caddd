#include "cases.h"

int ompx_interop_add_completion_callback(omp_interop_t, void (*)(omp_interop_t, void *), void *);

CASE(interop_waits_for_its_dependences) {
  int x = 0;
  omp_interop_t object = omp_interop_none;
#pragma omp target nowait map(tofrom : x) depend(out : x)
  usleep(20000), ++x;
#pragma omp interop init(targetsync : object) depend(inout : x)
  EXPECT(x == 1 && object != omp_interop_none);
#pragma omp target nowait map(tofrom : x) depend(out : x)
  usleep(20000), ++x;
#pragma omp interop use(object) depend(inout : x)
  EXPECT(x == 2);
#pragma omp interop destroy(object)
  EXPECT(object == omp_interop_none);
}

static void count_call(omp_interop_t object, void *calls) { *(int *)calls += object != NULL; }

CASE(an_object_answers_for_its_device) {
  omp_interop_t object = omp_interop_none;
  int code = -99;
  int calls = 0;
  EXPECT(omp_get_interop_int(object, omp_ipr_device_num, &code) == 0 && code == omp_irc_empty);
#pragma omp interop init(target : object) device(2)
  EXPECT(omp_get_interop_int(object, omp_ipr_device_num, &code) == 2 && code == omp_irc_success);
  EXPECT(!omp_get_interop_ptr(object, omp_ipr_device_num, &code) && code == omp_irc_type_int);
  EXPECT(!omp_get_interop_ptr(object, omp_ipr_device, &code) && code == omp_irc_no_value);
  EXPECT(!omp_get_interop_str(object, 5, &code) && code == omp_irc_out_of_range);
  EXPECT(strcmp(omp_get_interop_name(object, omp_ipr_targetsync), "targetsync") == 0);
  EXPECT(ompx_interop_add_completion_callback(object, count_call, &calls) == omp_irc_success);
#pragma omp interop destroy(object)
  EXPECT(calls == 1);
}
