// A program with its own OMPT tool, which writes what it hears into `heard`.
#include "../programs/cases.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <stdarg.h>

static char heard[4096];
static ompt_device_t *device;
static ompt_function_lookup_t device_lookup;
static void *device_address;
static uint64_t module;
static int a[25];

#define DEVICE_ENTRY(name) ((name##_t)device_lookup(#name))

__attribute__((format(printf, 1, 2))) static void hear(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(heard + strlen(heard), sizeof heard - strlen(heard), format, values);
  va_end(values);
}

static void expect_heard(const char *text) {
  if (strcmp(heard, text) != 0)
    fprintf(stderr, "heard: %s\n", heard);
  EXPECT(strcmp(heard, text) == 0);
  heard[0] = 0;
}

static void expect_in_program(const void *address) {
  Dl_info found;
  Dl_info own;
  EXPECT(dladdr(address, &found) && dladdr(heard, &own) && found.dli_fbase == own.dli_fbase);
}

static char bracket(ompt_scope_endpoint_t end) { return end == ompt_scope_begin ? '(' : ')'; }

static void on_initialize(int number, const char *type, ompt_device_t *handle,
                          ompt_function_lookup_t lookup, const char *documentation) {
  EXPECT(type && *type && !documentation);
  device = handle;
  device_lookup = lookup;
  hear("device%d ", number);
}

static void on_finalize(int number) { hear("finalize%d ", number); }

static void on_load(int number, const char *file, int64_t offset, void *address_in_file,
                    size_t bytes, void *image, void *there, uint64_t id) {
  EXPECT(!file && offset == -1 && address_in_file == there && id != 0);
  EXPECT(bytes > 4 && memcmp(image, "\177ELF", 4) == 0);
  module = id;
  hear("load%d ", number);
}

static void on_unload(int number, uint64_t id) {
  EXPECT(id == module);
  hear("unload%d ", number);
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t end, int number, ompt_data_t *task,
                      ompt_id_t id, const void *caller) {
  EXPECT(task && id != 0 && number == 0);
  expect_in_program(caller);
  hear("%ctarget%d ", bracket(end), kind);
}

static void on_operation(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t type, void *from,
                         int source, void *to, int destination, size_t bytes, const void *caller) {
  EXPECT(id != 0 && id != target);
  expect_in_program(caller);
  if (type == ompt_target_data_alloc)
    device_address = to;
  if (type == ompt_target_data_transfer_to_device)
    EXPECT(from == a && to == device_address);
  hear("op%d:%d>%d:%zu ", type, source, destination, bytes);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  EXPECT(target != 0 && id != target);
  hear("submit%u ", teams);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t end, int number,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *caller) {
  EXPECT(target->value == (end == ompt_scope_begin ? 0 : 77));
  EXPECT(kind < ompt_target_nowait || target_task);
  target->value = 77;
  on_target(kind, end, number, task, target->value, caller);
}

static void on_operation_emi(ompt_scope_endpoint_t end, ompt_data_t *target_task,
                             ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t type,
                             void *from, int source, void *to, int destination, size_t bytes,
                             const void *caller) {
  (void)target_task;
  EXPECT(target->value == 77);
  if (end == ompt_scope_begin) {
    *id = 88;
    hear("(");
  } else {
    EXPECT(*id == 88);
    on_operation(target->value, *id, type, from, source, to, destination, bytes, caller);
  }
}

static void on_submit_emi(ompt_scope_endpoint_t end, ompt_data_t *target, ompt_id_t *id,
                          unsigned teams) {
  EXPECT(target->value == 77 && id);
  hear("%csubmit%u ", bracket(end), teams);
}

static int buffers_out;
static ompt_device_time_t latest_time;

static void on_buffer_request(int number, ompt_buffer_t **buffer, size_t *bytes) {
  EXPECT(number == 0);
  *bytes = 3 * sizeof(ompt_record_ompt_t) + 5;
  *buffer = malloc(*bytes);
  ++buffers_out;
}

static void read_record(const ompt_record_ompt_t *each) {
  EXPECT(each->time >= latest_time && each->target_id != 0);
  latest_time = each->time;
  if (each->type == ompt_callback_target) {
    hear("%ctarget ", bracket(each->record.target.endpoint));
    return;
  }
  const int is_kernel = each->type == ompt_callback_target_submit;
  latest_time =
      is_kernel ? each->record.target_kernel.end_time : each->record.target_data_op.end_time;
  EXPECT(latest_time > each->time);
  if (is_kernel)
    hear("kernel%u ", each->record.target_kernel.requested_num_teams);
  else
    hear("op%d:%zu ", each->record.target_data_op.optype, each->record.target_data_op.bytes);
}

static void on_buffer_complete(int number, ompt_buffer_t *buffer, size_t bytes,
                               ompt_buffer_cursor_t cursor, int is_owned) {
  EXPECT(number == 0 && is_owned);
  do {
    EXPECT(DEVICE_ENTRY(ompt_get_record_type)(buffer, cursor) == ompt_record_ompt);
    read_record(DEVICE_ENTRY(ompt_get_record_ompt)(buffer, cursor));
  } while (DEVICE_ENTRY(ompt_advance_buffer_cursor)(device, buffer, bytes, cursor, &cursor));
  free(buffer);
  --buffers_out;
}

static int initialize_tool(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  (void)host, (void)data;
  const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define REGISTER(event, function)                                                                  \
  set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##event##_t){function})
  REGISTER(device_initialize, on_initialize);
  REGISTER(device_finalize, on_finalize);
  REGISTER(device_load, on_load);
  REGISTER(device_unload, on_unload);
  if (is_case("emi_callbacks")) {
    REGISTER(target_emi, on_target_emi);
    REGISTER(target_data_op_emi, on_operation_emi);
    REGISTER(target_submit_emi, on_submit_emi);
  } else if (!is_case("device_tracing")) {
    REGISTER(target, on_target);
    REGISTER(target_data_op, on_operation);
    REGISTER(target_submit, on_submit);
  }
  return 1;
}

static void finalize_tool(ompt_data_t *data) {
  (void)data;
  EXPECT(buffers_out == 0);
  printf("at the end: %s\n", heard);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  (void)version, (void)runtime;
  static ompt_start_tool_result_t result = {initialize_tool, finalize_tool, {0}};
  return &result;
}

static void run_region(void) {
#pragma omp target teams num_teams(2) map(a)
  a[omp_get_team_num()] = 1;
}

// plain_callbacks: at the end: unload0 finalize0
CASE(plain_callbacks) {
  run_region();
  expect_heard(
      "device0 load0 (target1 op1:4>0:100 op2:4>0:100 submit2 op3:0>4:100 op4:0>-1:100 )target1 ");
#pragma omp target enter data map(alloc : a)
#pragma omp target update to(a)
#pragma omp target exit data map(delete : a)
  expect_heard("(target2 op1:4>0:100 )target2 (target4 op2:4>0:100 )target4 (target3 op4:0>-1:100 "
               ")target3 ");
}

// emi_callbacks: at the end: unload0 finalize0
CASE(emi_callbacks) {
  run_region();
  expect_heard("device0 load0 (target1 (op1:4>0:100 (op2:4>0:100 (submit2 )submit2 (op3:0>4:100 "
               "(op4:0>-1:100 )target1 ");
#pragma omp target nowait
  ;
#pragma omp taskwait
#pragma omp target update to(a) nowait
#pragma omp taskwait
  expect_heard("(target9 (submit1 )submit1 )target9 (target12 )target12 ");
}

// routines: at the end: finalize0 finalize1
CASE(routines) {
  void *first = omp_target_alloc(sizeof a, 0);
  omp_target_memcpy(first, a, sizeof a, 0, 0, 0, omp_get_initial_device());
  void *second = omp_target_alloc(8, 1);
  omp_target_memcpy(second, first, 8, 0, 0, 1, 0);
  omp_target_associate_ptr(a, second, 8, 0, 1);
  omp_target_disassociate_ptr(a, 1);
  omp_target_free(second, 1);
  expect_heard("device0 op1:4>0:100 op2:4>0:100 device1 op1:4>1:8 op3:0>1:8 op5:4>1:8 op6:4>1:8 "
               "op4:1>-1:8 ");
}

// device_tracing: at the end: unload0 finalize0 kernel2
CASE(device_tracing) {
  run_region();
  expect_heard("device0 load0 ");
  EXPECT(DEVICE_ENTRY(ompt_set_trace_ompt)(device, 1, 0) == ompt_set_always);
  EXPECT(DEVICE_ENTRY(ompt_set_trace_ompt)(device, 1, ompt_callback_work) == ompt_set_never);
  EXPECT(DEVICE_ENTRY(ompt_start_trace)(device, on_buffer_request, on_buffer_complete));
  latest_time = DEVICE_ENTRY(ompt_get_device_time)(device);
  const double start = omp_get_wtime();
  run_region();
  EXPECT(DEVICE_ENTRY(ompt_flush_trace)(device) && buffers_out == 0);
  expect_heard("(target op1:100 op2:100 kernel2 op3:100 op4:100 )target ");
  const double end = DEVICE_ENTRY(ompt_translate_time)(device, latest_time);
  EXPECT(end > start - 1 && end < omp_get_wtime() + 1);

  DEVICE_ENTRY(ompt_pause_trace)(device, 1);
  run_region();
  DEVICE_ENTRY(ompt_pause_trace)(device, 0);
  DEVICE_ENTRY(ompt_set_trace_ompt)(device, 0, ompt_callback_target);
  DEVICE_ENTRY(ompt_set_trace_ompt)(device, 0, ompt_callback_target_data_op);
  run_region();
  EXPECT(DEVICE_ENTRY(ompt_stop_trace)(device));
  run_region();
  expect_heard("kernel2 ");

  // What is left at exit is handed over too.
  DEVICE_ENTRY(ompt_start_trace)(device, on_buffer_request, on_buffer_complete);
  run_region();
}
